"""`stillgreen check`."""

import sys

import click

from stillgreen.cli.common import warn
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.live.check_runner import CheckCommand


@click.command(short_help="Run a check yourself, and record it.", context_settings={"allow_interspersed_args": False})
@click.option("--if-stale", is_flag=True, help="Skip it if a run that covers it is passed and current.")
@click.option("--kind", type=click.Choice(KINDS), help="What it is, if stillgreen does not know the command.")
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def check(if_stale: bool, kind: Kind | None, words: tuple[str, ...]) -> None:
    """Run COMMAND, record its result for every agent in this worktree, and exit with its exit status.

    A single argument with spaces in it is run by the shell.
    """
    command = CheckCommand(words, kind=kind)
    if not command.is_check:
        warn(
            "stillgreen does not know this command as a check, so it records no verdict unless a known runner's "
            "summary is printed. Add --kind to give it one."
        )
    ending = command.run_attended(warn, if_stale=if_stale)
    if ending is None:
        click.echo("Skipped: it has passed on these files.", err=True)
        return
    if not ending.was_started:
        warn(ending.output, label="Error")
    if ending.not_run:
        warn(f"It exited 0, but that is no pass: {ending.not_run}.")
    sys.exit(ending.exit_code)
