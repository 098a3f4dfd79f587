"""Which hosts `init` sets up, and which of them `doctor` holds to account."""

import pytest
from support.sessions import WRITERS

from stillgreen.cli import questions


@pytest.fixture(autouse=True)
def two_hosts(home, on_path):
    """Claude Code and Codex have been on this machine, though neither is on the PATH."""
    (home / ".claude").mkdir()
    (home / ".codex").mkdir()


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(questions, "is_at_terminal", lambda: True)


@pytest.fixture
def codex_was_used(home, project):
    folder = home / ".codex" / "sessions"
    folder.mkdir()
    session = WRITERS["codex"](folder / "rollout-1.jsonl", "one", str(project))
    session.prompt("Hello.")
    session.save()


def set_up(run):
    return [state["host"] for state in run("hosts", "--json").json["hosts"] if state["installed"]]


def test_a_script_is_asked_nothing(project, run):
    assert "?" not in run("init").stdout
    assert set_up(run) == ["claude-code", "codex"]
    assert "statusLine" not in (project / ".claude" / "settings.local.json").read_text()


def test_at_a_terminal_it_asks_for_each_host_and_the_status_line(project, run, terminal):
    run("init", stdin="y\nn\ny\n")
    assert set_up(run) == ["claude-code"]
    assert "statusLine" in (project / ".claude" / "settings.local.json").read_text()
    assert "status line of" not in run("init", stdin="\n\n").stdout
    assert set_up(run) == ["claude-code"]


def test_it_proposes_the_hosts_that_have_worked_here(run, terminal, codex_was_used):
    run("init", stdin="\n\n")
    assert set_up(run) == ["codex"]


def test_to_choose_none_changes_nothing(project, run, terminal):
    assert "nothing was changed" in run("init", stdin="n\nn\n", status=2).output
    assert set_up(run) == []


def test_an_unused_host_is_no_problem_while_another_works(project, run, findings):
    run("init")
    assert "Not used here so far. If you mean to use it: The project is not trusted" in findings("note", "codex", 0)


def test_a_host_that_has_worked_here_is_held_to_account(run, findings, codex_was_used):
    run("init")
    assert "not trusted" in findings("problem", "codex", status=1)


def test_so_is_the_only_host(project, run, findings):
    run("init", "--host", "codex")
    assert "not trusted" in findings("problem", "codex", status=1)


def test_a_missing_program_is_not_called_a_silent_one(project, run, findings, on_path):
    run("init", "--host", "claude-code")
    assert "`claude` is not on the PATH" in findings("note", "claude-code")
    (on_path / "claude").write_text("#!/bin/sh\n")
    (on_path / "claude").chmod(0o755)
    assert "gave no answer" in findings("note", "claude-code")


@pytest.mark.parametrize("host", ["opencode", "pi"])
@pytest.mark.parametrize("scope", [(), ("--user",)])
def test_doctor_does_not_ask_a_fresh_set_up_to_be_renewed(project, run, host, scope):
    run("init", "--host", host, *scope)
    assert "has no witness" not in run("doctor", status=None).output
