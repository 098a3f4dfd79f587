"""A run that checked nothing changes nothing that is known."""

import sys

PASS = "echo '1 passed in 0.01s'"
FAIL = "echo '1 failed in 0.01s'; exit 1"
NO_TESTS = "echo 'no tests ran in 0.01s'; exit 5"


def test_it_leaves_a_current_pass_standing(agent, run):
    agent.run("pytest -q", instead=PASS)
    agent.run("pytest -q", instead=NO_TESTS)
    assert run("status", "--require", "test", "--json").json["blockers"] == []


def test_it_leaves_a_failure_standing_after_an_edit(agent, project, run):
    agent.run("pytest -q", instead=FAIL)
    (project / "calc.py").write_text("changed = True\n")
    agent.run("pytest -q", instead=NO_TESTS)
    assert [check["verdict"] for check in run("status", "--json").json["checks"]] == ["failed"]


def test_check_keeps_the_exit_status_but_records_no_pass_when_every_test_is_skipped(project, run):
    (project / "test_later.py").write_text("import pytest\n\n@pytest.mark.skip\ndef test_a(): ...\n")
    done = run("check", sys.executable, "-m", "pytest", "-q", "test_later.py", status=0)
    assert "that is no pass: no tests ran" in done.output
    (check,) = run("status", "--json").json["checks"]
    assert (check["verdict"], check["ran"]) == ("unknown", False)
