"""`report` as Markdown for a pull request. Observed text reaches it only inside `_code`, where nothing is markup."""

import re
from collections.abc import Iterator

from stillgreen.reports.branch import OpenAlarm, Report
from stillgreen.reports.counts import describe_counts
from stillgreen.reports.failures import FailureReport, TestChangeReport, tally
from stillgreen.reports.session import CheckReport
from stillgreen.util.format import listing, short_id
from stillgreen.util.text import printable

_SHOWN_ITEMS = 20
_SHOWN_FILES = 10
_TEXT_CHARS = 200
_SHORT_COMMIT = 10
#: Where an ISO timestamp has its date, hours and minutes.
_TO_THE_MINUTE = slice(0, 16)
_CHANGES = {
    "skipped": "failed, and was then **skipped**",
    "deleted": "failed, and was then **deleted**",
    "renamed_away": "failed, and was then **renamed** so that the runner passes over it",
    "deselected": "failed, and was then **left out** by the runner's settings",
    "renamed": "failed, and now has another name or place",
    "edited": "turned green after tests were edited",
    "snapshot": "turned green after a snapshot was edited",
    "config": "turned green after the runner's settings were edited",
}


def report_markdown(report: Report) -> str:
    """Render the report. A section with nothing to say is left out."""
    blocks = [
        f"### Checks on {report.commit[:_SHORT_COMMIT]}",
        " ".join(_summary(report)),
        "\n".join(_table(report.checks_on_commit)),
        _section("Changed, and not checked", [_code(name) for name in report.unchecked]),
        _section(tally(report.failures), [_failure(failure) for failure in report.failures]),
        _section("Changes to failing tests", [_test_change(change) for change in report.test_changes]),
        _section("Open alarms", [_alarm(alarm) for alarm in report.alarms]),
    ]
    return "\n\n".join(filter(None, blocks))


def _summary(report: Report) -> Iterator[str]:
    against = f", compared with {_code(report.base)}" if report.base else ""
    yield f"The commit is {_code(report.subject)}{against}."
    if not report.checks_on_commit:
        yield "**No check is on record for it.**"
    elif report.tested_as_committed:
        yield "It is what was tested."
    else:
        yield "**This commit is not what was tested.**"
    if report.not_added:
        yield f"On disk, but never added: {_files(report.not_added)}."
    if report.uncommitted:
        yield f"Changed on disk, but not committed: {_files(report.uncommitted)}."


def _table(checks: list[CheckReport]) -> Iterator[str]:
    if not checks:
        return
    yield "| Kind | Command | Result | When (UTC) | On this commit |"
    yield "|---|---|---|---|---|"
    for check in checks[-_SHOWN_ITEMS:]:
        cells = [check.kind, _command(check), _result(check), _time(check), _currency(check)]
        # A bar ends a cell even inside code, unless it is escaped.
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    if older := checks[:-_SHOWN_ITEMS]:
        yield f"| | and {len(older):,} older checks | | | |"


def _command(check: CheckReport) -> str:
    place = "" if check.directory == "." else f" in {_code(check.directory)}"
    return _code(check.command) + place + (" (partial)" if check.partial else "")


def _result(check: CheckReport) -> str:
    if not check.ran:
        return "not run"
    verdict = "**failed**" if check.verdict == "failed" else check.verdict
    counts = describe_counts(check.counts)
    return f"{verdict} ({counts})" if counts else verdict


def _time(check: CheckReport) -> str:
    return check.timestamp[_TO_THE_MINUTE].replace("T", " ") if check.timestamp else "n/a"


def _currency(check: CheckReport) -> str:
    if check.freshness == "current":
        return "current"
    if not check.changed:
        return f"**{check.freshness}**: {_code(check.because)}"
    cosmetic = ", in comments or layout only" if check.only_cosmetic else ""
    return f"**stale**: differs in {_files(check.changed, 3)}{cosmetic}"


def _section(title: str, items: list[str]) -> str:
    if not items:
        return ""
    shown = items[:_SHOWN_ITEMS]
    if more := items[_SHOWN_ITEMS:]:
        shown.append(f"and {len(more):,} more")
    return "\n".join([f"**{title}**", "", *(f"- {item}" for item in shown)])


def _failure(failure: FailureReport) -> str:
    origin: str = "of unknown origin" if failure.origin == "unknown" else failure.origin
    if failure.known:
        origin = "known, dismissed" if failure.dismissed else "known, failed before this work"
    message = f": {_code(failure.message)}" if failure.message else ""
    return f"{_code(failure.test)} ({origin}){message}"


def _test_change(change: TestChangeReport) -> str:
    return f"{_code(change.test)} {_CHANGES[change.change]}. See {_files(list(change.files), 3)}."


def _alarm(alarm: OpenAlarm) -> str:
    claim = alarm.claim
    return (
        f"Session {_code(f'{alarm.host} {short_id(alarm.session)}')} said {_code(claim.text)}, but {_code(claim.why)}"
    )


def _files(names: list[str], most: int = _SHOWN_FILES) -> str:
    return listing([_code(name) for name in names], most)


def _code(text: str) -> str:
    """Write text as a span of code, in which no link, mention, tag or emphasis takes effect."""
    text = printable(text)
    if len(text) > _TEXT_CHARS:
        text = text[: _TEXT_CHARS - 1] + "…"
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest + 1)
    padding = " " if longest or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
