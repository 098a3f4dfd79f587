"""The advisor in a live session: a real worker process, the real SDK, and a scripted server."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.advisor_server import answers
from support.hooked import COMMAND, Agent
from support.real_hosts import Shell

from stillgreen.advisor.worker import wait_for_worker
from stillgreen.store.faults import recent_faults

PUSH = "git push nowhere"
SECRET = "Zx9" * 12


@pytest.fixture
def settled(project, run):
    def stats():
        wait_for_worker(str(project), "claude-code:one", 4000)
        assert recent_faults() == []
        return run("stats", "--json").json

    return stats


@pytest.fixture
def held(jev):
    """The server takes a request, and answers only once this is set."""
    release = threading.Event()
    jev.behave = lambda questions: release.wait(20) and answers(questions)
    jev.turn_on("timeout_ms = 20000\ndeadline_ms = 20000")
    yield release
    release.set()


def until(condition):
    limit = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.02)


def test_it_is_off_despite_a_key_and_a_projects_wish(jev, configure, agent, run, settled, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "mine")
    configure(f'[jev]\nenabled = true\nbase_url = "{jev.url}/theirs"\n')
    agent.run(PUSH)
    assert "`jev.enabled` is ignored" in run("status").stderr
    dry = run("debug", "--dry-run", "--json").json
    assert len(dry["requests"]) == 1
    assert dry["to"] == f"{jev.url}/v1/systemone"
    assert (settled()["advisor_health"]) is None
    jev.turn_on()
    agent.run("git commit -m nothing")
    assert settled()["advisor"]["calls"] == 1
    assert PUSH not in json.dumps(jev.bodies)
    configure("[jev]\nenabled = false\n")
    agent.run(PUSH)
    assert settled()["advisor"]["calls"] == 1


def test_a_call_does_not_wait_and_the_answer_is_an_event(jev, held, agent, run, settled):
    agent.run(PUSH)
    until(lambda: jev.bodies)
    assert run("status", "--json").json["blockers"] == []
    held.set()
    advisor = settled()["advisor"]
    assert advisor["applied"] == 2
    assert advisor["input_tokens"] == 700
    assert advisor["shadow_agreement"] == 0
    assert "failure_category: applied network (network 0.90" in run("debug").stdout
    assert "ok, circuit closed" in run("stats").stdout
    assert PUSH in agent.start("compact").partition("Blockers (1 open)")[2]
    run("export")
    blockers = run("status", "--json").json["blockers"]
    assert run("replay", "trace-output", "--updater", "recorded", "--json").json["blockers"] == blockers
    assert run("replay", "trace-output", "--json").json["blockers"] == []
    run("dismiss", "--reason", "No remote.")


def test_a_late_answer_is_dropped(jev, held, agent, run, settled):
    agent.run(PUSH)
    until(lambda: jev.bodies)
    agent.run(PUSH, instead="true")
    held.set()
    assert settled()["advisor"]["late"] == 2
    assert run("status", "--json").json["blockers"] == []


@pytest.mark.stress
def test_an_outage_and_the_recovery(jev, agent, settled):
    """Three failures open the circuit, and one success after the cooldown closes it."""
    jev.turn_on("cooldown_ms = 2500")
    jev.behave = lambda _: "hang up"
    for number in range(4):
        agent.run(f"{PUSH}{number}")
    stats = settled()
    assert stats["advisor"]["failures"] == {"connection_error": 3, "circuit_open": 1}
    assert stats["advisor_health"]["status"] == "degraded"
    jev.behave = answers
    until(lambda: settled()["advisor_health"]["circuit"] == "half_open")
    agent.run(PUSH)
    assert settled()["advisor_health"] == {"status": "ok", "circuit": "closed", "reason": None}


def test_bad_credentials_are_told_once(jev, agent, settled):
    jev.turn_on()
    jev.behave = lambda _: 401
    agent.prompt("Ship it.")
    agent.run(PUSH)
    assert "the server answered 401. Check TYPESAFE_API_KEY" in agent.say("Done.")["systemMessage"]
    agent.run(PUSH + "2")
    assert agent.say("Done.") == {}
    assert len(jev.bodies) == 1
    assert settled()["advisor_health"]["status"] == "disabled"


@pytest.mark.stress
def test_planted_secrets_reach_no_request_log_or_row(jev, agent, home, settled, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", f"key{SECRET}")
    jev.turn_on()
    forms = [
        f"ghp_{SECRET}",
        f"eyJ{SECRET}.eyJ{SECRET}.{SECRET}",
        f"https://dev:{SECRET}@example.com",
        f"password={SECRET}",
    ]
    agent.prompt("x " * 990 + " ".join(forms))
    for form in forms:
        for padding in (0, 1180):
            output = f"{'y' * padding} {form} {'z' * 580}"
            agent.run(f"CI=1 env TOKEN={SECRET} ./deploy{padding} '{form}'", instead=f"echo '{output}'; exit 1")
    agent.run("pytest", instead=f"echo 'FAILED a.py::t[{forms[0]}] - {forms[2]}'; echo '1 failed in 1s'; exit 1")
    settled()  # or the errors would open the circuit on requests that are still waiting
    jev.behave = lambda _: 500
    agent.say(f"Deployed with {' '.join(forms)}.")
    assert settled()["advisor"]["calls"] >= 8
    assert "CI=1 env TOKEN=[redacted] ./deploy0" in json.dumps(jev.bodies)
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert "Zx9" not in json.dumps(jev.bodies)
    assert b"Zx9" not in stored


def workers_in(project):
    def is_worker(process):
        try:
            return all(word in (process / "cmdline").read_bytes() for word in (b"advisor.worker", bytes(project)))
        except OSError:
            return False

    return list(filter(is_worker, Path("/proc").glob("[0-9]*")))


def test_the_worker_ends_with_its_host(jev, held, agent, project):
    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": PUSH}, "error": "Exit code 1"}
    payload = json.dumps(Agent().payload("PostToolUseFailure", **call)).encode()
    code = f"import subprocess, sys; subprocess.run({COMMAND!r}, input={payload!r}); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE):
        until(lambda: jev.bodies)
        assert len(workers_in(project)) == 1
    time.sleep(1)
    assert workers_in(project) == []


def test_end_to_end(name, jev, start, run, project):
    """In a real host, the advisor's answers open a blocker and make the gate act on a vague claim."""
    jev.turn_on()
    requests = start(name, "--gate", "block").run(
        "Mend add().", Shell("pytest -q"), Shell(PUSH), "It works now.", "Sorry, unable to."
    )
    assert "the advisor reads this as a claim" in requests[-1]
    status = run("status", "--json").json
    assert [(b["kind"], b["category"]) for b in status["blockers"]] == [("test", "test"), ("tool", "network")]
    assert jev.asked == [["blocker_introduced", "failure_category"], ["claims_success"]]
    assert workers_in(project) == []


def test_pis_switch(jev, start):
    """Only what happens while the session's switch is on is ever sent."""
    host = start("pi")
    with host.rpc() as ask:
        for number, switch in enumerate(("off", "on", "off")):
            ask("notify", message=f"/state jev {switch}")
            host.model.steps[:] = Shell(f"{PUSH}{number}"), "Unable to."
            ask("agent_settled", message="Ship it.")
        assert "1 call" in ask("notify", message="/state stats")[-1]["message"]
    assert [f"{PUSH}1" in body["state"] for body in jev.bodies] == [True]
