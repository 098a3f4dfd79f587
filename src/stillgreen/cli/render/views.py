"""The live views as plain text, for the terminal and for Pi alike."""

from typing import Any

from msgspec.structs import asdict

from stillgreen.advisor.metrics import AdvisorStats
from stillgreen.reports.history import Entry
from stillgreen.reports.stats import Stats
from stillgreen.reports.status import Status
from stillgreen.util.format import amount, duration, listing, plural
from stillgreen.util.text import printable, strip_escapes

_SHOWN_CHECKS = 12


def status_lines(report: Status) -> list[str]:
    lines = [f"goal     {report.goal.text[:200]}"] if report.goal else []
    if report.plan:
        lines.append(
            f"plan     {sum(step.status == 'completed' for step in report.plan)} of {len(report.plan)} steps done"
        )
    for task in report.tasks:
        done = sum(step.status == "completed" for step in task.steps)
        total = sum(step.status != "skipped" for step in task.steps)
        lines.append(f"open     {task.task} ({task.owner}): {done} of {total} steps done")
    if report.session:
        lines.append(f"task     {report.task_status.replace('_', ' ')} ({report.phase})")
    if since := report.since_advance:
        spent = ([f"{amount(since.tokens)} tokens"] if since.tokens is not None else []) + [duration(since.seconds)]
        if since.compactions:
            spent.append(plural(since.compactions, "compaction"))
        since_when = f"since the last advance ({since.advance.text})" if since.advance else "with no advance yet"
        lines.append(f"spent    {', '.join(spent)} {since_when}")
    if report.reruns or report.loop_count:
        reruns = f"{plural(report.reruns, 'check')} rerun while current ({duration(report.rerun_seconds)})"
        counted = {reruns: report.reruns, plural(report.loop_count, "loop"): report.loop_count}
        lines.append(f"repeats  {', '.join(text for text, count in counted.items() if count)}")
    if report.changed_files:
        lines.append(f"changed  {listing(report.changed_files, 8)}")
    if older := report.checks[:-_SHOWN_CHECKS]:
        lines.append(f"         and {len(older)} older checks; --json has them all")
    for check in report.checks[-_SHOWN_CHECKS:]:
        place = "" if check.directory == "." else f" in {check.directory}"
        notes = "; ".join(filter(None, [("partial" if check.partial else ""), check.because]))
        kind = check.kind.replace("typecheck", "types")
        lines.append(
            f"{kind:9}{check.verdict:8}{check.freshness:9}{check.command}{place}{f'  ({notes})' if notes else ''}"
        )
    if not report.checks:
        lines.append("checks   none has been run")
    for blocker in report.blockers:
        detail = listing(list(blocker.failing), 5) or "".join(blocker.output[:1]) or blocker.category
        lines.append(f"blocked  {blocker.event}   {blocker.command}: {detail}")
    return list(map(keep_spaces, lines))


def history_lines(entries: list[Entry]) -> list[str]:
    lines = []
    for entry in entries:
        whose = f"[{entry.run}] " if entry.run else ""
        lines.append(f"{entry.event}  {entry.timestamp[11:19]}Z  {entry.type:17}{whose}{entry.summary}".rstrip())
        lines += [f"{'':18}→ {change}" for change in entry.changes]
    return list(map(keep_spaces, lines)) or ["Nothing has been recorded here yet."]


def stats_lines(stats: Stats) -> list[str]:
    tables: dict[str, dict[str, Any]] = {
        "events": stats.events,
        "check runs": stats.check_runs,
        "notices": stats.notices,
        "tokens": {} if stats.tokens.input is None else asdict(stats.tokens),
    }
    if stats.projection:
        fallbacks = {f"fell back ({why})": count for why, count in stats.projection["fallbacks"].items()}
        tables["projection"] = stats.projection["modes"] | fallbacks
    if stats.pruning:
        tables["pruning"] = stats.pruning
    lines = [f"{'sessions':12}{stats.sessions}"]
    for title, table in tables.items():
        counts = ", ".join(f"{count:,} {name}" for name, count in table.items())
        lines.append(f"{title:12}{counts or ('n/a' if title == 'tokens' else 'none')}")
    if stats.advisor_health or stats.events.get("advice"):
        lines += advisor_lines(stats.advisor)
        health = stats.advisor_health or {}
        state = f"{health['status']}, circuit {health['circuit']}" if health else "off"
        lines.append(f"{'  health':12}{state}{f' ({reason})' if (reason := health.get('reason')) else ''}")
    return lines + [f"{'last heard':12}{host} at {time}" for host, time in stats.last_heard.items()]


def advisor_lines(stats: AdvisorStats) -> list[str]:
    def known(value: float | None, form: str) -> str:
        return "n/a" if value is None else format(value, form)

    rows = {
        "advisor": plural(stats.calls, "call"),
        "  failures": ", ".join(f"{count:,} {kind}" for kind, count in stats.failures.items()) or "none",
        "  answers": f"{stats.applied:,} applied, {stats.uncertain:,} uncertain, {stats.late:,} late",
        "  latency": ", ".join(f"{name} {time:,.0f} ms" for name, time in (stats.latency_ms or {}).items()) or "n/a",
        "  tokens": f"{known(stats.input_tokens, ',')} input, {known(stats.output_tokens, ',')} output",
        "  shadow": f"{known(stats.shadow_agreement, '.0%')} agreement on the phase",
    }
    return [f"{title:12}{text}" for title, text in rows.items()]


def debug_lines(sections: dict[str, list[str]]) -> list[str]:
    lines = []
    for title, rows in sections.items():
        lines += [title.replace("_", " "), *(f"  {printable(row)[:400]}" for row in rows or ["none"])]
    return lines


def recall_lines(events: list[dict[str, Any]]) -> list[str]:
    lines = []
    for event in events:
        status = f", exit {event['exit_code']}" if "exit_code" in event else ""
        lines.append(f"{event['id']}  {event['timestamp']}  {event['type']}{status}")
        lines += [f"{change['path']} ({change.get('how', 'edited')})" for change in event.get("changes", ())]
        lines += [*event.get("paths", ()), *(f"$ {event['command']}".split("\n") if "command" in event else ())]
        for key in ("text", "output", "reason"):
            lines += event[key].split("\n") if event.get(key) else ()
        lines += [
            f"→ {run['command']}: {run['verdict']}, {run['why']}" for run in event.get("effects", ()) if "why" in run
        ]
    return list(map(keep_spaces, lines))


def keep_spaces(line: str) -> str:
    """As `printable`, but columns and indentation stay."""
    return " ".join(map(printable, strip_escapes(line).expandtabs().split(" "))).rstrip()
