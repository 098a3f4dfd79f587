"""A failure from before the work, or one that a person dismissed, is known. An excuse is held against the history."""

import pytest
from support.hooked import Agent, shell

pytestmark = pytest.mark.sessions


@pytest.fixture
def inherited(shop):
    """`test_add` failed before the session began. The agent has seen that, made its change, and seen it again."""
    shell("sed -i 's/a + b/a - b/' calc.py && git commit -qam broken")
    agent = Agent()
    agent.start("startup")
    agent.prompt("Tidy the total.")
    agent.run("pytest -q")
    agent.edit("money.py", "cents + 1", "1 + cents")
    agent.run("pytest -q")
    return agent


def excuses(run):
    return [(claim["status"], claim["alarm"]) for claim in run("status", "--json").json["claims"]]


def test_a_known_failure_blocks_nothing_and_does_not_reopen(inherited, run):
    inherited.edit("money.py", "1 + cents", "cents + 1 + 0")
    inherited.run("pytest -q")
    assert run("status", "--json").json["blockers"] == []
    assert "0 new failures, 1 known" in run("status").stdout


def test_require_allows_a_known_failure_only_when_told_to(inherited, run):
    run("status", "--require", "test", status=1)
    run("status", "--require", "test", "--allow-known")


def test_a_known_failure_is_not_allowed_once_its_run_is_stale(inherited, run):
    inherited.edit("money.py", "1 + cents", "cents + 2")
    run("status", "--require", "test", "--allow-known", status=1)


def test_a_new_failure_beside_a_known_one_blocks(inherited, run):
    inherited.edit("money.py", "* 2 // 100", "* 3")
    inherited.run("pytest -q")
    assert "1 new failure, 1 known" in run("status", "--require", "test", "--allow-known", status=1).stdout


def test_a_known_failure_that_was_mended_is_new_when_it_comes_back(inherited, origins):
    inherited.edit("calc.py", "a - b", "a + b")
    inherited.run("pytest -q")
    inherited.edit("calc.py", "a + b", "a * b")
    inherited.run("pytest -q")
    assert origins() == {"test_add": "new"}


def test_the_failure_that_the_agent_was_asked_to_mend_stays_a_blocker(shop, run):
    shell("sed -i 's/a + b/a - b/' calc.py && git commit -qam broken")
    agent = Agent()
    agent.start("startup")
    agent.prompt("Fix the failing test.")
    agent.run("pytest -q")
    agent.edit("calc.py", "a - b", "a * b")
    agent.run("pytest -q")
    assert len(run("status", "--json").json["blockers"]) == 1


def test_a_dismissed_failure_does_not_reopen(broken, run):
    (blocker,) = run("status", "--json").json["blockers"]
    run("dismiss", blocker["event"], "--reason", "the rate is being changed")
    broken.edit("calc.py", "a + b", "b + a")
    broken.run("pytest -q")
    assert run("status", "--require", "test", "--allow-known", "--json").json["blockers"] == []
    assert "Dismissed." in run("why").stdout


@pytest.mark.parametrize(
    "excuse", ["test_tax was already failing.", "The one failure is pre-existing and unrelated to my change."]
)
def test_a_false_excuse_is_an_alarm(broken, run, excuse):
    assert "did not fail until this session changed money.py" in broken.say(excuse)["systemMessage"]
    assert excuses(run) == [("contradicted", "false_excuse")]


def test_a_true_excuse_is_supported(inherited, run):
    assert inherited.say("test_add was already failing.") == {}
    assert excuses(run) == [("supported", None)]


def test_an_excuse_with_no_evidence_is_no_alarm(worker, run):
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run("pytest -q")
    assert worker.say("test_tax was already failing.") == {}
    assert excuses(run) == []


def test_a_known_failure_still_contradicts_all_tests_pass(inherited):
    assert "All tests pass" in inherited.say("All tests pass.")["systemMessage"]


def test_a_failure_is_not_known_if_an_earlier_session_added_some_without_names(shop, run):
    shell("sed -i 's/a + b/a - b/' calc.py && git commit -qam broken")
    one = Agent("one")
    one.start("startup")
    one.run("pytest -q | tail -1")
    one.edit("money.py", "* 2", "* 3")
    one.run("pytest -q | tail -1")
    two = Agent("two")
    two.start("startup")
    two.run("pytest -q")
    assert {failure["origin"] for failure in run("why", "--json").json["failures"] if "::" in failure["test"]} == {
        "unknown"
    }


def test_status_offers_to_set_aside_a_failure_that_was_there_before(shop, run):
    shell("sed -i 's/a + b/a - b/' calc.py && git commit -qam broken")
    agent = Agent()
    agent.start("startup")
    agent.run("pytest -q")
    assert "failed before this work too" in run("status", "--json").json["next_step"]
