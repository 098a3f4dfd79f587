"""`skill run` with the tools of MCP servers: an awkward one, and the reference ones. The model is scripted."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema_rs import is_valid
from support import odd_mcp_server
from support.counting import DONE, act, put
from support.needs import need

ODD = shlex.join([sys.executable, odd_mcp_server.__file__])
INSTALL = Path(os.environ.get("STILLGREEN_MCP_SERVERS") or Path(__file__).parents[2] / ".mcp-servers")
FINISH = DONE | {"patch": [put("/steps/follow-instructions", "done")]}


@pytest.fixture
def run_skill(run, endpoint):
    """A function that runs a skill of one step against the scripted model, with further options."""
    Path("SKILL.md").write_text("---\nname: chores\n---\nDo the chores.\n")
    run("skill", "generate", "SKILL.md")

    def invoke(*options, status=0):
        return run("skill", "run", "chores-state", "--run", "r", *endpoint.options, *options, status=status)

    return invoke


def contexts(endpoint):
    return [json.loads(request["messages"][-1]["content"]) for request in endpoint.requests]


def test_an_awkward_server(run_skill, endpoint, monkeypatch):
    monkeypatch.setenv("GIVEN", "yes")
    monkeypatch.setenv("WITHHELD", "no")
    endpoint.replies = [*map(act, ("environment", "both", "twice", "resources", "rejects")), FINISH]
    said = run_skill("--server", ODD, "--server-env", "GIVEN").stderr
    assert "Warning: The tool mail of" in said
    assert "Warning: The tool plot of" in said

    _, environment, both, twice, resources, rejected = contexts(endpoint)
    assert environment["observation"] == "yes None"
    assert both["observation"] == {"text": "Found one.", "structured": {"ids": [7]}}
    assert twice["observation"] == '{"ids": [7]}'
    assert resources["observation"]["resources"] == [
        {"type": "resource", "uri": "file:///a.txt", "text": "The text."},
        {"type": "resource_link", "uri": "file:///b.txt", "name": "b"},
        {"type": "image", "mimeType": "image/png", "bytes_not_shown": 3},
    ]
    assert rejected["last_action"]["ok"] is False
    assert "Invalid params" in rejected["observation"]["error"]


def test_a_fault_within_a_writing_tool_is_still_uncertain(run_skill, endpoint):
    endpoint.replies = [act("breaks")]
    assert "is unknown: MCPError: Internal error" in run_skill("--server", ODD, status=2).stderr
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--server", f"{ODD} no-tools"), "has no tools"),
        (("--server", "no-such-program"), "did not start"),
        (("--server", ODD, "--server", ODD), "the same name, environment"),
        (("--server", ODD, "--server-env", "NOT_SET_HERE"), "NOT_SET_HERE, which is not set"),
        (("--server", ODD, "--server-env", "TOKEN=hunter2"), "only a variable's name"),
    ],
)
def test_a_server_that_cannot_be_used_leaves_no_run(run_skill, run, options, words):
    said = run_skill(*options, status=2).stderr
    assert words in said
    assert "hunter2" not in said
    run("run", "context", "r", status=2)


@pytest.fixture
def reference_servers(tmp_path):
    """A scratch repository, and the options that give a run the reference servers for files and git on it."""
    need((INSTALL / "installed").exists(), "run .ci/install-mcp-servers")
    folder = tmp_path / "scratch"
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    files = [INSTALL / "bin" / "node", INSTALL / "node_modules" / ".bin" / "mcp-server-filesystem", folder]
    git = [INSTALL / "git" / "bin" / "mcp-server-git", "--repository", folder]
    return folder, ("--server", shlex.join(map(str, files)), "--server", shlex.join(map(str, git)))


def test_a_file_is_written_and_committed_through_the_reference_servers(reference_servers, run_skill, endpoint):
    folder, options = reference_servers
    note = str(folder / "note.txt")
    decisions = [
        act("read_text_file", path=note),
        act("write_file", path=note, content="Milk.\n"),
        act("edit_file", path=note, edits=[{"oldText": "Milk", "newText": "Tea"}]),
        act("read_text_file", path=note),
        act("git_add", repo_path=str(folder), files=["note.txt"]),
        act("git_commit", repo_path=str(folder), message="Add a note"),
        FINISH,
    ]
    endpoint.replies = list(decisions)
    result = run_skill(*options, "--json")
    assert result.json["status"] == "completed"
    assert "left out" not in result.stderr
    assert subprocess.check_output(["git", "show", "HEAD:note.txt"], cwd=folder) == b"Tea.\n"
    seen = contexts(endpoint)
    assert [context["last_action"]["ok"] for context in seen[1:]] == [False, True, True, True, True, True]
    assert seen[4]["observation"] == "Tea.\n"
    for request, decision in zip(endpoint.requests, decisions, strict=True):
        assert is_valid(request["response_format"]["json_schema"]["schema"], decision)


def test_the_reference_servers_tools_fit_a_strict_schema(reference_servers, run_skill, endpoint):
    endpoint.replies = [FINISH]
    run_skill(*reference_servers[1], "--reply-format", "strict")
    assert endpoint.requests[0]["response_format"]["json_schema"]["strict"] is True
