"""Claude Code's status line."""

import json
import subprocess
import sys

import pytest
from support.hooked import Agent

pytestmark = pytest.mark.sessions

THEIRS = '{"statusLine": {"type": "command", "command": "date"}}\n'


def payload(project, session):
    return json.dumps({"session_id": session, "cwd": "/", "workspace": {"project_dir": str(project)}})


def test_the_installed_command_shows_the_session_that_it_is_told_of(project, agent, run):
    run("init", "--host", "claude-code", "--status-line")
    agent.edit("calc.py", "a - b", "a + b")
    agent.run("pytest -q")
    Agent("later").start("startup")
    command = json.loads((project / ".claude" / "settings.local.json").read_text())["statusLine"]["command"]

    def line(session):
        return subprocess.check_output(command, shell=True, input=payload(project, session), text=True, cwd="/")

    assert line("one") == "stillgreen: test passed · 1 changed\n"
    assert line("later") == "stillgreen: test passed\n"
    assert line("not yet heard of").startswith("stillgreen: test passed")


def test_status_line_reads_the_payload(project, agent, run, home, monkeypatch):
    agent.run("pytest -q")
    monkeypatch.chdir(home)
    assert run("status", "--line", stdin=payload(project, "one")).stdout.startswith("test failed")


@pytest.mark.parametrize("sent", ["", "refs/heads/main", "[]", '{"cwd": 1}', '{"cwd": "/gone\\u0000"}', "[" * 9999])
def test_other_input_is_passed_over(agent, run, sent):
    agent.run("pytest -q")
    assert run("status", "--line", stdin=sent).stdout.startswith("test failed")


def test_an_open_and_silent_pipe_is_not_waited_for(project):
    command = [sys.executable, "-m", "stillgreen", "status", "--line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.wait(60) == 0
        assert process.stdout.read() == b"no checks yet\n"


@pytest.mark.parametrize(
    "place", ["home/.claude/settings.json", "app/.claude/settings.json", "app/.claude/settings.local.json"]
)
def test_another_is_neither_replaced_nor_hidden(project, run, place):
    theirs = project.parent / place
    theirs.parent.mkdir()
    theirs.write_text(THEIRS)
    assert f"The status line in {theirs} is kept" in run("init", "--host", "claude-code", "--status-line").stderr
    assert "cli.status_line" not in (project / ".claude" / "settings.local.json").read_text()
    run("uninstall")
    assert theirs.read_text() == THEIRS


@pytest.mark.parametrize("before", [None, '{\n\t"model": "x"\n}'])
def test_uninstall_gives_the_file_back(project, run, before):
    file = project / ".claude" / "settings.local.json"
    if before:
        file.parent.mkdir()
        file.write_text(before)
    run("init", "--host", "claude-code")
    run("init", "--host", "claude-code", "--status-line")
    run("init", "--host", "claude-code")
    assert "statusLine" in file.read_text()
    run("uninstall")
    assert (file.read_text() if file.parent.exists() else None) == before
