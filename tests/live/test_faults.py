"""Whatever happens to the hook, the host goes on and no recorded event is lost or doubled."""

import ctypes
import json
import os
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from support.hooked import COMMAND, Agent, spawn

from stillgreen import hook
from stillgreen.cli import cli
from stillgreen.store.faults import recent_faults


def prompts(run):
    """Return the prompts that are on record, sorted."""
    run("export")
    with open("trace-output/events.jsonl") as file:
        return sorted(event["text"] for event in map(json.loads, file) if event["type"] == "user_prompt")


def assert_silent(done):
    """A host takes any other exit status, and any output, as something to act on."""
    assert done.returncode == 0
    assert done.stdout == b""
    assert done.stderr == b""


@pytest.mark.parametrize(
    ("piece", "times"),
    [
        (b"", 1),
        (b"\xff\x00garbage", 1),
        (b"[]", 1),
        (b'{"hook_event_name": 3}', 1),
        (b"[", 100_000),
        pytest.param(b"x", 50 << 20, marks=pytest.mark.stress),
        pytest.param(b" ", 65 << 20, marks=pytest.mark.stress),
    ],
)
def test_input_that_is_no_payload_is_logged_and_ignored(project, piece, times):
    assert_silent(spawn(piece * times))
    assert len(recent_faults()) == 1


def test_cursors_payloads_are_left_alone(project, home):
    """Cursor runs Claude Code's hooks too."""
    assert_silent(spawn(Agent().payload("Stop", cursor_version="2.0")))
    assert not (home / "stillgreen").exists()


@pytest.mark.parametrize("field", ["cwd", "session_id", "tool_input", "tool_response", "transcript_path", "tool_name"])
def test_a_field_of_the_wrong_type_holds_nothing_up(agent, run, field):
    call = {"tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": "pytest"}, "tool_response": {}}
    done = spawn(agent.payload("PostToolUse", **call) | {field: [1]})
    agent.prompt("After.")
    assert_silent(done)
    assert prompts(run) == ["After."]


@pytest.mark.stress
def test_a_50_mb_output_is_judged_by_its_end(agent, checks):
    call = {"tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": "pytest | cat"}}
    output = "noise\n" * 7_500_000 + "1 failed in 0.01s\n"
    assert spawn(agent.payload("PostToolUse", **call, tool_response={"stdout": output})).returncode == 0
    assert checks() == [("failed", "current", [])]


@pytest.mark.parametrize("room", [0, 1000])
def test_a_full_disk(agent, run, room):
    """No file may grow past `room`. With some, the event waits in the inbox until the journal can take it."""

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    for payload in (agent.payload("UserPromptSubmit", prompt="Go."), agent.payload("Stop")):
        done = spawn(payload, preexec_fn=fill)
        assert_silent(done)
    assert prompts(run) == ["Go."] * bool(room)


@pytest.mark.parametrize("room", [0, 1000, 20_000])
def test_a_full_disk_still_gives_a_true_status(agent, fixed, project, room):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    agent.run("pytest -q")
    (project / "calc.py").write_text("")
    status = subprocess.check_output([sys.executable, "-m", "stillgreen", "status", "--json"], preexec_fn=fill)
    assert json.loads(status)["standings"] == {"test": "stale"}


def test_a_store_that_cannot_be_made_does_not_reach_the_host(project, monkeypatch):
    monkeypatch.setenv("STILLGREEN_HOME", str(project / "calc.py" / "home"))
    done = spawn(Agent().payload("Stop"))
    assert_silent(done)


def obey_permissions():
    """Root gives up CAP_DAC_OVERRIDE, or nothing would be read-only to it."""
    if os.getuid() == 0:
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)


def test_a_read_only_store_still_gives_a_true_status(agent, home, project):
    agent.run("pytest -q")
    journal = next(home.rglob("journal.db"))
    before = journal.read_bytes()
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        done = spawn(agent.payload("Stop"), preexec_fn=obey_permissions)
        (project / "calc.py").write_text("")
        status = subprocess.check_output([sys.executable, "-m", "stillgreen", "status"], preexec_fn=obey_permissions)
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert_silent(done)
    assert journal.read_bytes() == before
    assert b"stale    pytest -q  (calc.py changed)" in status


def test_a_corrupt_journal_is_set_aside(agent, home, run):
    next(home.rglob("journal.db")).write_bytes(b"garbage" * 1000)
    agent.prompt("After.")
    assert spawn(agent.payload("Stop")).returncode == 0
    assert prompts(run) == ["After."]
    assert next(home.rglob("journal.db.damaged-*[0-9]")).read_bytes() == b"garbage" * 1000


@pytest.mark.stress
def test_eight_sessions_at_once_lose_nothing(project, run):
    def work(name):
        for n in range(4):
            spawn(Agent(name).payload("UserPromptSubmit", prompt=f"{name}{n}"))
            spawn(Agent(name).payload("Stop"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, "abcdefgh"))
    assert prompts(run) == [f"{name}{n}" for name in "abcdefgh" for n in range(4)]
    assert recent_faults() == []


@pytest.mark.stress
def test_a_hook_that_is_killed_at_any_point_loses_and_doubles_nothing(agent, run):
    chance = random.Random(1)
    began = time.monotonic()
    spawn(agent.payload("Stop"))
    whole = time.monotonic() - began
    for n in range(30):
        agent.prompt(f"{n:02}")
        with subprocess.Popen(COMMAND, stdin=subprocess.PIPE) as process:
            process.stdin.write(json.dumps(agent.payload("Stop")).encode())
            process.stdin.close()
            time.sleep(whole * chance.uniform(0.4, 1.1))
            process.kill()
    assert prompts(run) == [f"{n:02}" for n in range(30)]
    assert recent_faults() == []


DAMAGE = {
    "a page": lambda data, at: data[: at - at % 4096] + bytes(4096) + data[at - at % 4096 + 4096 :],
    "cut short": lambda data, at: data[: at - at % 4096],
    "a row": lambda data, at: data[:at] + b'"\xff' + data[at + 2 :],
}


@pytest.mark.stress
@pytest.mark.parametrize("how", DAMAGE)
def test_what_can_be_read_of_a_damaged_journal_is_saved(agent, fixed, home, run, checks, how):
    agent.run("pytest -q")
    for n in range(120):
        hook.handle("claude-code", agent.payload("UserPromptSubmit", prompt=f"P{n:03} " + "word " * 60))
    agent.say("Done.")
    journal = next(home.rglob("journal.db"))
    data = journal.read_bytes()
    damaged = DAMAGE[how](data, data.index(b"P080"))
    journal.write_bytes(damaged)
    command = [sys.executable, "-m", "stillgreen", "stats"]
    for reader in [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(4)]:
        assert reader.wait() in (0, 2)
    saved = [text[:4] for text in prompts(run)]
    assert "P060" in saved
    assert "P080" not in saved
    assert ("P119" in saved) == (how != "cut short")
    assert checks() == [("passed", "unknown", [])]
    (kept,) = home.rglob("journal.db.damaged-*[0-9]")
    assert how != "cut short" or kept.read_bytes() == damaged
    assert "was set aside" in CliRunner().invoke(cli, ["doctor"]).stdout
