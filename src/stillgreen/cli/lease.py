"""`stillgreen lease`."""

from collections.abc import Callable, Iterator
from typing import Any

import click

from stillgreen.cli.common import PATH, json_option, print_json, warn
from stillgreen.util.format import duration, plural
from stillgreen.util.locations import project_root


@click.command(short_help="Show what a write lease costs.")
@click.argument("path", type=PATH, required=False)
@json_option
def lease(path: str | None, as_json: bool) -> None:
    """Show how often writers waited for the lease, and how long it was held idle.

    PATH is a Reasonix wire log or a folder of them. With none, this worktree's own lease is read.
    """
    from stillgreen.lease import report as reports  # it loads the tracker, which the help does not need

    if path:
        report, problems = reports.of_wire_logs(path)
        warn(*problems)
    else:
        report = reports.of_worktree(project_root("."))
    if as_json:
        print_json(report, sort=True)
        return
    for title, text in _rows(report, "logs" if path else "sessions"):
        click.echo(f"{title:15}{text}")
    for remark in _remarks(report):
        click.echo(remark)


def _rows(report: dict[str, Any], unit: str) -> Iterator[tuple[str, str]]:
    yield unit, f"{report['logs']:,}, of which {report['logs_with_holds']:,} held the lease"
    holds = report["holds"]
    contended = f"{report['contended_holds']:,} contended"
    if holds:
        contended += f" ({report['contended_holds'] / holds:.0%})"
    yield "holds", f"{holds:,}: {contended}, {report['reported_holds']:,} long enough to be reported"
    yield "waited", _spread(report, "waited_ms", _milliseconds, ("p50", "p90", "max"))
    yield "held", _spread(report, "held_ms", _milliseconds, ("p50", "p90"))
    yield "idle share", _spread(report, "idle_share", "{:.0%}".format, ("p50", "p90"))
    if endings := report.get("endings"):
        yield "endings", ", ".join(f"{count} {how.replace('_', ' ')}" for how, count in endings.items())
    if gave_up_ms := report.get("gave_up_ms"):
        yield "refused after", f"{_milliseconds(gave_up_ms)} of waiting in all"
    if holder := report.get("holder"):
        yield "held now by", holder


def _spread(report: dict[str, Any], name: str, show: Callable[[float], str], ranks: tuple[str, ...]) -> str:
    parts = []
    for rank in ranks:
        value = report[f"{name}_{rank}"]
        shown = "n/a" if value is None else show(value)
        parts.append(f"{rank} {shown}")
    return ", ".join(parts)


def _milliseconds(count: float) -> str:
    return duration(count / 1000)


def _remarks(report: dict[str, Any]) -> Iterator[str]:
    if truncated := report["logs_truncated"]:
        yield f"{plural(truncated, 'log')} lost frames, so the counts understate, and the rest may be off."
    if not report["holds"]:
        remark = "No finished hold was found, so nothing was measured."
        if report.get("enabled") is False:
            remark += " To use the lease, set [lease] enabled = true."
        yield remark
