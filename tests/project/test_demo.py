"""`stillgreen demo` shows the daily loop, and leaves nothing behind."""

import os

from support.hooked import shell


def test_it_shows_a_failure_with_its_diff_and_the_report(run, home):
    before = (dict(os.environ), os.getcwd())
    shown = run("demo").stdout
    _, why, report = shown.split("$ stillgreen ")[1:]
    assert "test_half_a_cent_rounds_up" in why
    assert "+    return round(cents * VAT_PERCENT / 100)" in why
    assert "**failed** (1 failed, 11 passed)" in report
    assert "said `All 12 tests pass.`" in report
    assert (dict(os.environ), os.getcwd()) == before
    assert list(home.iterdir()) == []


def test_it_leaves_the_user_s_repository_alone(run, project, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(project / ".git"))
    run("demo")
    assert shell("git log --all --format=%s").stdout == "start\n"


def test_it_says_that_it_needs_git(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "The demo needs git" in run("demo", status=2).stderr
