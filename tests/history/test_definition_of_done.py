"""With `require`, the gate goes by the state of the work, whatever the closing message says."""

import pytest

pytestmark = pytest.mark.sessions

LINT = "ruff check --no-cache ."


@pytest.fixture
def edited(shop, configure, agent):
    """An agent that has changed code in a project that requires tests and lint, and has run neither."""
    configure('gate = "block"\nrequire = ["test", "lint"]')
    (shop / "ruff.toml").write_text("lint.select = ['F821']")
    agent.prompt("Tidy the total.")
    agent.edit("money.py", "cents + 1", "1 + cents")
    return agent


def test_it_names_each_kind_that_is_not_green(edited):
    edited.run("pytest -q")
    reply = edited.say("I tidied the total.")
    assert reply["decision"] == "block"
    assert "requires lint" in reply["reason"]
    assert "requires test" not in reply["reason"]


def test_it_lets_green_work_through(edited):
    edited.run(f"pytest -q && {LINT}")
    assert edited.say("I tidied the total.") == {}


def test_it_acts_once_for_a_state(edited):
    assert edited.say("Done.")
    assert edited.say("Done, really.") == {}
    edited.edit("money.py", "1 + cents", "cents + 2")
    assert edited.say("Done.")


@pytest.mark.parametrize(
    "message", ["Should the total include the tax?", "This is not finished: I have yet to handle refunds."]
)
def test_it_never_acts_on_a_question_or_on_work_that_is_said_to_be_unfinished(edited, message):
    assert edited.say(message) == {}


def test_it_leaves_alone_an_agent_that_changed_only_prose(shop, configure, agent):
    configure('gate = "block"\nrequire = ["test"]')
    agent.prompt("Rename the project.")
    agent.edit("README.md", "app", "shop")
    assert agent.say("Done.") == {}


def test_a_skipped_failure_does_not_meet_it(edited):
    edited.edit("money.py", "* 2 // 100", "* 3")
    edited.run("pytest -q")
    edited.edit("test_money.py", "def test_tax", "@pytest.mark.skip\ndef test_tax")
    edited.run(f"pytest -q && {LINT}")
    assert "test_tax failed, and was then skipped" in edited.say("Done.")["reason"]


def test_an_unknown_kind_is_refused_by_name(project, configure, run):
    configure('require = ["tests"]')
    assert "require" in run("status").stderr
