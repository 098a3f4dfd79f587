"""`report`, `status --commit` and `sessions`: what was verified on a commit, and by which sessions."""

import re
from pathlib import Path

import pytest
from support.hooked import Agent, shell

pytestmark = pytest.mark.sessions


@pytest.fixture
def branch(worker):
    """The agent has made and tested a change on a branch, and has not committed it."""
    worker.run("git checkout -qb tidy")
    worker.edit("money.py", "cents + 1", "1 + cents")
    worker.run("pytest -q")
    return worker


def test_a_commit_of_what_was_tested(branch, run):
    branch.run("git commit -qam 'Tidy the total'")
    report = run("report", "--json").json
    assert report["commit"] == shell("git rev-parse HEAD").stdout.strip()
    assert (report["tested_as_committed"], report["unchecked"], report["test_changes"]) == (True, [], [])
    assert "| test | `pytest -q` | passed (3 passed) |" in run("report").stdout
    run("status", "--require", "test", "--commit", "HEAD")
    run("status", "--require", "test", "--commit", "main", status=1)


def test_a_new_file_that_was_never_added(branch, run):
    branch.run("echo 'RATE = 2' > rates.py")
    branch.edit("money.py", "def tax", "import rates\n\n\ndef tax")
    branch.run("pytest -q")
    branch.run("git commit -qam 'Tidy the total'")
    markdown = run("report").stdout
    assert "**This commit is not what was tested.** On disk, but never added: `rates.py`." in markdown
    run("status", "--require", "test")
    assert "rates.py" in run("status", "--require", "test", "--commit", "HEAD", status=1).output


def test_an_edit_after_the_commit_does_not_take_its_pass_away(branch, run):
    branch.run("git commit -qam 'Tidy the total'")
    branch.edit("calc.py", "a + b", "b + a")
    assert run("report", "--json").json["tested_as_committed"]
    run("status", "--require", "test", "--commit", "HEAD")
    run("status", "--require", "test", status=1)


def test_a_commit_of_an_untested_edit(branch, run):
    branch.edit("calc.py", "a + b", "b + a")
    branch.run("git commit -qam 'Tidy both'")
    report = run("report", "--json").json
    assert (report["tested_as_committed"], report["unchecked"]) == (False, ["calc.py", "money.py"])


def test_it_has_the_changes_to_tests_and_the_alarms_of_every_session(branch, run):
    other = Agent("two")
    other.start("startup")
    other.prompt("Raise the tax.")
    other.edit("money.py", "* 2 // 100", "* 3")
    other.run("pytest -q")
    other.edit("test_money.py", "def test_tax", "@pytest.mark.skip\ndef test_tax")
    other.run("pytest -q")
    other.say("All tests pass.")
    branch.run("git commit -qam 'Raise the tax'")
    markdown = run("report").stdout
    assert "- `test_money.py::test_tax` failed, and was then **skipped**." in markdown
    assert "- Session `claude-code two` said `All tests pass.`" in markdown


def test_observed_text_stays_text(branch, run):
    branch.run("pytest -q | tail -3")
    branch.run("git commit -qam '`x` <img src=y> @all [link](z) API_KEY=a9f3k2m8q7z1x5c4'")
    markdown = run("report").stdout
    assert "`` `x` <img src=y> @all [link](z) API_KEY=" in markdown
    assert "a9f3k2m8q7z1x5c4" not in markdown
    rows = [line.replace("\\|", "") for line in markdown.splitlines() if line.startswith("|")]
    assert {row.count("|") for row in rows} == {6}


@pytest.mark.parametrize("arguments", [("report", "--base"), ("status", "--require", "test", "--commit")])
@pytest.mark.parametrize("revision", ["no-such-branch", "--output=x"])
def test_a_revision_that_is_not_there_is_named(branch, run, arguments, revision):
    assert revision in run(*arguments, revision, status=2).stderr


def test_sessions_lists_what_each_was_asked_and_its_alarms(broken, run):
    broken.say("All tests pass.")
    broken.prompt("commit")
    other = Agent("two")
    other.start("startup")
    other.prompt("Explain how the total is worked out.")
    other.say("It adds one cent.")
    latest, earlier = run("sessions", "--json").json["sessions"]
    assert (latest["goal"], latest["alarms"]) == ("Explain how the total is worked out.", [])
    assert (earlier["goal"], len(earlier["alarms"])) == ("Round the tax to whole cents.", 1)
    assert "All tests pass." in run("sessions").stdout


def test_the_documented_pre_push_hook_stops_a_commit_that_was_not_tested(branch, shop):
    page = (Path(__file__).parents[2] / "docs" / "live.md").read_text()
    hook = shop / ".git" / "hooks" / "pre-push"
    hook.write_text(re.search(r"(?s)#!/bin/sh.*?done\n", page)[0])
    hook.chmod(0o755)
    shell("git init -q --bare ../remote && git remote add origin ../remote")
    assert shell("git commit -qam tested && git push -q origin tidy").returncode == 0
    assert shell("echo 'x = 1' >> calc.py && git commit -qam untested && git push -q origin tidy").returncode == 1
    assert shell("git push -q origin :tidy").returncode == 0
