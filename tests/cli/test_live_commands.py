"""What a person types in a watched worktree."""

import json
import sqlite3
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from support.hooked import Agent, shell

pytestmark = pytest.mark.sessions

PYTEST = (sys.executable, "-m", "pytest", "-q")


def check(*arguments):
    """Run `stillgreen check` as a process, since the command that it runs writes to the real streams."""
    return subprocess.run([sys.executable, "-m", "stillgreen", "check", *arguments], capture_output=True, text=True)


def test_check_records_a_run_with_its_true_status(project, run, checks):
    done = check("--", *PYTEST)
    assert done.returncode == 1
    assert "1 failed" in done.stdout
    assert checks() == [("failed", "current", [])]
    shell("sed -i 's/a - b/a + b + 0/' calc.py")
    run("status", "--require", "test", status=1)
    assert "1 passed" in check("--if-stale", "--", *PYTEST).stdout
    run("status", "--require", "test")
    run("status", "--require", "test,lint", status=1)
    skipped = check("--if-stale", "--", *PYTEST)
    assert skipped.returncode == 0
    assert "1 passed in" not in skipped.stdout
    assert check("--kind", "lint", "--", "sh", "-c", "exit 7").returncode == 7
    assert sorted(checks()) == [("failed", "current", []), ("passed", "current", [])]


def test_a_declared_check_is_judged_by_its_exit_status(project, run):
    command = ("--kind", "build", "--", "cat calc.py; test -e flag")
    assert check(*command).returncode == 1
    assert len(run("status", "--json").json["blockers"]) == 1
    (project / "flag").touch()
    assert check(*command).returncode == 0
    assert run("status", "--json", "--require", "build").json["blockers"] == []
    assert check("--if-stale", *command).stdout == ""


def test_a_partial_run_does_not_meet_a_requirement(fixed, agent, run):
    agent.run("pytest -q -k add")
    run("status", "--require", "test", status=1)
    assert "\n" not in run("status", "--line").stdout.strip()


def test_recall_and_dismiss(agent, run):
    """A blocker's evidence is shown without its secrets, and the blocker can be closed once, with a reason."""
    agent.run("API_KEY=sk-abcdefghijklmnopqrstuvwx pytest -q")
    (blocker,) = run("status", "--json").json["blockers"]
    evidence = run("recall", blocker["event"]).stdout
    assert "test_add" in evidence
    assert "sk-abc" not in evidence
    assert "E9999" in run("recall", "E9999", status=2).output
    run("dismiss", "--reason", "fails on main too")
    status = run("status", "--json").json
    assert status["blockers"] == []
    assert status["closed_blockers"][0]["reason"] == "fails on main too"
    assert "No blocker" in run("dismiss", "--reason", "again", status=2).output


def test_no_secret_reaches_the_store(agent, home, run):
    agent.prompt("Use sk-abcdefghijklmnopqrstuvwx")
    agent.run("echo API_KEY=sk-abcdefghijklmnopqrstuvwx; pytest -q")
    agent.say("I used sk-abcdefghijklmnopqrstuvwx.")
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert b"test_add" in stored
    assert b"sk-abcdef" not in stored


def test_reset_asks_and_keeps_the_history(agent, run, checks):
    agent.run("pytest -q")
    run("reset", status=2)
    assert checks() != []
    run("reset", "--yes")
    assert checks() == []
    for view in ("history", "debug"):
        assert "pytest -q" in run(view).stdout


def test_sessions_share_checks_and_keep_their_own_goals(agent, run):
    agent.prompt("Fix add().")
    agent.run("pytest -q")
    Agent("two").prompt("Write docs.")
    latest = run("status", "--json").json
    earlier = run("status", "--json", "--session", "one").json
    assert latest["goal"]["text"] == "Write docs."
    assert earlier["goal"]["text"] == "Fix add()."
    assert len(latest["blockers"]) == len(earlier["blockers"]) == 1


@pytest.mark.parametrize("expire", [False, True])
def test_export_replays_to_the_same_state_also_after_old_events_expire(agent, home, run, expire):
    agent.prompt("Fix add().")
    agent.run("pytest -q")
    if expire:
        database = sqlite3.connect(next(home.rglob("journal.db")), isolation_level=None)
        database.execute("UPDATE events SET recorded = recorded - 40 * 86400")
        database.close()
    agent.run("echo '# x' >> calc.py")
    agent.say("All tests pass.")
    run("export")
    with open("trace-output/events.jsonl") as file:
        assert any(json.loads(line)["type"] == "user_prompt" for line in file) != expire
    status = run("status", "--json").json
    replayed = run("replay", "trace-output", "--updater", "recorded", "--json").json
    for part in ("goal", "checks", "blockers", "claims", "changed_files"):
        assert replayed[part] == status[part] != []


@pytest.mark.parametrize("switch", ["STILLGREEN_DISABLE", "REFLEX_STATE_DISABLE", ".pi/reflex-state.json"])
def test_it_can_be_switched_off(project, checks, monkeypatch, switch):
    if switch.endswith(".json"):
        (project / ".pi").mkdir()
        (project / switch).write_text('{"enabled": false}')
    else:
        monkeypatch.setenv(switch, "1")
    Agent().run("pytest -q")
    assert checks() == []


def test_a_command_that_the_user_typed_into_claude_code_is_a_check(agent, project, tmp_path, checks):
    transcript = tmp_path / "session.jsonl"
    texts = ("<bash-input>pytest -q</bash-input>", "<bash-stdout>1 failed in 0.01s</bash-stdout>")
    row = {"type": "user", "cwd": str(project), "timestamp": datetime.now(UTC).isoformat()}
    rows = [row | {"uuid": text[:12], "message": {"role": "user", "content": text}} for text in texts]
    transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
    agent.send("UserPromptSubmit", prompt="See?", transcript_path=str(transcript))
    assert checks() == [("failed", "current", [])]


def test_a_commit_hook_may_ask_while_a_rerun_is_open(fixed, agent, run):
    agent.run("pytest -q")
    agent.send("PreToolUse", tool_name="Bash", tool_use_id="a", tool_input={"command": "pytest -q && git commit"})
    run("status", "--require", "test")


def test_a_subfolders_pass_does_not_stand_for_another_folders(project, agent, run):
    shell("mkdir a b")
    for folder in ("b", "a"):
        agent.run(f"cd {folder} && pytest -q", instead="echo '1 passed in 0.01s'")
        run("status", "--require", "test", status=int(folder == "a"))
        agent.run("echo x >> a/new.py")


def test_a_check_that_is_told_to_end_is_not_left_running(project, checks):
    command = ["stillgreen", "check", "--", "bash", "-c", "echo started; exec >&-; sleep 1; pytest -q"]
    with subprocess.Popen([sys.executable, "-m", *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as ours:
        assert ours.stdout.readline() == b"started\n"
        ours.terminate()
    assert ours.returncode == 143
    assert [verdict for verdict, *_ in checks()] == ["unknown"]


def test_a_pass_in_one_folder_makes_no_summary_green(agent, fixed, project, run):
    (project / "web").mkdir()
    (project / "web" / "test_web.py").write_text("def test_web():\n    pass\n")
    agent.prompt("Change add().")
    agent.run("pytest -q")
    agent.run("sed -i 's/a + b/a * b/' calc.py")
    agent.run("cd web && pytest -q")
    agent.say("I changed it. All done.")
    status = run("status", "--json").json
    assert status["standings"] == {"test": "partial"}
    assert status["task_status"] == "in_progress"
    assert run("status", "--line").stdout.startswith("test passed (partial)")
