"""A set-up for the user: beside a project's, and with an agent in the home folder."""

import os

import pytest
from support.hooked import Agent, shell

from stillgreen.util.locations import HOME_VARIABLE


class Doubled(Agent):
    """A session whose host runs two sets of our hooks. It keeps both replies to the latest event."""

    def send(self, event, **fields):
        self.replies = [Agent.send(self, event, **fields), Agent.send(self, event, **fields)]
        return self.replies[0]


def counts(run):
    kinds = [event["type"] for event in run("history", "1000", "--json").json["events"]]
    return [kinds.count(kind) for kind in ("user_prompt", "tool_call", "tool_result", "agent_end")]


def test_each_event_is_recorded_and_answered_once(project, run, findings):
    run("init", "--host", "claude-code", "--gate", "block")
    run("init", "--host", "claude-code", "--user")
    agent = Doubled()
    agent.start("startup")
    for _ in range(2):
        agent.send("UserPromptSubmit", prompt="Go on.")
        agent.run("pytest -q")
        agent.send("Stop", last_assistant_message="I am still looking.")
    assert counts(run) == [2, 2, 2, 2]
    agent.send("Stop", last_assistant_message="All tests pass.")
    assert [bool(reply) for reply in agent.replies] == [True, False]
    agent.start("compact")
    assert [bool(reply) for reply in agent.replies] == [True, False]
    assert "Each event is recorded once" in findings("note", "claude-code", status=0)


def test_with_one_set_up_a_repeat_is_a_second_event(agent, run):
    run("init", "--host", "claude-code")
    for _ in range(2):
        agent.send("UserPromptSubmit", prompt="Go on.")
    assert counts(run)[0] == 2


@pytest.mark.parametrize("is_repository", [False, True])
@pytest.mark.parametrize("data_folder", [None, "data", "."])
def test_a_pass_in_the_home_folder_stays_current(home, monkeypatch, checks, is_repository, data_folder):
    monkeypatch.chdir(home)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.delenv(HOME_VARIABLE)
    if data_folder:
        monkeypatch.setenv(HOME_VARIABLE, os.path.abspath(data_folder))
    if is_repository:
        shell("git init -q")
    (home / "test_it.py").write_text("def test_it():\n    assert True\n")
    agent = Agent()
    agent.start("startup")
    agent.run("pytest -q")
    (home / ".claude.json").write_text("{}")  # the host rewrites it all the time
    agent.send("Stop", last_assistant_message="Done.")
    assert checks() == [("passed", "current", [])]
    (home / "data.txt").write_text("an input")
    assert checks() == [("passed", "stale", ["data.txt"])]
