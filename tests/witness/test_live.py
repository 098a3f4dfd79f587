"""The witness between a host's hooks: whose record is whose, and what is left behind."""

import os
import shlex
import uuid
from pathlib import Path

import pytest
from support.hooked import Agent, shell

from stillgreen.witness.folders import records_folder

pytestmark = pytest.mark.sessions

HIDDEN = "pytest -q | wc -l"
FIX = "sed -i 's/a - b/a + b/' calc.py"


class WitnessedAgent(Agent):
    """Runs each command as Claude Code does: in an `eval`, after the lines of the session's file."""

    def __init__(self, env_file, session="one"):
        super().__init__(session)
        self.env_file = env_file

    def begin(self, command):
        call = {"tool_name": "Bash", "tool_use_id": uuid.uuid4().hex, "tool_input": {"command": command}}
        self.send("PreToolUse", **call)
        return call

    def execute(self, call):
        lines = self.env_file.read_text() if self.env_file.exists() else ""
        return shell(f"{lines}\neval {shlex.quote(call['tool_input']['command'])} && pwd -P >/dev/null", SHLVL="1")

    def end(self, call, done):
        assert done.returncode == 0
        self.send("PostToolUse", **call, tool_response={"stdout": done.stdout, "stderr": "", "interrupted": False})

    def run(self, command):
        call = self.begin(command)
        self.end(call, self.execute(call))


@pytest.fixture
def agent(project, home, monkeypatch):
    env_file = home / "session.env"
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(env_file))
    agent = WitnessedAgent(env_file)
    agent.start("startup")
    return agent


@pytest.fixture
def verdicts(run):
    """A function that returns the verdict of each check in `status`, and what it rests on."""
    return lambda: [(check["verdict"], check["basis"]) for check in run("status", "--json").json["checks"]]


def records():
    return sorted(Path(records_folder()).iterdir())


def test_a_status_behind_a_pipe_gives_the_verdict(agent, verdicts):
    agent.run(HIDDEN)
    assert verdicts() == [("failed", "witness")]
    agent.run(f"{FIX}; pytest >/dev/null; echo done")
    assert verdicts() == [("passed", "witness")]


def test_records_are_removed_once_their_calls_are_in_the_journal(agent):
    agent.run("ls")
    assert len(records()) == 1  # a plain read waits in the inbox
    agent.run(
        "for i in $(seq 2600); do :; done; pytest --version | cat"
    )  # the witness gives up, and empties its record
    assert records() == []


def test_a_record_that_no_call_takes_is_removed_when_it_is_old(agent):
    agent.execute({"tool_input": {"command": "true"}})
    (stray,) = records()
    agent.run("touch a")
    assert records() == [stray]
    os.utime(stray, (0, 0))
    agent.run("touch b")
    assert records() == []


def test_parallel_calls_each_get_their_own_statuses(agent, project, verdicts):
    (project / "test_other.py").write_text("def test_other():\n    pass\n")
    calls = [agent.begin(f"pytest {name} | wc -l") for name in ("test_calc.py", "test_other.py")]
    finished = [agent.execute(call) for call in reversed(calls)]
    for call, done in zip(calls, reversed(finished), strict=True):
        agent.end(call, done)
    assert sorted(verdicts()) == [("failed", "witness"), ("passed", "witness")]


def test_a_call_whose_record_is_missing_does_not_take_its_twins(agent, home, verdicts):
    unwitnessed = WitnessedAgent(home / "no-such-file", session="two")
    failing_call = unwitnessed.begin(HIDDEN)
    failed = unwitnessed.execute(failing_call)
    shell(FIX)
    passing_call = agent.begin(HIDDEN)
    passed = agent.execute(passing_call)
    unwitnessed.end(failing_call, failed)
    assert {verdict for verdict, _ in verdicts()} <= {"running", "unknown"}
    agent.end(passing_call, passed)
    assert verdicts() == [("unknown", None)]


def test_the_record_of_an_earlier_run_is_not_taken(agent, home, fixed, verdicts):
    agent.execute({"tool_input": {"command": HIDDEN}})
    WitnessedAgent(home / "no-such-file").run(HIDDEN)
    assert verdicts() == [("unknown", None)]


def test_the_record_of_another_project_is_not_taken(agent, home, tmp_path, fixed, verdicts, monkeypatch):
    unwitnessed = WitnessedAgent(home / "no-such-file")
    call = unwitnessed.begin(HIDDEN)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path)
        agent.execute(call)
    unwitnessed.end(call, unwitnessed.execute(call))
    assert verdicts() == [("unknown", None)]
    assert len(records()) == 1


def test_with_a_torn_record_the_output_is_judged(agent, verdicts):
    call = agent.begin("pytest -q | tail -3")
    done = agent.execute(call)
    (record,) = records()
    record.write_bytes(record.read_bytes()[:-5])
    agent.end(call, done)
    assert verdicts() == [("failed", "output")]


def test_a_variable_from_the_hosts_environment_makes_a_run_partial(agent, fixed, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", "-k add")
        agent.run("pytest -q")
    run("status", "--require", "test", status=1)


def test_the_setting_turns_it_off_and_keeps_other_hooks_lines(agent, configure, verdicts):
    with agent.env_file.open("a") as file:
        file.write("export OTHER=1\n")
    agent.start("resume")
    assert agent.env_file.read_text().count("witness.sh ]") == 1
    configure("witness = false\n")
    agent.start("resume")
    assert agent.env_file.read_text().split() == ["export", "OTHER=1"]
    agent.run(HIDDEN)
    assert verdicts() == [("unknown", None)]
    assert records() == []


def test_a_folder_that_is_gone_is_made_again_at_the_next_start(agent, verdicts):
    os.rmdir(records_folder())
    agent.run(HIDDEN)
    assert verdicts() == [("unknown", None)]
    agent.start("resume")
    agent.run(HIDDEN)
    assert verdicts() == [("failed", "witness")]


@pytest.mark.parametrize(("setting", "expected"), [("true", ("failed", "witness")), ("false", ("unknown", None))])
def test_check_uses_it(project, configure, run, verdicts, monkeypatch, setting, expected):
    configure(f"witness = {setting}\n")
    monkeypatch.setenv("PATH", shell("echo $PATH").stdout.strip())
    run("check", HIDDEN)
    assert verdicts() == [expected]
    assert not records_folder() or records() == []


@pytest.mark.parametrize("words", [["pytest", "-q"], ["pytest -q"]])
def test_check_sees_a_variable_that_narrows_the_run(project, fixed, run, monkeypatch, words):
    monkeypatch.setenv("PATH", shell("echo $PATH").stdout.strip())
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k add")
    run("check", *words)
    run("status", "--require", "test", status=1)
