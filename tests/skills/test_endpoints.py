"""Models behind HTTP, and the commands that run a skill against one."""

import asyncio
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.counting import DONE, SKILL, act, put

from stillgreen import AnthropicModel, ModelError, OpenAIModel, SkillRuntime, SQLiteStore, ValidationError
from stillgreen.skills.warehouse import scripted_policy

IDLE = DONE | {"done": False}


@pytest.mark.parametrize("adapter", [OpenAIModel, AnthropicModel])
def test_back_off_repair_pooling_and_usage(endpoint, adapter):
    """Passing faults are retried on one connection, usage is recorded, and the cached part of the input is stable."""
    endpoint.replies = [
        (429, ""),
        (500, ""),
        (200, "<html>"),
        IDLE | {"patch": [put("/n", 1)]},
        f"```json\n{json.dumps(DONE)}\n```",
    ]
    with SQLiteStore() as store, adapter(endpoint.url, "m", "my-key", temperature=0) as model:
        store.create("run", SKILL, "me")
        assert asyncio.run(SkillRuntime(store, model).run("run", "me"))["state"]["n"] == 1
        assert store.events("run")[-1]["payload"]["usage"] == {
            "input": 40,
            "cache_read": 60,
            "cache_write": 0,
            "output": 7,
        }
    before, last = endpoint.requests[-2:]
    assert len(endpoint.ports) == 1
    assert last["temperature"] == 0
    assert "my-key" in str(last["headers"])
    assert (before.get("system") or before["messages"][0]) == (last.get("system") or last["messages"][0])


@pytest.mark.parametrize(("status", "requests"), [(401, 1), (302, 1), (503, 5)])
def test_a_failure_names_its_cause_and_not_the_key(endpoint, status, requests):
    endpoint.replies = [(status, "my-key is no good")]
    with (
        OpenAIModel(endpoint.url, "m", "my-key") as model,
        pytest.raises(ModelError, match=rf"{status}: \[redacted\] is no"),
    ):
        model({"state": {}})
    assert len(endpoint.requests) == requests


def test_retries_print_nothing_and_leave_the_programs_own_logs_alone(endpoint):
    endpoint.replies = [(503, ""), DONE]
    program = f"""
import stamina, stillgreen
stillgreen.OpenAIModel({endpoint.url!r}, "m")({{"state": {{}}}})
for attempt in stamina.retry_context(on=KeyError, wait_max=0):
    with attempt:
        {{2: "found"}}[attempt.num]
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert len(endpoint.requests) == 2
    assert (finished.stdout + finished.stderr).count("stamina.retry_scheduled") == 1


def test_a_server_without_json_mode(endpoint):
    """A server that refuses `response_format` is asked again without it."""
    endpoint.replies = [(400, "response_format is not supported"), DONE]
    with OpenAIModel(endpoint.url, "m") as model:
        assert json.loads(model({"state": {}}).decision) == DONE
    assert ["response_format" in request for request in endpoint.requests] == [True, False]


@pytest.mark.parametrize("url", ["127.0.0.1:9", "http://me:pw@127.0.0.1:9", "http://127.0.0.1:x"])
def test_bad_urls(url):
    """A base URL needs a scheme and a usable port, and may hold no credentials."""
    with pytest.raises(ValidationError):
        OpenAIModel(url, "m")


MCP_SERVER = """
from mcp.server import MCPServer
server = MCPServer("maths")
@server.tool()
def halve(n: int) -> str:
    return str(n // 2)
server.run()
"""


def test_a_skill_runs_with_tools_from_a_module_and_an_mcp_server(endpoint, run):
    Path("SKILL.md").write_text("---\nname: sums\n---\n## Steps\n1. Double it.\n2. Halve it.\n")
    Path("tools.py").write_text('def double(n: int):\n    """Doubles."""\n    return 2 * n\n')
    Path("server.py").write_text(MCP_SERVER)
    run("skill", "generate", "SKILL.md")
    endpoint.replies = [
        IDLE | {"ask": "Which number?"},
        lambda context: act("double", put("/steps/double-it", "done"), n=int(context["observation"])),
        DONE,
        lambda context: act("halve", put("/steps/halve-it", "done"), n=context["observation"]),
        lambda context: DONE | {"patch": [put("/facts", [context["observation"]])]},
    ]
    command = (
        "skill",
        "run",
        "sums-state",
        "--run",
        "r",
        "--goal",
        "Sum.",
        "--tools",
        "tools.py",
        *endpoint.options,
        "--json",
    )
    assert run(*command, status=1).json["reason"] == "Which number?"
    done = run(*command, "--observation", "21", "--server", shlex.join([sys.executable, "server.py"])).json
    assert done["status"] == "completed"
    assert done["state"]["facts"] == ["21"]
    assert "set /steps/halve-it to done" in endpoint.requests[3]["messages"][1]["content"]
    assert "Halve it." in endpoint.requests[0]["messages"][0]["content"]

    assert '[r] {"double":{"n":21}}' in run("history", 20).stdout
    run("export", "--run", "r")
    replayed = run("replay", "trace-output", "--updater", "recorded", "--json").json
    assert replayed["skill_state"] == done["state"]
    assert replayed["task_status"] == "completed"
    assert replayed["tokens"]["output"] == 35


def test_the_warehouse_against_an_endpoint(endpoint, run):
    """The demonstration scores each event by the one action that the model took for it."""
    endpoint.replies = [scripted_policy]
    assert run("skill", "demo", *endpoint.options, "--json").json["right"] == "20 of 20"
    endpoint.replies = [act("wait"), scripted_policy]
    assert run("skill", "demo", "--events", 1, *endpoint.options, "--json").json["right"] == "0 of 1"
