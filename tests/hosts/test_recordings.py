"""Recordings of the real host programs, each driven by a scripted model."""

import pytest
from support.sessions import EXAMPLES, RECORDINGS, statuses

import stillgreen
from stillgreen.hosts.registry import HOSTS


def audited(folder, session):
    (report,) = stillgreen.audit(folder, session=session).sessions
    return report


@pytest.mark.parametrize(
    ("folder", "session", "verdicts", "claims"),
    [
        (RECORDINGS, "adfcd585", "ffpp", ["stale"]),  # Claude Code 2.0.76
        (RECORDINGS, "60fde4f5", "ffpp", ["stale"]),  # Claude Code 2.1.240
        (RECORDINGS, "f4d43d18", "fp", ["contradicted"]),  # Claude Code, with `!pytest`
        (RECORDINGS, "dd8fe", "fp", ["stale"]),  # Codex 0.50
        (RECORDINGS, "57ef", "ffppp", ["stale", "supported"]),  # Codex 0.177, direct tools, resumed
        (RECORDINGS, "3c42", "ffppp", ["stale", "supported"]),  # the same in code mode, with a Stop hook
        (RECORDINGS, "a5fc", "f", []),  # the only run is a subagent's
        (RECORDINGS, "6db067e5", "ffpp", ["stale"]),  # Pi
        (EXAMPLES / "claude-code", None, "pfpf", ["stale"]),
        (EXAMPLES / "codex", None, "fp", ["supported"]),
        (EXAMPLES / "pi", None, "p", ["supported"]),
    ],
)
def test_runs_and_claims(folder, session, verdicts, claims):
    """Each run has the verdict that it really had (`f` or `p`), and each claim the status that it deserves."""
    report = audited(folder, session)
    assert "".join(run.verdict[0] for run in report.check_runs) == verdicts
    assert statuses(report) == claims


def test_all_are_read_whole():
    result = stillgreen.audit(RECORDINGS)
    assert result.problems == []
    assert {report.host for report in result.sessions} == HOSTS.keys()
    assert sum(report.skipped_lines for report in result.sessions) == 0


@pytest.mark.parametrize("session", ["adfcd585", "f65df739"])
def test_a_file_named_alone_brings_its_subagents(session):
    in_folder = audited(RECORDINGS, session)
    assert in_folder.subagents
    assert stillgreen.audit(in_folder.path).sessions == [in_folder]


@pytest.mark.parametrize(("parent", "fork"), [("f65df739", "9525589c"), ("0021bce5", "34fdffd7")])
def test_a_fork_that_copies_history_is_counted_once(parent, fork):
    parent = audited(RECORDINGS, parent)
    fork = audited(RECORDINGS, fork)
    total = stillgreen.audit(parent.path, fork.path).totals.tokens.output
    assert max(parent.tokens.output, fork.tokens.output) < total < parent.tokens.output + fork.tokens.output


def test_a_codex_fork_does_not_inherit_its_parents_total():
    assert audited(RECORDINGS, "de6c").tokens.output == 100


def test_compaction_keeps_the_goal():
    report = audited(RECORDINGS, "57ef")
    assert report.compactions == 1
    assert report.goal.text == "test_add fails. Fix it and make sure the tests pass."
