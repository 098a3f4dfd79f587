"""Large changes and large folders get true answers from a bounded amount of work."""

import json
import shutil
import time

import pytest

from stillgreen.core.checks.staleness import MAX_EXAMINED
from stillgreen.live import changes
from stillgreen.reports import session
from stillgreen.worktree import listing
from stillgreen.worktree.git import OutOfTime

pytestmark = pytest.mark.sessions

MANY = MAX_EXAMINED + 50


def write_many(project, text):
    time.sleep(0.02)
    for number in range(MANY):
        (project / f"module{number:03}.py").write_text(text)
    time.sleep(0.02)


def status(run):
    return json.loads(run("status", "--json").stdout)


def test_a_claim_after_a_large_change_is_stale_and_gives_no_false_count(agent, fixed, project, run):
    agent.run("pytest -q")
    write_many(project, "x = 1\n")
    agent.say("All tests pass.")
    report = status(run)
    (claim,) = report["claims"]
    assert claim["status"] == "stale"
    assert "many other files changed" in claim["why"]
    assert len(report["checks"][0]["changed"]) == MANY


def test_comments_in_the_latest_files_do_not_hide_code_in_an_earlier_one(agent, fixed, project, run):
    write_many(project, "x = 1\n")
    agent.run("pytest -q")
    (project / "early.py").write_text("x = 2\n")
    write_many(project, "x = 1  # a comment\n")
    agent.say("All tests pass.")
    assert status(run)["claims"][0]["status"] != "supported"


def test_earlier_checks_name_few_files_once_a_report_has_named_many(agent, project, run, monkeypatch):
    monkeypatch.setattr(session, "MAX_NAMED_CHANGES", MANY)
    agent.run("pytest -q test_a.py")
    agent.run("pytest -q test_b.py")
    write_many(project, "x = 1\n")
    earlier, later = status(run)["checks"]
    assert (earlier["freshness"], len(earlier["changed"]), earlier["abridged"]) == ("stale", 10, True)
    assert (later["freshness"], len(later["changed"]), later["abridged"]) == ("stale", MANY, False)


@pytest.fixture
def failed_scans(agent, fixed, monkeypatch):
    """Make every scan after a green run time out, and list those that are tried."""
    agent.run("pytest -q")
    tried = []

    def scan(root, index, seconds, selection):
        tried.append(seconds)
        raise OutOfTime

    monkeypatch.setattr(changes, "scan", scan)
    return tried


def test_scans_pause_after_two_have_run_out_of_time(failed_scans, checks):
    for _ in range(4):
        assert checks() == [("passed", "unknown", [])]
    assert len(failed_scans) == 2


def test_the_pause_ends_and_the_next_is_longer(failed_scans, checks, monkeypatch):
    checks()
    checks()
    now = time.time()
    for later, tried in ((61, 3), (130, 3), (190, 4)):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        checks()
        assert len(failed_scans) == tried


def test_more_time_for_scans_ends_the_pause(failed_scans, checks, configure):
    checks()
    checks()
    configure("limits.scan_seconds = 9")
    checks()
    assert failed_scans == [3, 3, 9]


def test_doctor_scans_during_a_pause_and_says_what_to_do(failed_scans, checks, run):
    checks()
    checks()
    result = run("doctor", status=1)
    assert len(failed_scans) == 3
    assert "could not be scanned in 3 s" in result.output
    assert ".gitignore" in result.output


def test_a_folder_of_too_many_files_is_given_up_on_only_without_git(agent, fixed, project, checks, run, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FILES_WITHOUT_GIT", MANY)
    write_many(project, "x = 1\n")
    agent.run("pytest -q")
    assert checks() == [("passed", "current", [])]
    shutil.rmtree(project / ".git")
    assert checks() == [("passed", "unknown", [])]
    assert "`git init`" in run("doctor", status=1).output
