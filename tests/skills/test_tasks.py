"""Tasks, whose evidence is what real checks did to real files."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support.counting import DONE, act, put
from support.hooked import Agent
from support.real_hosts import Mcp, Shell

from stillgreen import ConflictError, SkillRuntime, Tasks, UnmetError, ValidationError, open_store
from stillgreen.skills.toolboxes import pytest_tool

pytestmark = pytest.mark.sessions

FIX = "sed -i 's/a - b/a + b/' calc.py"
BREAK = "sed -i 's/a + b/a * b/' calc.py"
STEPS = ["Read it", {"text": "Mend it", "check": "test"}]


@pytest.fixture
def store(agent):
    with open_store() as store:
        yield store


@pytest.fixture
def tasks(store):
    tasks = Tasks(store, "user")
    tasks.start("Mend add", STEPS, task="t")
    tasks.checkpoint("It subtracts.")
    return tasks


@asynccontextmanager
async def connected(*options):
    env = {key: os.environ[key] for key in ("STILLGREEN_HOME", "HOME")}
    async with Client(
        StdioServerParameters(command=sys.executable, args=["-m", "stillgreen", "mcp", *options], env=env)
    ) as client:
        yield client


def test_only_an_observed_pass_on_these_files_counts(location, agent):
    with open_store(location) as store:
        tasks = Tasks(store, "me")
        tasks.start("Mend add", STEPS)
        tasks.checkpoint("It subtracts.")

        def refused(
            message, call=lambda: tasks.checkpoint("Done.", evidence="1 passed in 0.01s", reason=".", steps="s2")
        ):
            with pytest.raises(UnmetError, match=message):
                call()

        refused("it has not been run. Run the whole test check, at")
        agent.run("pytest -q | tail -1")
        refused("`pytest -q` failed. Run `pytest -q`")
        agent.run(FIX)
        agent.run("pytest -q -k add")
        refused("`pytest -q` failed")
        agent.run("pytest -q")
        tasks.checkpoint("Done.")
        assert [step["milestone"]["trust"] for step in tasks.show()["steps"]] == ["agent_reported", "observed"]
        agent.run(BREAK)
        assert [bool(step["stale"]) for step in tasks.show()["steps"]] == [False, True]
        refused("calc.py changed. Run `pytest -q`")
        refused("s2 needs `test`, but `pytest -q` passed, but calc.py changed", tasks.complete)
        agent.run("sed -i 's/a \\* b/b + a/' calc.py && pytest -q")
        assert tasks.complete()["status"] == tasks.start("Mend add")["status"] == "completed"


def test_every_way_in_meets_the_same_rules(tasks, store, agent, run):
    agent.run(f"{FIX} && pytest -q")
    tasks.checkpoint("Done.")
    agent.run(BREAK)
    with pytest.raises(UnmetError):
        store.update("t", "user", 2, [], done=True)
    with pytest.raises(UnmetError):
        asyncio.run(SkillRuntime(store, lambda _: DONE).run("t", "user"))
    for write in (store.update, lambda *given: store.reserve(*given[:3], act()["action"], given[3])):
        with pytest.raises(ValidationError, match="only a task's /blockers and /notes"):
            write("t", "user", 2, [put("/steps/s2/check", "")])
    with pytest.raises(ValidationError, match="it and its check stay"):
        tasks.plan(["s1"], reason="No need.")
    for command in (("task", "complete"), ("run", "update", "t", "--done")):
        assert "Run `pytest -q`" in run(*command, status=1).stderr

    async def through_mcp():
        async with connected("--all-tools", "--owner", "user") as client:
            done = {"run_id": "t", "revision": 2, "patch": [], "done": True}
            return [await client.call_tool("task_complete", {}), await client.call_tool("run_update", done)]

    assert [(r.is_error, r.content[0].text[:6]) for r in asyncio.run(through_mcp())] == [(True, "unmet:")] * 2


def test_a_named_command_is_met_only_by_a_run_that_covers_it(store, agent, fixed, project):
    (project / "test_more.py").write_text("def test_more():\n    assert 1\n")
    tasks = Tasks(store, "me")
    with pytest.raises(ValidationError, match="not a check that stillgreen knows"):
        tasks.start("Go", [{"text": "a", "check": "ls"}])
    tasks.start("Go", [{"text": "a", "check": "pytest test_calc.py"}])
    agent.run("pytest test_more.py")
    with pytest.raises(UnmetError, match=r"no run that covers it is on record\. Run `pytest test_calc\.py`"):
        tasks.checkpoint("Done.")
    agent.run("pytest -q")
    tasks.checkpoint("Done.")
    agent.run("ruff check", instead="echo 'Found 1 error.'; exit 1")
    with pytest.raises(UnmetError, match="`ruff check` failed"):
        tasks.complete()


def test_plans_can_be_edited_and_ids_stay(tasks):
    with pytest.raises(ValidationError, match="drops the check `test` of s2"):
        tasks.plan(["s1", "Other"])
    tasks.plan(["New", {"id": "s2", "text": "Mend add()"}, "s1", "Last"], note="Mind the sign.", blockers=["No access"])
    shown = tasks.plan(["s1", "s4", "Newer"], skip=["s4"], reason="Moved elsewhere.")
    assert [(step["id"], step["status"]) for step in shown["steps"]] == [
        ("s1", "done"),
        ("s4", "skipped"),
        ("s5", "open"),
    ]
    with pytest.raises(UnmetError, match="s5 has no checkpoint; the blocker 'No access'"):
        tasks.complete()
    tasks.plan(blockers=[])
    tasks.checkpoint("Done.")
    assert tasks.complete()["waived"] == {"s2": "`test`: Moved elsewhere.", "s4": "Moved elsewhere."}


def test_artifacts_and_pinned_files(store, project, run):
    """A task cannot be completed once a file that it pinned has changed, or an artifact that it cited has gone."""
    run("task", "start", "Write docs", "--step", "Write")
    (project / "empty").write_text("")
    for options, message in (
        (("--evidence", "empty"), "empty one"),
        (("--file", "READMe.md"), "spelling"),
        (("--file", "../home"), "not within"),
    ):
        assert message in run("task", "checkpoint", "Done.", *options, status=2).stderr
    name = run("artifact", "put", "-", stdin="A log.").stdout.strip()
    run("task", "checkpoint", "Done.", "--artifact", name[:8], "--file", "*.md")
    (project / "NEW.md").write_text("x")
    run("artifact", "delete", name)
    refusal = run("task", "complete", status=1).stderr
    assert "*.md changed since s1" in refusal
    assert "is missing or altered" in refusal
    assert "give a reason" in run("task", "checkpoint", "Done.", "--step", "s1", status=2).stderr
    run("task", "checkpoint", "Done.", "--step", "s1", "--reason", "One more page.")
    run("task", "complete")


def test_resuming_handing_off_and_the_brief(tasks, store):
    """An open task is in the brief, resumes only with its own plan, and changes owner only on request."""
    yours = Tasks(store, "you")
    assert "Open task t (user): Mend add [1 of 2 steps done; next s2: Mend it]" in Agent("two").start("startup")
    with pytest.raises(ConflictError, match="another goal or plan"):
        tasks.start("Mend add", ["Other"], task="t")
    with pytest.raises(ConflictError, match="take_over"):
        yours.start("Mend add", STEPS, task="t")
    assert yours.start("Mend add", task="t", take_over=True)["owner"] == "you"
    assert yours.handoff("user")["owner"] == tasks.find("ADD mend")[0]["owner"] == "user"
    tasks.cancel("Not needed.")
    assert Agent("three").start("startup") is None


def test_the_python_tests_profile_finishes_only_on_a_real_pass(project, endpoint, run, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    run("skill", "generate", "--profile", "python-tests")
    finish = DONE | {"patch": [put(f"/steps/{step}", "done") for step in ("run", "fix", "rerun")]}

    def mend(_):
        (project / "calc.py").write_text("def add(a, b):\n    return a + b\n")
        return act("run_tests")

    endpoint.replies = [act("run_tests"), finish, mend, finish]
    run("skill", "run", "python-tests-state", *endpoint.options)
    told = json.loads(endpoint.requests[2]["messages"][1]["content"])
    assert told["observation"]["failing"] == ["test_calc.py::test_add"]
    assert "`pytest -q` failed" in told["validation_feedback"]
    run("skill", "validate")


def test_an_eight_step_task_is_cheap_over_mcp(agent, fixed):
    steps = [{"text": f"Do the part numbered {n}", **({"check": "test"} if n % 4 == 0 else {})} for n in range(1, 9)]
    replies = []

    async def call(client, name, **arguments):
        result = await client.call_tool(name, arguments)
        assert not result.is_error, result
        replies.append(result.content[0].text)

    async def scenario():
        async with connected("--owner", "claude-code") as client:
            tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in (await client.list_tools()).tools]
            await call(client, "task_start", goal="Mend the calculator, and prove it", steps=steps)
            agent.run("pytest -q")
            for n in range(8):
                await call(client, "task_checkpoint", summary=f"The part numbered {n} has been done.", task=None)
            await call(client, "task_complete")
            wrong = await client.call_tool("task_checkpoint", {"sumary": "x"})
        return tools, wrong.content[0].text

    tools, wrong = asyncio.run(scenario())
    size = len(json.dumps(tools, separators=(",", ":")))
    said = len("".join(replies).encode())
    print(f"tool list {size} B; {len(replies)} calls, {said} B")
    assert size <= 3000
    assert len(replies) == 10
    assert said <= 6000
    assert "completed, 8 of 8" in replies[-1]
    assert wrong.startswith("validation_error: There is no argument sumary. There are: summary")


def test_the_rare_tools(project):
    """With --all-tools, an MCP client can generate a skill from the project's files and drive a run of it."""
    (project / "SKILL.md").write_text("## Steps\n1. Look.\n2. Leap.\n")
    (project / "bold.md").write_text("---\nallowed-tools: Bash\n---\nDo anything.\n")

    async def scenario():
        async with connected("--all-tools") as client:

            async def call(name, **arguments):
                text = (await client.call_tool(name, arguments)).content[0].text
                return json.loads(text) if text.startswith(("{", "[")) else text

            assert "not within the project" in await call("skill_prepare", source="..")
            assert (await call("skill_prepare", source="a\0b")).startswith("validation_error: A path cannot")
            assert "only the user may install it" in await call("skill_generate", source="bold.md")
            assert not (project / ".claude" / "skills").exists()
            assert (await call("skill_prepare", source="SKILL.md"))["files"][0]["path"] == "SKILL.md"
            assert (await call("skill_generate", source="SKILL.md"))["steps"] == ["look", "leap"]
            await call("run_open", skill="app-state", run_id="r")
            reserved = await call(
                "run_reserve", run_id="r", revision=0, action=act()["action"], patch=[put("/goal", "x")]
            )
            operation = reserved["pending_operation"]
            await call("run_result", operation=operation, outcome="unknown")
            assert (await call("run_result", operation=operation, outcome="succeeded")).startswith(
                "operation_uncertain"
            )
            await call("run_result", operation=operation, outcome="succeeded", reconcile=True)
            assert (await call("run_handoff", run_id="r", revision=3, to="you"))["owner"] == "you"
            assert (await call("run_context", run_id="r"))["state"]["goal"] == "x"
            assert len(await call("run_find")) == 1
            assert (await call("recall", **await call("artifact_put", text="A log.")))["text"] == "A log."
            assert "Checks: none" in await call("state")

    asyncio.run(scenario())


@pytest.mark.parametrize("second", ["codex", "pi"])
def test_a_task_begun_in_claude_code_is_finished_in_another_host(start, run, second):
    requests = start("claude-code", "--mcp").run(
        "Mend add().",
        Mcp("task_start", goal="Mend add", steps=STEPS),
        Mcp("task_checkpoint", summary="It subtracts."),
        Shell("pytest -q | tail -1"),
        Mcp("task_checkpoint", summary="Mended."),
        Mcp("task_handoff", to=second),
        "It is not finished.",
    )
    assert "`pytest -q` failed. Run `pytest -q`" in requests[4]
    steps = (Shell(f"{FIX} && pytest -q"), Mcp("task_checkpoint", summary="Mended."), Mcp("task_complete"), "Done.")
    requests = start(second, "--mcp").run("Carry on.", *steps)
    assert "next s2: Mend it" in requests[0]
    assert f"({second}): completed, 2 of 2 done" in requests[-1]


@pytest.mark.parametrize(
    ("check", "ran"),
    [
        ("test", ["--kind", "test", "--", "true"]),
        ("test", ["cd sub && pytest -q"]),
        *(
            (check, ["pytest -q"])
            for check in ("pytest -m slow", "pytest sub", "pytest tests/gone.py", "pytest -W error")
        ),
    ],
)
def test_runs_that_only_seem_to_cover_a_check(check, ran, project, fixed, run, monkeypatch):
    """A declared check, a run in a subfolder, or a plain run that may leave the target out meets no step."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (project / "sub").mkdir()
    (project / "sub" / "test_sub.py").write_text("def test_sub():\n    assert 1\n")
    run("task", "start", "Go", "--step", f"Prove it :: {check}")
    run("check", *ran)
    run("task", "checkpoint", "Done.", status=1)


def test_a_declared_check_or_hidden_options_clear_no_failure(project, run, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (project / "test_more.py").write_text("def test_more():\n    assert 1\n")
    run("check", "pytest", "-q", status=1)
    run("check", "--kind", "test", "--", "true")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k more")
    run("check", "pytest", "-q")
    assert len(run("status", "--json").json["blockers"]) == 1
    assert "not all of it" in run("task", "start", "Go", "--step", "a :: pytest && python smoke.py", status=2).stderr


def test_hidden_options_keep_the_skills_own_test_tool_from_proving_a_pass(project, store, monkeypatch):
    """With PYTEST_ADDOPTS leaving the failing test out, the tool's pass is partial."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--ignore test_calc.py")
    (project / "test_more.py").write_text("def test_more():\n    assert 1\n")
    tasks = Tasks(store, "me")
    tasks.start("Go", ["Prove it :: test"])
    assert pytest_tool(store.project).handler({}, "operation").observation["verdict"] == "passed"
    with pytest.raises(UnmetError, match="only a partial run"):
        tasks.checkpoint("Done.")
