"""The commands that look back over the work: `why`, `report` and `sessions`."""

import sys
import time

import click

from stillgreen.cli.common import json_option, print_json, warn
from stillgreen.util.locations import project_root

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command(short_help="Explain each failure: is it new, and what changed since it passed?")
@click.argument("wanted", default="", metavar="[KIND|TEST]")
@click.option("--diff", "with_diff", is_flag=True, help="Also print the diff since the last pass.")
@json_option
def why(wanted: str, with_diff: bool, as_json: bool) -> None:
    """Say of each failure whether it is new, pre-existing or flaky, when it last passed, and what has changed since.

    Give a KIND, such as test or lint, or part of a TEST's name, to see only those.
    """
    from stillgreen.reports import why as reports
    from stillgreen.reports.why_text import diff_lines, diff_notes, why_lines

    explained = reports.why(project_root("."), wanted, with_diff=with_diff)
    if as_json:
        print_json(explained)
        return
    warn(*explained.problems)
    click.echo("\n".join(why_lines(explained, time.time())))
    if explained.diff is None:
        return
    click.echo()
    if sys.stdout.isatty():
        for line in diff_lines(explained.diff):
            click.secho(line, fg=_DIFF_COLOURS.get(line[:1]))
    else:  # it may be on its way to `git apply`, which passes over the lines before it
        sys.stdout.write(explained.diff)
    warn(*diff_notes(explained), label="Note")


@click.command(short_help="Write what was verified on this commit, as Markdown for a pull request.")
@click.option("--base", metavar="REF", help="The branch that the work will join. Default: origin's, or main or master.")
@json_option
def report(base: str | None, as_json: bool) -> None:
    """Print Markdown that says which checks ran on the commit at HEAD, and what a reviewer should know besides."""
    from stillgreen.reports import branch
    from stillgreen.reports.branch_text import report_markdown

    verified = branch.report(project_root("."), base)
    if as_json:
        print_json(verified)
        return
    warn(*verified.problems)
    click.echo(report_markdown(verified))


@click.command(short_help="List this project's sessions: what each was asked, and how it ended.")
@click.option("--all", "everything", is_flag=True, help="Show every session, not only the latest ten.")
@json_option
def sessions(everything: bool, as_json: bool) -> None:
    """List this project's sessions, the latest on top, with what each was asked, how it ended and its alarms."""
    from stillgreen.cli.render.sessions import show_sessions
    from stillgreen.cli.render.style import console
    from stillgreen.reports import sessions as reports

    found = reports.sessions(project_root("."))
    if as_json:
        print_json(found)
        return
    warn(*found.problems)
    if found.sessions:
        show_sessions(console(), found.sessions, everything=everything)
    else:
        click.echo("No session has been seen in this project. `stillgreen init` sets an agent up.")
