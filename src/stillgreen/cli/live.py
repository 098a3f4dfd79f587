"""The commands that look into a worktree's journal, or amend its state."""

import re
import sys

import click

from stillgreen.cli.common import json_option, print_json, run_option
from stillgreen.cli.render import views
from stillgreen.cli.render.requests import show_requests
from stillgreen.config import Config
from stillgreen.live import manual
from stillgreen.reports.debug import decisions, unasked_requests
from stillgreen.reports.history import latest_entries, recorded_evidence, run_history
from stillgreen.reports.stats import stats_of
from stillgreen.util.locations import project_root
from stillgreen.util.text import printable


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
