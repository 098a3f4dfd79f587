"""The live views as plain text, for the terminal and for a host's own commands alike."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from stillgreen.advisor.metrics import AdvisorStats
from stillgreen.reports.history import Entry
from stillgreen.reports.stats import Stats
from stillgreen.util.format import plural
from stillgreen.util.text import keep_spaces, printable

_DEBUG_ROW_CHARS = 400
#: Where an ISO timestamp has its hours, minutes and seconds.
_TIME_OF_DAY = slice(11, 19)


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
