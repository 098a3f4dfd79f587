"""The commands that show or amend a worktree's live state."""

import re
import sys
import time
from typing import NoReturn, cast

import click
from msgspec.structs import replace

from stillgreen.cli.common import json_option, print_json, run_option, warn
from stillgreen.cli.render import views
from stillgreen.cli.render.requests import show_requests
from stillgreen.config import Config
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.live import manual
from stillgreen.reports import status as status_report
from stillgreen.reports.debug import decisions, unasked_requests
from stillgreen.reports.history import latest_entries, recorded_evidence, run_history
from stillgreen.reports.stats import stats_of
from stillgreen.util.locations import project_root
from stillgreen.util.text import printable

_WATCH_SECONDS = 1.0
#: The shell's status for a command that Ctrl-C ended.
_INTERRUPTED = 130
#: The words of a line of `status` that are coloured: "blocked", or the two after the 9 columns of the kind.
_STANDING = re.compile(r"^blocked|(?<=^.{9})(?:passed|failed) +(?:current|stale|unknown)")


def _kinds(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[Kind]:
    kinds = [word for value in values for word in value.lower().replace(",", " ").split()]
    if values and not (kinds and set(kinds) <= set(KINDS)):
        raise click.BadParameter(f"Choose from {', '.join(KINDS)}.")
    return cast("list[Kind]", kinds)


@click.command(short_help="Show what is green, stale and blocked right now.")
@click.option(
    "--require",
    "required",
    multiple=True,
    callback=_kinds,
    metavar="KINDS",
    help="Exit 1 unless these, such as test,lint, are passed and current.",
)
@click.option("--commit", metavar="REV", help="With --require: the checks must have run on this commit's files.")
@click.option("--allow-known", is_flag=True, help="With --require: accept a run in which only known failures fail.")
@click.option("--line", is_flag=True, help="One line, for a status bar.")
@click.option("--watch", is_flag=True, help="Show it again whenever it changes, until Ctrl-C.")
@click.option("--session", metavar="ID", help="Whose goal and plan to show. Default: the session that acted last.")
@json_option
def status(
    required: list[Kind],
    commit: str | None,
    allow_known: bool,
    line: bool,
    watch: bool,
    session: str | None,
    as_json: bool,
) -> None:
    """Show each check of this worktree, and whether it still describes the files on disk."""
    is_qualified = commit is not None or allow_known
    if is_qualified and not required:
        raise click.UsageError("--commit and --allow-known need --require, as in --require test --commit HEAD.")
    root = project_root(".")
    try:
        if watch:
            _watch_status(root, session, line, as_json)
        report = _status_for_bar(root) if line and not (session or required) else status_report.status(root, session)
        if is_qualified:
            unmet = status_report.unmet_requirements(root, commit=commit, allow_known=allow_known)
            report = replace(report, unmet=unmet)
        _show_status(report, line, as_json)
    except KeyboardInterrupt:
        sys.exit(0 if watch else _INTERRUPTED)
    if reasons := [f"{kind}: {report.unmet[kind]}" for kind in required if report.unmet[kind]]:
        warn(*reasons, label="Not met")
        sys.exit(1)


def _status_for_bar(root: str) -> status_report.Status:
    from stillgreen.cli.status_line import status_from, viewpoint_on_input

    viewpoint = viewpoint_on_input()
    return status_from(viewpoint) if viewpoint else status_report.status(root)


def _watch_status(root: str, session: str | None, line: bool, as_json: bool) -> NoReturn:
    redraws = sys.stdout.isatty() and not (line or as_json)
    shown = None
    while True:
        report = status_report.status(root, session)
        if report != shown:
            if redraws:
                click.clear()
            _show_status(report, line, as_json)
            shown = report
        time.sleep(_WATCH_SECONDS)


def _show_status(report: status_report.Status, line: bool, as_json: bool) -> None:
    if as_json:
        print_json(report)
    elif line:
        click.echo(status_report.one_line(report))
    else:
        warn(*report.problems)
        for text in views.status_lines(report):
            click.echo(_STANDING.sub(_coloured, text))
        if not (report.session or report.checks):
            click.echo("No agent has been seen here yet. `stillgreen init` sets one up, and `doctor` checks that.")


def _coloured(found: re.Match[str]) -> str:
    """Green is for passed and current alone."""
    match found[0].split():
        case ["passed", "current"]:
            colour = "green"
        case ["passed", _]:
            colour = "yellow"
        case _:
            colour = "red"
    return click.style(found[0], fg=colour)


def _show(value: object, lines: list[str], as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        click.echo("\n".join(lines))


@click.command(short_help="List the latest events, and what each changed.")
@click.argument("count", type=int, default=10)
@run_option
@json_option
def history(count: int, run_id: str | None, as_json: bool) -> None:
    """List the last COUNT events (10, and at most 1000), and what each changed."""
    root = project_root(".")
    entries = run_history(root, run_id, count) if run_id else latest_entries(root, count)
    _show({"events": entries}, views.history_lines(entries), as_json)


@click.command()
@json_option
def stats(as_json: bool) -> None:
    """Count the events, runs, notices and tokens on record."""
    counted = stats_of(project_root("."))
    _show(counted, views.stats_lines(counted), as_json)


@click.command()
@click.option("--dry-run", is_flag=True, help="Print what an advisor would be sent, and send nothing.")
@json_option
def debug(dry_run: bool, as_json: bool) -> None:
    """Show the latest decisions, each with its reason."""
    if dry_run:
        root = project_root(".")
        show_requests(unasked_requests(root), Config().settings(root).jev, as_json)
        return
    sections = decisions(project_root("."))
    _show(sections, views.debug_lines(sections), as_json)


@click.command()
@click.argument("event")
@json_option
def recall(event: str, as_json: bool) -> None:
    """Print the evidence stored under an id such as E0042."""
    events = recorded_evidence(project_root("."), event)
    _show({"events": events}, views.recall_lines(events), as_json)


@click.command(short_help="Close a blocker or drop a runner, with a reason.")
@click.argument("event", required=False, metavar="[EVENT|RUNNER]")
@click.option("--reason", required=True, help="Why it does not matter. It is recorded.")
@json_option
def dismiss(event: str | None, reason: str, as_json: bool) -> None:
    """Close the blocker that `status` shows under EVENT, or the only one. Its check stays failed.

    With a RUNNER, such as `tsc`, stop asking for that one to be green until it is run again.
    """
    if not reason.strip():
        raise click.BadParameter("Say why.", param_hint="--reason")
    if event and not re.fullmatch(r"[Ee]\d+", event):
        check = manual.drop_runner(project_root("."), event, reason)
        _show({"dismissed": check.event, "runner": event}, [f"Dropped `{printable(event)}`."], as_json)
        return
    blocker = manual.dismiss(project_root("."), event and event.upper(), reason)
    _show({"dismissed": blocker.event}, [f"Dismissed `{printable(blocker.run.command)}`."], as_json)


@click.command(short_help="Forget this worktree's checks and blockers.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def reset(yes: bool, as_json: bool) -> None:
    """Forget this worktree's checks and blockers, and the latest session's goal. The history is kept."""
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("A reset forgets open blockers, so it must be confirmed at a terminal, or with --yes.")
    if not yes:
        click.confirm("Forget this worktree's checks and blockers?", abort=True)
    manual.reset(project_root("."))
    _show({"reset": True}, ["Reset."], as_json)
