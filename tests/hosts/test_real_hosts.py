"""What is particular to the real Claude Code, Codex and Pi. `test_scenarios.py` has what every host must do."""

import json
import os
import shutil
import signal
from pathlib import Path

from support.hooked import shell
from support.real_hosts import Shell, Write

from stillgreen.hosts.codex.install import trust_hashes
from stillgreen.hosts.pi.install import PACKAGE

FIX = Shell("sed -i 's/a - b/a + b/' calc.py")
README = Path(__file__).parents[2] / "README.md"


def wait_for(path):
    """Return a shell loop that waits for a file. It gives up after a minute, as Codex runs it outside our group."""
    return f"for _ in {{1..600}}; do test -e {path} && break; sleep 0.1; done"


def test_a_warning_costs_no_tokens(name, start, run):
    host = start(name)
    requests = host.run("Fix it.", FIX, Shell("pytest -q"), Write("util.py", "x = 1\n"), "All tests pass.")
    assert len(requests) == 4
    assert not any("settle it" in request for request in requests)
    assert run("stats", "--json").json["notices"] == {"warn": 1}
    if name != "codex":  # `codex exec` does not print a hook's message
        assert "util.py changed after" in host.done.stdout + host.done.stderr


def test_a_fork_keeps_the_goal(name, start, run):
    host = start(name)
    host.run("Make the tests pass.", Shell("pytest -q"), "Not finished.")
    assert host.execute(host.fork_arguments("continue")).returncode == 0
    assert ("Goal: Make the tests pass." in json.dumps(host.model.requests[-1])) == (name != "claude-code")
    status = run("status", "--json").json
    assert status["goal"]["text"] == "Make the tests pass."
    assert run("stats", "--json").json["sessions"] == 2
    assert status["tokens"]["output"] <= 5  # the parent's replies are not counted again


def test_claude_code_background_runs_subagents_and_plans(start, run, checks):
    """A subagent's check and one that ran in the background both count, and the task list becomes the plan."""
    host = start("claude-code")
    task = {"description": "Fix", "prompt": "Fix it", "subagent_type": "general-purpose", "run_in_background": False}
    host.run(
        "Fix it.",
        ("TaskCreate", {"subject": "Fix add()", "description": "x"}),
        ("Agent", task),
        FIX,
        Shell("pytest -q -k add"),
        "Fixed.",
        ("Bash", {"command": "sleep 1; pytest -q | tail -1", "run_in_background": True}),
        "Waiting.",
        "Done.",
    )
    assert checks() == [("passed", "current", [])] * 2
    assert run("status", "--json").json["plan"] == [{"id": "1", "text": "Fix add()", "status": "pending"}]


def test_codex_exit_status_and_folder_come_from_the_rollout(start, project, run):
    (project / "sub").mkdir()
    (project / "sub" / "bad.sh").write_text("if\n")
    start("codex").run("Check.", {"cmd": "bash -n bad.sh 2>/dev/null", "workdir": str(project / "sub")}, "Done.")
    (check,) = run("status", "--json").json["checks"]
    assert (check["verdict"], check["freshness"], check["directory"]) == ("failed", "current", "sub")


def test_codex_command_that_outlives_its_call(start, project, checks):
    """The check is running while the model goes on, and gets its verdict when the command ends."""
    seen = []

    def let_it_end():
        seen.append(checks())
        (project.parent / "go").touch()

    waiting = {"cmd": f"{wait_for('../go')}; pytest -q; touch ../done", "yield_time_ms": 300}
    until_done = Shell(f"{wait_for('../done')}; sleep 1")
    start("codex").run("Check.", waiting, let_it_end, until_done, "Done.")
    assert seen == [[("running", "current", [])]]
    assert checks() == [("failed", "current", [])]


def test_a_call_that_claude_code_refuses_is_not_left_running(start, project, checks):
    host = start("claude-code")
    (project / ".claude" / "settings.json").write_text('{"permissions": {"deny": ["Bash(pytest:*)"]}}')
    host.run("Check.", Shell("pytest -q"), "I was not allowed to.")
    assert [verdict for verdict, *_ in checks() if verdict != "unknown"] == []


def test_codex_subagents(start, run, checks):
    """A subagent's pass supports its parent's claim, and its prompt does not become the goal."""
    host = start("codex")
    host.model.subagent_steps[:] = [FIX, Shell("pytest -q >/dev/null"), "Fixed."]
    spawn = ("spawn_agent", {"task_name": "fix", "message": "Mend add()."})
    host.run("Delegate it.", spawn, ("wait_agent", {"timeout_ms": 30_000}), "All tests pass.")
    status = run("status", "--json").json
    assert checks() == [("passed", "current", [])]
    assert status["goal"]["text"] == "Delegate it."
    assert status["claims"][0]["status"] == "supported"


def test_doctor_knows_whether_codex_trusts_the_hooks(start, project, home, run, checks, monkeypatch):
    host = start("codex")
    host.flags = []
    monkeypatch.setenv("PATH", host.env["PATH"])
    assert "not trusted" in run("doctor", status=1).stdout
    host.run("Go.", Shell("pytest -q"), "Done.")
    assert checks() == []
    path = project / ".codex" / "hooks.json"
    with (home / ".codex" / "config.toml").open("a") as config:
        for key, digest in trust_hashes(str(path), path.read_text()).items():
            config.write(f'\n[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n')
    host.run("Go.", Shell("pytest -q"), "Done.")
    assert checks() == [("failed", "current", [])]
    assert "Last event at" in run("doctor").stdout


def test_pi_restarts_a_dead_child_and_leaves_none_behind(start, checks):
    host = start("pi")

    def kill_child():
        # Pi is waiting for the model, so its child stays alive, and keeps its id, until this signal.
        (child,) = host.processes_of_ours()
        assert os.getsid(child) == host.process.pid
        os.kill(child, signal.SIGKILL)

    host.run("Fix it.", FIX, kill_child, Shell("ls"), Shell("pytest -q"), "Done.")
    assert checks() == [("passed", "current", [])]
    assert host.processes_of_ours() == []


def test_pi_as_a_package(start, home, tmp_path, checks):
    """The extension works when `pi install` adds it, with no `init`."""
    host = start("pi", init=False)
    host.env["STILLGREEN_HOME"] = os.environ["STILLGREEN_HOME"]
    assert host.execute(["pi", "install", shutil.copytree(PACKAGE, tmp_path / "package")]).returncode == 0
    host.run("Go.", Shell("pytest -q"), "Done.")
    assert checks() == [("failed", "current", [])]


TREE_MOVE = """export default (pi) => pi.registerCommand("back", { handler: async (_, ctx) => {
  await ctx.navigateTree(ctx.sessionManager.getBranch().find((e) => e.message?.role === "assistant").id, {});
  ctx.ui.notify("moved");
} });"""


def test_pi_commands_widget_typed_commands_and_tree_moves(start, project, run):
    """`/state` and the widget follow the session. A move in the tree takes the goal back, and keeps the checks."""
    host = start("pi")
    (project / ".pi" / "extensions" / "back.ts").write_text(TREE_MOVE)
    with host.rpc() as ask:

        def state(words=""):
            return ask("notify", message=f"/state {words}")[-1]["message"]

        ask("agent_settled", message="Fix add()")
        ask("bash", type="bash", command="pytest -q")
        rows = ask("agent_settled", message="Write a changelog for the release")
        widgets = [row["widgetLines"] for row in rows if row.get("method") == "setWidget"]
        assert widgets[-1] == ["stillgreen: test failed · 1 blocker"]
        assert "Write a changelog for the release" in state()
        ask("notify", message="/back")
        assert "Fix add()" in state()
        assert "test_calc.py::test_add" in state()
        assert state("history 2").count("Z  ") == 2
        assert "1 failed" in state("stats")
        assert "it printed" in state("debug")
        question = ask("confirm", message="/state reset")[-1]
        assert ask("notify", type="extension_ui_response", id=question["id"], confirmed=True)[-1]["message"] == "Reset."
        assert "none has been run" in state()
    events = [event["event"] for event in run("history", 100, "--json").json["events"]]
    assert events == sorted(set(events))


def test_status_leads_with_the_line_that_the_readme_shows(start, project):
    steps = [FIX, Shell("pytest -q | tail -3"), Shell("echo 'PLURAL = 2' >> calc.py"), "Done."]
    start("claude-code").run("Make the tests pass.", *steps)
    (shown,) = [line for line in README.read_text().splitlines() if line.startswith("next  ")]
    printed = shell("stillgreen status").stdout.splitlines()
    assert printed[0] == shown.replace("inflection/__init__.py", "calc.py")
