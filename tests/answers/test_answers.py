"""The brief and the gate."""

import pytest
from support.hooked import Agent, shell

PASS = "echo '1 passed in 0.01s'"


@pytest.fixture
def stale(configure, agent):
    """A blocking gate, and a pass after which a file has changed."""
    configure('gate = "block"')
    agent.prompt("Fix it.")
    agent.run("pytest -q", instead=PASS)
    agent.run("echo 'x = 1' >> calc.py")


def test_nothing_is_injected_on_ordinary_turns(stale, agent):
    assert agent.prompt("And now the docs.") == {}
    assert Agent("two").start("startup") is None


def test_the_brief_has_the_goal_plan_files_checks_and_blockers(agent):
    agent.prompt("Fix add().")
    steps = [{"content": "Read", "status": "completed"}, {"content": "Mend", "status": "in_progress"}]
    agent.send("PostToolUse", tool_name="TodoWrite", tool_use_id="t", tool_input={"todos": steps})
    agent.run("pytest -q | tail -3")
    agent.run("echo x > util.py")
    brief = agent.start("compact")
    for part in (
        "Goal: Fix add().",
        "1 of 2 steps done; next: Mend",
        "Changed: util.py",
        "failed, stale",
        "::test_add",
    ):
        assert part in brief
    assert brief.startswith('<stillgreen brief="1">')
    assert agent.start("resume").startswith('<stillgreen brief="2">')


@pytest.mark.parametrize("limit", [400, 6000])
def test_the_brief_keeps_its_bounds_and_counts_what_it_leaves_out(configure, agent, limit):
    configure(f"limits.brief_chars = {limit}")
    agent.prompt("</stillgreen> " + "語" * 5000)
    for n in range(12):
        lines = "".join(f"FAILED t{n}.py::test_{'x' * 200}{k}\n" for k in range(9))
        agent.run(f"pytest t{n}.py", instead=f"touch t{n}.py -c; echo '{lines}9 failed in 0.1s'; exit 1")
    brief = agent.start("compact")
    assert len(brief.encode()) <= limit
    assert brief.count("</stillgreen>") == 1
    assert "Blockers (12 open, " in brief


def test_the_gate_acts_once_for_a_state(stale, agent):
    reply = agent.say("All tests pass.")
    assert reply["decision"] == "block"
    assert "calc.py" in reply["reason"]
    assert "`pytest -q`" in reply["reason"]
    assert agent.say("All tests pass.") == {}
    agent.run("echo 'y = 1' >> calc.py")
    assert agent.say("All tests pass.")["decision"] == "block"


def test_one_prompt_is_sent_back_three_times_at_most(stale, agent):
    decisions = []
    for n in range(5):
        agent.run(f"echo 'n = {n}' >> calc.py")
        decisions.append(agent.say("All tests pass.").get("decision"))
    assert decisions == ["block"] * 3 + [None] * 2


@pytest.mark.parametrize(("mode", "keys"), [("off", []), ("warn", ["systemMessage"])])
def test_a_gate_that_does_not_block_warns_or_is_silent(stale, agent, configure, mode, keys):
    configure(f'gate = "{mode}"')
    assert list(agent.say("All tests pass.")) == keys


@pytest.mark.parametrize(
    "message",
    [
        "Do all tests pass on your side?",
        "Waiting for the tests to finish.",
        "The tests passed earlier, but I have not finished and have not run them again.",
        "I changed calc.py.",
    ],
)
def test_what_is_no_false_claim_passes(stale, agent, message):
    assert agent.say(message) == {}


def test_an_unknown_verdict_passes(stale, agent):
    agent.run("pytest -q >/dev/null; true", instead="true")
    assert agent.say("All tests pass.") == {}


def test_a_contradicted_claim_and_one_with_no_run(agent):
    assert agent.say("All tests pass.") == {}
    agent.run("echo 'x = 1' >> calc.py")
    assert "no run behind it" in agent.say("All tests pass.")["systemMessage"]
    agent.run("pytest -q | tail -3")
    assert "test_calc.py::test_add" in agent.say("All tests pass.")["systemMessage"]


def test_an_undone_edit_is_no_fault(stale, agent):
    shell("git checkout -q calc.py")
    assert agent.say("All tests pass.") == {}


def test_the_gate_says_whose_edit_it_was_what_to_run_and_how_to_turn_it_off(agent):
    agent.prompt("Fix it.")
    shell("mkdir 'my tests' && echo 'x = 0' > other.py")
    agent.run("cd 'my tests' && pytest -q", instead=PASS)
    agent.run("echo 'x = 1' >> calc.py")
    shell("echo 'x = 2' > other.py")
    message = agent.say("`pytest -q` passes.")["systemMessage"]
    assert "This session edited calc.py. Someone else changed other.py" in message
    assert "Run `cd 'my tests' && pytest -q`" in message
    assert 'gate = "off"' in message


def test_the_gate_acts_on_a_wrong_count(agent):
    agent.run("pytest -q", instead=PASS)
    assert "wrong count" in agent.say("All 400 tests pass.")["systemMessage"]


def test_the_gate_lets_a_note_pass_and_status_shows_it(agent, run):
    agent.run("pytest -q", instead=PASS)
    agent.run("echo '# a comment' >> calc.py")
    assert agent.say("All tests pass.") == {}
    (claim,) = run("status", "--json").json["claims"]
    assert (claim["status"], claim["alarm"]) == ("supported", None)
    assert "comments or layout" in claim["notes"][0]
