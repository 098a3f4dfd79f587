"""`stillgreen progress`."""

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
from stillgreen.cli.render.progress import progress_lines
from stillgreen.config import Config
from stillgreen.reports import gaps
from stillgreen.reports import progress as reports
from stillgreen.reports.advances import SessionProgress
from stillgreen.sources.pool import Workers
from stillgreen.util.locations import project_root
from stillgreen.util.text import keep_spaces

_COLUMNS: dict[str, type] = {
    "id": str,
    "host": str,
    "path": str,
    "loops": int,
    "reruns": int,
    "schema_version": int,
    "progress_source": str,
    "progress_fidelity": str,
    "total_tokens": int,
    "wall_total_s": float,
    "progress_events": int,
    "content_revisions": int,
    "plan_revisions": int,
    "progress_revisions": int,
    "p50_tokens_between_progress": int,
    "p90_tokens_between_progress": int,
    "max_tokens_between_progress": int,
    "max_wall_between_progress_s": float,
    "max_to_p50_ratio": float,
    "tokens_after_last_progress": int,
    "wall_after_last_progress_s": float,
    "content_to_progress_ratio": float,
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
def progress(
    paths: tuple[str, ...],
    transitions: str | None,
    replan_episodes: str | None,
    require_semantic: bool,
    source: str | None,
    run_id: str | None,
    jobs: int | None,
    scheduler: str | None,
    csv_file: str | None,
    parquet: str | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Show how many tokens passed between advances, and since the last. It describes, and recommends no budget.

    Each PATH is a transcript, a trace, a Reasonix export or a folder. With none, this worktree is read.
    """
    if paths and run_id:
        raise click.UsageError("Name a PATH or a --run, not both.")
    problems: list[str] = []
    if paths:
        sessions, problems = reports.of_paths(paths, Workers(jobs, scheduler), Config(config))
    elif run_id:
        sessions = reports.of_run(project_root("."), run_id)
    else:
        sessions = reports.of_worktree(project_root("."))

    is_one = len(sessions) == 1 and (bool(run_id) or _names_just(paths, sessions[0]))
    if require_semantic or replan_episodes or (is_one and source == gaps.PLAN):
        reports.require_plans(sessions)
    if transitions or replan_episodes:
        if len(sessions) != 1:
            raise click.UsageError("--transitions and --replan-episodes are for one session. Name its file.")
        _write_records(sessions[0], source, transitions, replan_episodes)
    rows = (_table_row(session, name) for session in sessions for name in session.trajectories)
    write_tables(_COLUMNS, rows, csv_file, parquet)
    warn(*problems)
    if not as_json:
        click.echo("\n".join(map(keep_spaces, progress_lines(sessions))))
    elif is_one:
        print_json(reports.session_json(sessions[0], source), sort=True)
    else:
        print_json(reports.sessions_json(sessions, source, problems), sort=True)


def _names_just(paths: tuple[str, ...], session: SessionProgress) -> bool:
    """A folder's JSON has the same shape however many sessions it holds, so one that has just one does not count."""
    return len(paths) == 1 and (os.path.isfile(paths[0]) or session.path == paths[0])


def _write_records(session: SessionProgress, source: str | None, transitions: str | None, episodes: str | None) -> None:
    """If either file cannot be written, neither is."""
    files: dict[str, list[Any]] = {}
    if transitions:
        files[transitions] = session.trajectories[session.source_for(source)].transitions
    if episodes:
        files[episodes] = gaps.replan_episodes(session.trajectories[session.best_source])
    for path in files:
        check_output(path)
    for path, rows in files.items():
        write_output(path, b"".join(json.encode(row, order="sorted") + b"\n" for row in rows))


def _table_row(session: SessionProgress, source: str) -> dict[str, Any]:
    row = reports.identity_of(session) | {"loops": len(session.loops), "reruns": session.reruns}
    for name, value in gaps.summarise(source, session.trajectories[source]).items():
        if isinstance(value, float):
            value = round(value) if _COLUMNS[name] is int else round(value, 3)
        row[name] = value
    return row
