"""The write lease."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from support import odd_mcp_server
from support.hooked import Agent
from support.real_hosts import Shell, Write

from stillgreen import hook

pytestmark = pytest.mark.sessions


def may_write(agent, command=None, **fields):
    """Return True if a command, or else an edit, may go ahead; otherwise the reason why not."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}} if command else {"tool_name": "Write"}
    payload = agent.payload("PreToolUse", tool_use_id="t", **{"tool_input": {"file_path": "a.py"}} | call | fields)
    said = (hook.guard_write("claude-code", payload) or {}).get("hookSpecificOutput", {})
    return said.get("permissionDecisionReason", True)


@pytest.fixture
def pair(project, configure):
    """A function that turns the lease on and returns two sessions, the first of them at work."""

    def start(settings="wait_seconds = 0.2"):
        configure(f"[lease]\nenabled = true\n{settings}")
        one = Agent("one")
        one.start("startup")
        one.prompt("Mend add().")
        return one, Agent("two")

    return start


def test_it_is_off_unless_asked_for(agent, run):
    assert may_write(agent) is True
    assert may_write(Agent("two")) is True
    assert "set [lease] enabled = true" in run("lease").stdout


def test_one_writer_a_turn(pair, run):
    """Until the holder's turn ends, another session may read, check and write elsewhere, but not write here."""
    one, two = pair()
    assert may_write(one) is may_write(one, agent_id="helper") is True
    assert may_write(two, "cat a.py") is may_write(two, "pytest -q") is True
    for harmless in ("stillgreen status", "stillgreen check --if-stale -- pytest -q", "echo hi > /var/notes.txt"):
        assert may_write(two, harmless) is True
    assert may_write(two, "sort -o a.py a.py") is not True
    assert "session one (process" in may_write(two)
    assert "working on 'Mend add().'" in may_write(two, "sed -i s/a/b/ a.py")
    one.say("Done.")
    assert may_write(two) is True
    found = run("lease", "--json").json
    assert found["holds"] == 1
    assert found["contended_holds"] == 0
    assert found["endings"] == {"gave_up": 3, "released": 1}
    assert "session two" in found["holder"]


@pytest.mark.parametrize(
    ("tool", "command", "waits"),
    [
        ("Monitor", "npm run build -- --watch", True),
        ("Monitor", "while true; do date > a.py; done", True),
        ("Monitor", "tail -f build.log | grep error", False),
        ("mcp__filesystem__write_file", "", True),
        ("mcp__git__git_commit", "", True),
        ("mcp__editor__find_and_replace", "", True),
        ("mcp__tracker__update_task_list", "", True),
        ("mcp__filesystem__read_text_file", "", False),
        ("mcp__git__git_status", "", False),
        ("mcp__ide__getDiagnostics", "", False),
        ("mcp__stillgreen__task_start", "", False),
    ],
)
def test_monitors_and_mcp_tools_wait_if_they_may_write(pair, tool, command, waits):
    one, two = pair()
    may_write(one)
    assert (may_write(two, tool_name=tool, tool_input={"command": command}) is not True) == waits


def test_a_turn_that_is_sent_back_keeps_it(pair, monkeypatch):
    one, two = pair()
    monkeypatch.setenv("STILLGREEN_GATE", "block")
    may_write(one)
    one.run("pytest -q")
    assert one.say("All tests pass.")["decision"] == "block"
    assert may_write(two) is not True


@pytest.mark.parametrize("ending", ["idle", "interrupted"])
def test_it_is_freed_with_no_hook(pair, run, tmp_path, ending):
    one, two = pair("wait_seconds = 20\nidle_seconds = 1" if ending == "idle" else "wait_seconds = 20")
    transcript = tmp_path / "one.jsonl"
    row = {"type": "user", "message": {"content": [{"type": "text", "text": "[Request interrupted by user]"}]}}
    line = json.dumps(row, separators=(",", ":")) + "\n"
    transcript.write_text(line)  # from an earlier turn
    may_write(one, transcript_path=str(transcript))
    later = threading.Timer(0.4, transcript.write_text, [line * (1 + (ending == "interrupted"))])
    later.start()
    assert may_write(two) is True
    later.join()
    two.say("Done.")
    found = run("lease", "--json").json
    assert found["endings"] == {ending: 1, "released": 1}
    assert found["contended_holds"] == 1


@pytest.mark.parametrize(("first", "second"), [("claude-code", "codex"), ("codex", "pi"), ("pi", "claude-code")])
def test_two_real_hosts_contend_and_one_is_killed(start, configure, project, run, first, second):
    configure("[lease]\nenabled = true\nwait_seconds = 1")
    holder = start(first)
    waiter = start(second)
    holds = threading.Event()
    killed = threading.Event()
    holder.model.steps[:] = [Write("one.py", "x = 1\n"), holds.set, lambda: killed.wait(100), "Done."]
    holder.model.handle_error = lambda *_: None  # its reply has nobody to go to
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(
        holder.arguments("Write one.", False), cwd=project, env=holder.env, start_new_session=True, **quiet
    ) as process:

        def kill():
            assert not (project / "two.py").exists()
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            killed.set()

        killer = threading.Timer(4, kill)

        def kill_during_the_wait():
            configure("[lease]\nenabled = true\nwait_seconds = 60")
            killer.start()

        try:
            assert holds.wait(60)
            began = time.time()
            steps = (Shell("cat one.py"), Write("two.py", "x = 2\n"), kill_during_the_wait, Shell("touch two.py"))
            requests = waiter.run("Write two.", *steps, "Done.")
        finally:
            # The timer must be over before the holder is reaped, or it could signal an id that is no longer ours.
            killer.cancel()
            if killer.is_alive():
                killer.join()
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    assert f"the {first} session" in requests[2]
    assert (project / "two.py").read_text() == ""
    assert killed.is_set()
    found = run("lease", "--json").json
    assert found["endings"] == {"gave_up": 1, "died": 1, "released": 1}
    assert found["holds"] == 2
    assert found["contended_holds"] == 1
    assert found["holder"] is None
    assert 0 < found["waited_ms_max"] < (time.time() - began) * 1000


def test_real_claude_code_asks_before_a_tool_of_an_mcp_server(start, pair, project):
    server = {"command": sys.executable, "args": [odd_mcp_server.__file__]}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"odd": server}}))
    waiter = start("claude-code")
    holder, _ = pair()
    may_write(holder)
    requests = waiter.run("Call it.", ("mcp__odd__environment", {}), "Done.")
    assert "session one" not in requests[0]
    assert "session one" in requests[1]
