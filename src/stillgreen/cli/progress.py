"""`stillgreen progress` and `stillgreen lease`."""

import os
from typing import Any

import click
from msgspec import json

from stillgreen.cli.archive import archive_options, write_tables
from stillgreen.cli.common import (
    PATH,
    check_output,
    config_option,
    json_option,
    print_json,
    run_option,
    warn,
    write_output,
)
from stillgreen.cli.views import keep_spaces
from stillgreen.config import Config
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.reports import gaps
from stillgreen.reports import progress as reports
from stillgreen.reports.progress import SessionProgress
from stillgreen.sources.pool import Workers
from stillgreen.util.format import amount, duration, plural, short_id
from stillgreen.util.locations import project_root

_WIDTH, _SHOWN_GAPS, _SHOWN_STALLS = 36, 20, 5
_TITLES = {
    "plan": "By the plan",
    "observed": "By what was observed: a check turned green, fewer tests failed, or a commit",
}
_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("id", "host", "path"), str),
    **dict.fromkeys(("loops", "reruns", "schema_version"), int),
    **dict.fromkeys(("progress_source", "progress_fidelity"), str),
    "total_tokens": int,
    "wall_total_s": float,
    **dict.fromkeys(("progress_events", "content_revisions", "plan_revisions", "progress_revisions"), int),
    **{f"{share}_tokens_between_progress": int for share in ("p50", "p90", "max")},
    **dict.fromkeys(("max_wall_between_progress_s", "max_to_p50_ratio"), float),
    "tokens_after_last_progress": int,
    **dict.fromkeys(("wall_after_last_progress_s", "content_to_progress_ratio"), float),
}


@click.command(short_help="Show where the tokens went between advances.")
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--transitions", type=PATH, metavar="FILE", help="Also write one session's transitions, as JSON Lines.")
@click.option("--replan-episodes", type=PATH, metavar="FILE", help="Also write its replan episodes.")
@click.option("--require-semantic", is_flag=True, help="Refuse a session with no record of its plan.")
@click.option(
    "--source", type=click.Choice(["plan", "observed"]), help="For one session's JSON. Default: its plan, if any."
)
@run_option
@archive_options
@config_option
@json_option
def progress(paths: tuple[str, ...], run_id: str | None, source: str | None, as_json: bool, **options: Any) -> None:
    """Show how many tokens passed between advances, and since the last. It describes, and recommends no budget.

    Each PATH is a transcript, a trace, a Reasonix export or a folder. With none, this worktree is read.
    """
    if paths and run_id:
        raise click.UsageError("Name a PATH or a --run, not both.")
    workers = Workers(options["jobs"], options["scheduler"])
    sessions, problems = (
        reports.of_paths(paths, workers, Config(options["config"]))
        if paths
        else (reports.of_worktree(project_root("."), run_id), [])
    )
    is_one = len(sessions) == 1 and (
        bool(run_id) or (len(paths) == 1 and (os.path.isfile(paths[0]) or sessions[0].path == paths[0]))
    )
    for session in sessions:
        has_plan = any(trajectory.is_semantic for trajectory in session.trajectories.values())
        if not has_plan and (
            options["require_semantic"] or options["replan_episodes"] or (source == "plan" and is_one)
        ):
            raise InputError(
                f"{session.path or session.id} has no record of a plan's changes, so its progress is not semantic."
            )
    chosen = [source if source in session.trajectories else next(iter(session.trajectories)) for session in sessions]
    if options["transitions"] or options["replan_episodes"]:
        if len(sessions) != 1:
            raise click.UsageError("--transitions and --replan-episodes are for one session. Name its file.")
        _write_records(sessions[0], chosen[0], options["transitions"], options["replan_episodes"])
    rows = (_table_row(session, name) for session in sessions for name in session.trajectories)
    write_tables(_COLUMNS, rows, options["csv_file"], options["parquet"])
    warn(*problems)
    if not as_json:
        click.echo(
            "\n".join(map(keep_spaces, _session_lines(sessions[0]) if len(sessions) == 1 else _folder_lines(sessions)))
        )
    elif is_one:
        print_json(sessions[0].as_json(chosen[0]), sort=True)
    else:
        listed = [
            {"id": s.id, "host": s.host, "path": s.path} | s.as_json(name)
            for s, name in zip(sessions, chosen, strict=True)
        ]
        print_json({"sessions": listed, "sources": reports.by_source(sessions), "problems": problems}, sort=True)


def _write_records(session: SessionProgress, source: str, transitions: str | None, episodes: str | None) -> None:
    """If either file cannot be written, neither is."""
    files: dict[str, list[Any]] = {}
    if transitions:
        files[transitions] = session.trajectories[source].transitions
    if episodes:
        files[episodes] = gaps.replan_episodes(next(iter(session.trajectories.values())))
    for path in files:
        check_output(path)
    for path, rows in files.items():
        write_output(path, b"".join(json.encode(row, order="sorted") + b"\n" for row in rows))


def _table_row(session: SessionProgress, source: str) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "id": session.id,
        "host": session.host,
        "path": session.path,
        "loops": len(session.loops),
        "reruns": session.reruns,
    }
    for name, value in gaps.summarise(source, session.trajectories[source]).items():
        facts[name] = round(value, None if "tokens" in name else 3) if isinstance(value, float) else value
    return facts


def _session_lines(session: SessionProgress) -> list[str]:
    whole = next(iter(session.trajectories.values()))
    lines = [f"{session.host} {session.id}: {amount(whole.total_tokens)} tokens in {duration(whole.span)}"]
    for source, trajectory in session.trajectories.items():
        summary, (between, tail) = gaps.summarise(source, trajectory), gaps.gaps_and_tail(source, trajectory)
        title = _TITLES.get(source) or f"Source: {source}"
        lines += ["", f"{title} ({summary['progress_fidelity']}, schema {summary['schema_version']})"]
        names = [f"{move.event}  {move.text}" for move in session.advances.get(source, ())] or [
            t.kind for t in gaps.advances(source, trajectory)
        ]
        lines += _chart(
            [*zip(between, names, strict=True), (tail, "since the last advance" if between else "with no advance")]
        )
        if between:
            quantiles = ", ".join(
                f"{name} {amount(summary[f'{name}_tokens_between_progress'])}" for name in ("p50", "p90", "max")
            )
            ratio = f" ({summary['max_to_p50_ratio']:.1f}× the median)" if summary["max_to_p50_ratio"] else ""
            lines.append(
                f"  {plural(len(between), 'advance')}. Tokens between: {quantiles}{ratio}; "
                f"final stall {amount(tail[0])}"
            )
        if source != "observed":
            lines.append(
                f"  Revisions: {summary['content_revisions']} of content, {summary['plan_revisions']} of the plan"
            )
    return lines + _waste([session])


def _chart(rows: list[tuple[gaps.Gap, str]]) -> list[str]:
    """A bar for the tokens spent before each advance, or for the time if they are not known. The largest are kept."""
    sizes = [seconds if tokens is None else tokens for (tokens, seconds), _ in rows]
    shown = {*sorted(range(len(rows)), key=lambda at: -sizes[at])[:_SHOWN_GAPS], len(rows) - 1}
    lines = []
    for at in sorted(shown):
        (tokens, seconds), name = rows[at]
        bar = ("░" if at == len(rows) - 1 else "█") * round(_WIDTH * max(sizes[at], 0) / (max(sizes) or 1)) or "▏"
        lines.append(f"  {amount(tokens):>7} {duration(seconds):>8}  {bar:{_WIDTH}}  {name[:70]}")
    return lines + ([f"  and {plural(len(rows) - len(shown), 'smaller gap')}"] if len(shown) < len(rows) else [])


def _folder_lines(sessions: list[SessionProgress]) -> list[str]:
    if not sessions:
        return ["No session or run has been seen here. Name a transcript or a folder."]
    lines = [f"{'':32}{'':19}{'Tokens between advances':>27}{'Final stall':>18}"]
    lines.append(
        f"{'Source':32}{'Sessions':>9}{'Advances':>10}"
        + "".join(f"{name:>9}" for name in ("p50", "p90", "max", "p50", "max"))
    )
    for group in reports.by_source(sessions):
        figures = [group[f"{name}_tokens_between_progress"] for name in ("p50", "p90", "max")]
        figures += [group[f"{name}_tokens_after_last_progress"] for name in ("p50", "max")]
        title = f"{group['progress_source']} (schema {group['schema_version']})"
        lines.append(
            f"{title:32}{group['sessions']:9,}{group['progress_events']:10,}"
            + "".join(f"{amount(f):>9}" for f in figures)
        )
    for source in gaps.SOURCES:
        stalls = [stall for session in sessions if source in session.trajectories for stall in _stalls(session, source)]
        if stalls:
            lines += ["", f"Largest stalls ({source})"]
        lines += [line for _, line in sorted(stalls, reverse=True)[:_SHOWN_STALLS]]
    return lines + _waste(sessions)


def _stalls(session: SessionProgress, source: str) -> list[tuple[float, str]]:
    between, tail = gaps.gaps_and_tail(source, session.trajectories[source])
    moves = session.advances.get(source, ())
    ends = [f"until {move.event}, {move.text[:50]}" for move in moves] or ["until an advance"] * len(between)
    pairs = zip((*between, tail), (*ends, "to the end"), strict=True)
    return [(t, f"  {amount(t):>7} {duration(s):>8}  {_short(session):10}{end}") for (t, s), end in pairs if t]


def _short(session: SessionProgress) -> str:
    return f"{short_id(session.id) if session.host in HOSTS else session.id}  "


def _waste(sessions: list[SessionProgress]) -> list[str]:
    loops = [
        f"  {_short(s):10}{loop.event}  {loop.times} times: {loop.call[:90]}" for s in sessions for loop in s.loops
    ]
    lines = ["", "Loops: the same call, with the same result, on the same files", *loops[:20]] if loops else []
    if reruns := sum(session.reruns or 0 for session in sessions):
        took = duration(sum(session.rerun_seconds or 0 for session in sessions))
        lines += ["", f"{plural(reruns, 'check')} ran again while still current, which took {took}."]
    return lines


@click.command(short_help="Show what a write lease costs.")
@click.argument("path", type=PATH, required=False)
@json_option
def lease(path: str | None, as_json: bool) -> None:
    """Show how often writers waited for the lease, and how long it was held idle.

    PATH is a Reasonix wire log or a folder of them. With none, this worktree's own lease is read.
    """
    from stillgreen.lease import report as leases

    found, problems = leases.of_wire_logs(path) if path else (leases.of_worktree(project_root(".")), [])
    warn(*problems)
    if as_json:
        print_json(found, sort=True)
        return

    def spread(name: str, form: Any, *ranks: str) -> str:
        return ", ".join(
            f"{rank} {'n/a' if (value := found[f'{name}_{rank}']) is None else form(value)}"
            for rank in ("p50", "p90", *ranks)
        )

    share = f" ({found['contended_holds'] / found['holds']:.0%})" if found["holds"] else ""
    rows = {
        "logs" if path else "sessions": f"{found['logs']:,}, of which {found['logs_with_holds']:,} held the lease",
        "holds": f"{found['holds']:,}: {found['contended_holds']:,} contended{share}, "
        f"{found['reported_holds']:,} long enough to be reported",
        "waited": spread("waited_ms", lambda ms: duration(ms / 1000), "max"),
        "held": spread("held_ms", lambda ms: duration(ms / 1000)),
        "idle share": spread("idle_share", "{:.0%}".format),
        "endings": ", ".join(f"{count} {how.replace('_', ' ')}" for how, count in found.get("endings", {}).items()),
        "refused after": found.get("gave_up_ms") and f"{duration(found['gave_up_ms'] / 1000)} of waiting in all",
        "held now by": found.get("holder"),
    }
    click.echo("\n".join(f"{title:15}{text}" for title, text in rows.items() if text))
    if found["logs_truncated"]:
        click.echo(
            f"{plural(found['logs_truncated'], 'log')} lost frames, so the counts understate, and the rest may be off."
        )
    if not found["holds"]:
        click.echo(
            "No finished hold was found, so nothing was measured."
            + (" To use the lease, set [lease] enabled = true." if found.get("enabled") is False else "")
        )
