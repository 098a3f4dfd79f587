"""The live views as plain text, for the terminal and for a host's own commands alike."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from stillgreen.advisor.metrics import AdvisorStats
from stillgreen.cli.render.wording import check_notes, short_kind
from stillgreen.core.checks.coverage import describe_unreached
from stillgreen.core.progress import SinceAdvance
from stillgreen.reports.failures import tally
from stillgreen.reports.history import Entry
from stillgreen.reports.session import BlockerReport, CheckReport
from stillgreen.reports.stats import Stats
from stillgreen.reports.status import Status
from stillgreen.util.format import amount, duration, listing, plural
from stillgreen.util.text import keep_spaces, printable

_SHOWN_CHECKS = 12
_SHOWN_FILES = 8
_SHOWN_FAILURES = 5
_GOAL_CHARS = 200
_DEBUG_ROW_CHARS = 400
#: Where an ISO timestamp has its hours, minutes and seconds.
_TIME_OF_DAY = slice(11, 19)


def status_lines(report: Status) -> list[str]:
    """Render `status`: the work in hand, what it has cost, the checks and the blockers."""
    lines = [*_work_lines(report), *_cost_lines(report)]
    if report.changed_files:
        lines.append(f"changed  {listing(report.changed_files, _SHOWN_FILES)}")
    if older := report.checks[:-_SHOWN_CHECKS]:
        lines.append(f"         and {len(older)} older checks; --json has them all")
    lines += map(_check_line, report.checks[-_SHOWN_CHECKS:])
    if not report.checks:
        lines.append("checks   none has been run")
    lines += [f"missing  {describe_unreached(folders, kind)}" for kind, folders in report.unchecked_packages.items()]
    lines += map(_blocker_line, report.blockers)
    if report.failures:
        lines.append(f"failures {tally(report.failures)}; `stillgreen why` explains")
    lines += [f"note     {change.text}" for change in report.test_changes[-_SHOWN_FAILURES:]]
    return list(map(keep_spaces, lines))


def _work_lines(report: Status) -> Iterator[str]:
    if report.goal:
        yield f"goal     {report.goal.text[:_GOAL_CHARS]}"
    if report.plan:
        done = sum(step.status == "completed" for step in report.plan)
        yield f"plan     {done} of {len(report.plan)} steps done"
    for task in report.tasks:
        done = sum(step.status == "completed" for step in task.steps)
        total = sum(step.status != "skipped" for step in task.steps)
        yield f"open     {task.task} ({task.owner}): {done} of {total} steps done"
    if report.session:
        yield f"task     {report.task_status.replace('_', ' ')} ({report.phase})"


def _cost_lines(report: Status) -> Iterator[str]:
    if report.since_advance:
        yield f"spent    {_describe_spend(report.since_advance)}"
    repeats = []
    if report.reruns:
        repeats.append(f"{plural(report.reruns, 'check')} rerun while current ({duration(report.rerun_seconds)})")
    if report.loop_count:
        repeats.append(plural(report.loop_count, "loop"))
    if repeats:
        yield f"repeats  {', '.join(repeats)}"


def _describe_spend(since: SinceAdvance) -> str:
    spent = []
    if since.tokens is not None:
        spent.append(f"{amount(since.tokens)} tokens")
    spent.append(duration(since.seconds))
    if since.compactions:
        spent.append(plural(since.compactions, "compaction"))
    since_when = f"since the last advance ({since.advance.text})" if since.advance else "with no advance yet"
    return f"{', '.join(spent)} {since_when}"


def _check_line(check: CheckReport) -> str:
    """Render a line such as `test     passed  current  pytest -q`. `cli.live` colours it by these columns."""
    line = f"{short_kind(check.kind):9}{check.verdict:8}{check.freshness:9}{check.command}"
    if check.directory != ".":
        line += f" in {check.directory}"
    if notes := check_notes(check):
        line += f"  ({'; '.join(notes)})"
    return line


def _blocker_line(blocker: BlockerReport) -> str:
    first_output = blocker.output[0] if blocker.output else ""
    detail = listing(list(blocker.failing), _SHOWN_FAILURES) or first_output or blocker.category
    return f"blocked  {blocker.event}   {blocker.command}: {detail}"


def history_lines(entries: list[Entry]) -> list[str]:
    """Render `history`: a line for each event, and under it what the event changed."""
    lines = []
    for entry in entries:
        whose = f"[{entry.run}] " if entry.run else ""
        lines.append(f"{entry.event}  {entry.timestamp[_TIME_OF_DAY]}Z  {entry.type:17}{whose}{entry.summary}")
        lines += [f"{'':18}→ {change}" for change in entry.changes]
    return list(map(keep_spaces, lines)) or ["Nothing has been recorded here yet."]


def stats_lines(stats: Stats) -> list[str]:
    """Render `stats`."""
    rows = {
        "sessions": str(stats.sessions),
        "events": _counts(stats.events),
        "check runs": _counts(stats.check_runs),
        "notices": _counts(stats.notices),
        "tokens": "n/a" if stats.tokens.input is None else _counts(asdict(stats.tokens)),
    }
    if stats.projection:
        fallbacks = {f"fell back ({why})": count for why, count in stats.projection["fallbacks"].items()}
        rows["projection"] = _counts(stats.projection["modes"] | fallbacks)
    if stats.pruning:
        rows["pruning"] = _counts(stats.pruning)
    lines = [_titled(title, text) for title, text in rows.items()]
    if stats.advisor_health or stats.events.get("advice"):
        lines += advisor_lines(stats.advisor)
        lines.append(_titled("  health", _describe_health(stats.advisor_health)))
    lines += [_titled("last heard", f"{host} at {time}") for host, time in stats.last_heard.items()]
    return lines


def advisor_lines(stats: AdvisorStats) -> list[str]:
    """Render the advisor's part of `stats` and of `replay`."""
    latencies = [f"{name} {time:,.0f} ms" for name, time in (stats.latency_ms or {}).items()]
    rows = {
        "advisor": plural(stats.calls, "call"),
        "  failures": _counts(stats.failures),
        "  answers": f"{stats.applied:,} applied, {stats.uncertain:,} uncertain, {stats.late:,} late",
        "  latency": ", ".join(latencies) or "n/a",
        "  tokens": f"{_if_known(stats.input_tokens, ',')} input, {_if_known(stats.output_tokens, ',')} output",
        "  shadow": f"{_if_known(stats.shadow_agreement, '.0%')} agreement on the phase",
    }
    return [_titled(title, text) for title, text in rows.items()]


def _titled(title: str, text: str) -> str:
    return f"{title:12}{text}"


def _counts(table: Mapping[str, Any]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in table.items()) or "none"


def _if_known(value: float | None, form: str) -> str:
    return "n/a" if value is None else format(value, form)


def _describe_health(health: Mapping[str, str | None] | None) -> str:
    if not health:
        return "off"
    reason = f" ({health['reason']})" if health.get("reason") else ""
    return f"{health['status']}, circuit {health['circuit']}{reason}"


def debug_lines(sections: dict[str, list[str]]) -> list[str]:
    """Render `debug`: each section's rows under its title."""
    lines = []
    for title, rows in sections.items():
        lines.append(title.replace("_", " "))
        lines += [f"  {printable(row)[:_DEBUG_ROW_CHARS]}" for row in rows or ["none"]]
    return lines


def recall_lines(events: list[dict[str, Any]]) -> list[str]:
    """Render `recall`, from events in their stored form."""
    return [keep_spaces(line) for event in events for line in _recalled(event)]


def _recalled(event: dict[str, Any]) -> Iterator[str]:
    status = f", exit {event['exit_code']}" if "exit_code" in event else ""
    yield f"{event['id']}  {event['timestamp']}  {event['type']}{status}"
    for change in event.get("changes", ()):
        yield f"{change['path']} ({change.get('how', 'edited')})"
    yield from event.get("paths", ())
    if "command" in event:
        yield from f"$ {event['command']}".split("\n")
    for key in ("text", "output", "reason"):
        if event.get(key):
            yield from event[key].split("\n")
    for effect in event.get("effects", ()):
        if "why" in effect:  # which only the run of a check has
            yield f"→ {effect['command']}: {effect['verdict']}, {effect['why']}"
