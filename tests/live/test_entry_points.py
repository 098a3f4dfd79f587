"""A project's own tasks, run by real make and npm, prove what they ran and no more."""

import json
import shutil

import pytest
from support.hooked import shell
from support.needs import need

BREAK = "sed -i 's/a + b/a - b/' calc.py"
MEND = "sed -i 's/a - b/a + b/' calc.py"

pytestmark = [pytest.mark.sessions, pytest.mark.usefixtures("fixed")]


@pytest.fixture
def tasks(project):
    """A function that writes the project's Makefile."""
    need(shutil.which("make"), "install make")
    return (project / "Makefile").write_text


@pytest.fixture
def is_green(run):
    def ask(kinds, expected):
        run("status", "--require", kinds, status=0 if expected else 1)

    return ask


def blockers(run):
    return [blocker["command"] for blocker in run("status", "--json").json["blockers"]]


def test_a_quiet_gate_proves_each_check_that_it_must_have_run(agent, tasks, is_green):
    tasks("ci: lint test\nlint:\n\t@python -m py_compile calc.py\ntest:\n\t@pytest >/dev/null\n")
    agent.run("make -s ci")
    is_green("lint,test", True)
    agent.run(BREAK)
    is_green("test", False)


def test_a_task_and_its_runner_clear_each_other(agent, tasks, run):
    tasks("test:\n\tpytest -q\n")
    for failing, passing in (("make test", "pytest"), ("pytest", "make test")):
        agent.run(BREAK)
        agent.run(failing)
        assert blockers(run) == [failing]
        agent.run(MEND)
        agent.run(passing)
        assert blockers(run) == []


@pytest.mark.parametrize("recipe", ["-pytest -q", "pytest >/dev/null || true", "echo no tests"])
def test_a_task_that_exits_0_whatever_the_tests_do_is_no_pass(agent, tasks, is_green, recipe):
    tasks(f"test:\n\t{recipe}\n")
    agent.run(BREAK)
    agent.run("make test")
    is_green("test", False)


def test_a_target_that_a_folder_makes_up_to_date_is_no_pass(agent, tasks, is_green, project):
    tasks("test:\n\tpytest\n")
    (project / "test").mkdir()
    agent.run("make -s test")
    is_green("test", False)


def test_a_failure_outside_the_runners_blocks_until_the_task_passes(agent, tasks, run, project):
    tasks("test:\n\tgrep -q ready README.md\n\tpytest -q\n")
    agent.run("make test")
    assert blockers(run) == ["make test"]
    (project / "README.md").write_text("ready")
    agent.run("make test")
    assert blockers(run) == []


def test_a_runner_s_pass_is_not_the_task_s_while_another_program_s_end_is_hidden(agent, tasks, is_green):
    tasks("test:\n\tpytest -q\n\tpython -c 'raise SystemExit(1)'\n")
    agent.run("make test 2>/dev/null | tail -5")
    is_green("test", False)


def test_a_runner_that_is_not_installed_is_no_failure_of_its_task(agent, tasks, run):
    tasks("test:\n\tmissing/pytest\n")
    agent.run("make test")
    assert blockers(run) == []


def test_a_script_of_npm_s_that_narrows_its_runner_is_partial(agent, project, is_green):
    need(shutil.which("npm"), "install npm")
    (project / "package.json").write_text(json.dumps({"scripts": {"test": "pytest -k add", "all": "pytest"}}))
    agent.run("npm test")
    is_green("test", False)
    agent.run("npm run all")
    is_green("test", True)


def test_check_skips_a_task_whose_runners_are_green(tasks, project):
    tasks("ci:\n\tpytest -q\n")
    assert "1 passed" in shell("stillgreen check -- pytest").stdout
    assert "1 passed" not in shell("stillgreen check --if-stale -- make ci").stdout
    shell(BREAK)
    assert "1 failed" in shell("stillgreen check --if-stale -- make ci").stdout


def test_check_skips_a_task_with_an_unknown_part_only_after_the_task_itself(tasks, project):
    tasks("test:\n\tpytest -q\n\tpython calc.py\n")
    shell("stillgreen check -- pytest")
    assert "1 passed" in shell("stillgreen check --if-stale -- make test").stdout
    assert "1 passed" not in shell("stillgreen check --if-stale -- make test").stdout


def test_a_gate_that_cannot_be_read_is_judged_by_what_it_prints(agent, project, is_green, run):
    (project / "verify.py").write_text("import pytest\nraise SystemExit(pytest.main(['-q']))\n")
    agent.run(BREAK)
    agent.run("python verify.py")
    assert blockers(run) == ["python verify.py"]
    agent.run(MEND)
    agent.run("python verify.py")
    is_green("test", True)
