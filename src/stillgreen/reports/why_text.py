"""`why` as plain text, for the terminal, a host's own commands and MCP alike."""

from collections.abc import Iterator
from itertools import groupby

from stillgreen.core.session_keys import split_session_key
from stillgreen.reports.failures import AuthorReport, FailureReport, RunCitation, tally
from stillgreen.reports.why import Why
from stillgreen.util.format import duration, listing, short_id
from stillgreen.util.text import keep_spaces, without_controls
from stillgreen.util.times import seconds_of

_SHOWN_FILES = 10
_SHOWN_TESTS = 20
_MAX_DIFF_CHARS = 20_000


def why_text(report: Why, now: float) -> str:
    """Render the failures and their diff as one text, of a size that suits a model's context."""
    lines = why_lines(report, now)
    if report.diff is None:
        return "\n".join(lines)
    lines += ["", *diff_lines(report.diff[:_MAX_DIFF_CHARS]), *diff_notes(report)]
    if len(report.diff) > _MAX_DIFF_CHARS:
        lines.append("The diff is cut short here. `stillgreen why --diff` prints all of it.")
    return "\n".join(lines)


def diff_lines(diff: str) -> list[str]:
    """Split a diff into lines that are safe to show."""
    return [without_controls(line) for line in diff.removesuffix("\n").split("\n")] if diff else []


def why_lines(report: Why, now: float) -> list[str]:
    """Render the failures. Tests that have one story are listed together, and it is told once."""
    none_found = f"No failure matches {report.wanted!r}." if report.wanted else "Nothing is failing."
    lines = [tally(report.failures) if report.failures else none_found]
    stories = {failure.test: list(_story(failure, report.session, now)) for failure in report.failures}
    in_order = sorted(report.failures, key=lambda failure: (failure.known, stories[failure.test]))
    for story, together in groupby(in_order, key=lambda failure: stories[failure.test]):
        failures = list(together)
        lines.append("")
        for failure in failures[:_SHOWN_TESTS]:
            lines.append(failure.test)
            lines += [f"    {failure.message}"] if failure.message else []
        if more := failures[_SHOWN_TESTS:]:
            lines.append(f"and {len(more):,} more")
        lines += [f"  {line}" for line in story]
    if report.vanished:
        lines += ["", *(f"{change.text} ({change.event})." for change in report.vanished)]
    return list(map(keep_spaces, lines))


def diff_notes(report: Why) -> list[str]:
    """Say what a diff that was asked for does not show."""
    if report.not_in_diff:
        return [f"The diff leaves out {listing(report.not_in_diff, _SHOWN_FILES)}, whose content was not kept."]
    return [] if report.diff else ["There is no diff, since no failure has a change since a pass on record."]


def _story(failure: FailureReport, session: str | None, now: float) -> Iterator[str]:
    yield _origin(failure, now)
    for change in failure.changes[:_SHOWN_FILES]:
        authors = ", ".join(dict.fromkeys(_author(author, session) for author in change.by))
        yield f"  {change.path}  {change.how} {authors}"
    if more := failure.changes[_SHOWN_FILES:]:
        yield f"  and {len(more):,} more files"
    for command in failure.commands:
        yield f"  `{command}` ran, and may have changed more"


def _origin(failure: FailureReport, now: float) -> str:
    evidence = _cited(failure.evidence, now)
    last_pass = _cited(failure.last_passed, now)
    dismissed = "Dismissed. " if failure.dismissed else ""
    since = " Since then:" if failure.changes or failure.commands else ""
    if failure.origin == "flaky":
        return f"{dismissed}Flaky: failed, and passed on the same files in {last_pass}."
    if failure.origin == "pre-existing":
        where = f", in {evidence}" if evidence else ""
        earlier = f" Last passed in {last_pass}.{since}" if last_pass else ""
        return f"{dismissed}Pre-existing: failed without this session's edits{where}.{earlier}"
    origin = "New" if failure.origin == "new" else "Origin unknown"
    if not last_pass:
        return f"{dismissed}{origin}: no pass of it is on record."
    if failure.new_test:
        return f"{dismissed}{origin}: was not among the tests of {last_pass}.{since}"
    return f"{dismissed}{origin}: last passed in {last_pass}.{since}"


def _cited(run: RunCitation | None, now: float) -> str:
    if run is None:
        return ""
    moment = seconds_of(run.timestamp)
    age = "" if moment is None else f"{duration(max(0, now - moment))} ago, "
    return f"`{run.command}` ({age}{run.event})"


def _author(author: AuthorReport, session: str | None) -> str:
    if author.means == "outside":
        return "outside any agent's call"
    who = "this session"
    if author.session not in (None, session):
        host, session_id = split_session_key(author.session or "")
        who = f"{host} session {short_id(session_id)}"
    elif author.session is None:
        who = "git" if author.means == "git" else "a command"
    return f"by {who}, with `{author.command}`" if author.command else f"by {who}"
