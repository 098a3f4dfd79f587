"""`status` as plain text, for the terminal and for a host's own commands alike.

Each line begins with a label. Every list is cut short, more and more, until the whole fits one screen.
"""

from collections.abc import Iterator
from typing import TypeVar

from stillgreen.cli.render.wording import check_notes, short_kind
from stillgreen.core.checks.coverage import describe_unreached
from stillgreen.core.progress import SinceAdvance
from stillgreen.reports.counts import describe_counts
from stillgreen.reports.failures import FailureReport, TestChangeReport, tally
from stillgreen.reports.session import BlockerReport, CheckReport
from stillgreen.reports.status import Status
from stillgreen.util.format import amount, duration, listing, plural
from stillgreen.util.text import keep_spaces, printable
from stillgreen.util.times import seconds_of

_Row = TypeVar("_Row")

#: A screen has 24 lines, and the prompt takes one.
SCREEN_LINES = 23
LABEL_CHARS = 9
#: How many rows each list may have. These are tried in turn.
_ALLOWANCES = (8, 5, 3, 2, 1)
_SHOWN_NAMES = 5
_QUOTED_CHARS = 80
_GOAL_CHARS = 200


def status_lines(report: Status, now: float, *, everything: bool = False) -> list[str]:
    """Render what to do next, the checks, what is wrong, and the work in hand. `everything` cuts no list short."""
    for most in (None,) if everything else _ALLOWANCES:
        groups = [
            [_labelled("next", report.next_step)],
            list(_checks(report, now, most)),
            list(_troubles(report, most)),
            list(_work(report, most)),
        ]
        lines = [line for group in groups if group for line in ("", *group)][1:]
        if len(lines) <= SCREEN_LINES:
            break
    return list(map(keep_spaces, lines))


def _labelled(label: str, text: str) -> str:
    return f"{label:{LABEL_CHARS - 1}} {text}"


def _latest(rows: list[_Row], most: int | None) -> list[_Row]:
    return rows if most is None else rows[-most:]


def _folded(lines: list[str], most: int | None) -> list[str]:
    """Keep the latest lines, and say on the last how many are left out."""
    shown = _latest(lines, most)
    if left_out := len(lines) - len(shown):
        shown[-1] += f"  (and {left_out:,} more)"
    return shown


def _checks(report: Status, now: float, most: int | None) -> Iterator[str]:
    shown = report.checks if most is None else _most_telling(report.checks, most)
    for check in shown:
        yield _check_line(check, now)
    if left_out := len(report.checks) - len(shown):
        yield _labelled("", f"and {plural(left_out, 'earlier check')}; --all shows them")
    if not report.checks:
        yield _labelled("checks", "none has been run")
    missing = [describe_unreached(folders, kind) for kind, folders in report.unchecked_packages.items()]
    yield from _folded([_labelled("missing", text) for text in missing], most)


def _most_telling(checks: list[CheckReport], most: int) -> list[CheckReport]:
    """Choose each kind's latest whole run, and then the latest of the others that no later run has superseded."""
    live = [check for check in checks if not check.superseded]
    whole_runs_last = sorted(live, key=lambda check: not check.partial)
    chosen = list({check.kind: check for check in whole_runs_last}.values())
    for check in reversed(live):
        if len(chosen) < most and check not in chosen:
            chosen.append(check)
    return [check for check in live if check in chosen]


def _check_line(check: CheckReport, now: float) -> str:
    """Render a line such as `test     passed  current  pytest -q`. `cli.status` colours it by these columns."""
    line = _labelled(short_kind(check.kind), f"{check.verdict:8}{check.freshness:9}{check.command}")
    if check.directory != ".":
        line += f" in {check.directory}"
    if notes := check_notes(check):
        line += f"  ({'; '.join(notes)})"
    ended = seconds_of(check.timestamp or "")
    age = "" if ended is None else f"{duration(max(0, now - ended))} ago"
    if facts := " · ".join(filter(None, [describe_counts(check.counts), age])):
        line += f"  {facts}"
    return line


def _troubles(report: Status, most: int | None) -> Iterator[str]:
    yield from _folded(list(map(_blocker_line, report.blockers)), most)
    if report.failures:
        yield _labelled("failures", tally(report.failures))
    # A blocker's line has the names already, so a failure earns one only with a message.
    told = [failure for failure in report.failures if failure.message and not failure.known]
    yield from _folded(list(map(_failure_line, told)), most)
    alarms = [f"{claim.event}   “{printable(claim.text)[:_QUOTED_CHARS]}”: {claim.why}" for claim in report.alarms]
    yield from _folded([_labelled("alarm", text) for text in alarms], most)
    yield from _folded([_labelled("note", text) for text in _notes(report)], most)


def _blocker_line(blocker: BlockerReport) -> str:
    first_output = blocker.output[0] if blocker.output else ""
    detail = listing(list(blocker.failing), _SHOWN_NAMES) or first_output or blocker.category
    return _labelled("blocked", f"{blocker.event}   {blocker.command}: {detail}")


def _failure_line(failure: FailureReport) -> str:
    label = failure.origin if failure.origin in ("new", "flaky") else "failing"
    return _labelled(label, f"{failure.test}: {failure.message}")


def _notes(report: Status) -> list[str]:
    notes = list(_test_changes(report.test_changes))
    notes += [f"`{tried.command}` failed, and was left as an experiment" for tried in report.experiments]
    notes += [note.text for note in report.notes]
    latest_claims = [claim for claim in report.claims if claim.event == report.claims[-1].event]
    notes += [note for claim in latest_claims for note in claim.notes]
    if report.reruns:
        spent = duration(report.rerun_seconds)
        notes.append(f"{plural(report.reruns, 'check')} ran again with no file changed ({spent})")
    if report.loop_count:
        notes.append(f"{plural(report.loop_count, 'loop')}: one call kept giving the same result")
    return list(dict.fromkeys(notes))


def _test_changes(changes: list[TestChangeReport]) -> Iterator[str]:
    """Tell once of the tests that turned green in one run by the same files. Vanished tests come last, one by one."""
    alike: dict[tuple[str, tuple[str, ...]], list[TestChangeReport]] = {}
    for change in changes:
        if not change.vanished:
            alike.setdefault((change.event, change.files), []).append(change)
    for first, *others in alike.values():
        yield f"{first.text} (so too for {plural(len(others), 'other test')})" if others else first.text
    yield from (change.text for change in changes if change.vanished)


def _work(report: Status, most: int | None) -> Iterator[str]:
    if report.goal:
        yield _labelled("goal", report.goal.text[:_GOAL_CHARS])
    if report.plan:
        done = sum(step.status == "completed" for step in report.plan)
        yield _labelled("plan", f"{done} of {len(report.plan)} steps done")
    tasks = []
    for task in report.tasks:
        done = sum(step.status == "completed" for step in task.steps)
        total = sum(step.status != "skipped" for step in task.steps)
        tasks.append(_labelled("open", f"{task.task} ({task.owner}): {done} of {total} steps done"))
    yield from _folded(tasks, most)
    if report.session:
        yield _labelled("task", f"{report.task_status.replace('_', ' ')}: {report.status_reason}")
    if report.changed_files:
        names = len(report.changed_files) if most is None else _SHOWN_NAMES
        yield _labelled("changed", listing(report.changed_files, names))
    if report.since_advance and report.task_status != "completed":
        yield _labelled("spent", _describe_spend(report.since_advance))


def _describe_spend(since: SinceAdvance) -> str:
    spent = [duration(since.seconds)]
    if since.tokens is not None:
        spent.append(f"{amount(since.tokens)} tokens")
    if since.compactions:
        spent.append(plural(since.compactions, "compaction"))
    since_when = f"the latest progress ({since.advance.text})" if since.advance else "the session began"
    return f"{', '.join(spent)} since {since_when}"
