"""The `status` command."""

import re
import shutil
import sys
import time
from typing import Literal, NoReturn, cast

import click

from stillgreen.cli.common import json_option, print_json, warn
from stillgreen.cli.render.status import status_lines
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.reports import status as status_report
from stillgreen.util.locations import project_root

_Form = Literal["screen", "all", "line", "json"]

_WATCH_SECONDS = 1.0
_PIPED_CHARS = 300
#: The shell's status for a command that Ctrl-C ended.
_INTERRUPTED = 130
#: The words of a line of `status` that are coloured: "blocked", "alarm", or the two after the 9 columns of the kind.
_STANDING = re.compile(r"^blocked|^alarm|(?<=^.{9})(?:passed|failed) +(?:current|stale|unknown)")


def _kinds(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[Kind]:
    kinds = [word for value in values for word in value.lower().replace(",", " ").split()]
    if values and not (kinds and set(kinds) <= set(KINDS)):
        raise click.BadParameter(f"Choose from {', '.join(KINDS)}.")
    return cast("list[Kind]", kinds)


@click.command(short_help="Show what to do next, and what is green, stale or blocked.")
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
@click.option("--all", "everything", is_flag=True, help="Show every row in full, and not only what fits one screen.")
@click.option("--line", is_flag=True, help="One line, for a status bar.")
@click.option("--watch", is_flag=True, help="Show it again whenever it changes, until Ctrl-C.")
@click.option("--session", metavar="ID", help="Whose goal and plan to show. Default: the session that acted last.")
@json_option
def status(
    required: list[Kind],
    commit: str | None,
    allow_known: bool,
    everything: bool,
    line: bool,
    watch: bool,
    session: str | None,
    as_json: bool,
) -> None:
    """Show each check of this worktree, and whether it still describes the files on disk."""
    is_qualified = commit is not None or allow_known
    if is_qualified and not required:
        raise click.UsageError("--commit and --allow-known need --require, as in --require test --commit HEAD.")
    if is_qualified and watch:
        raise click.UsageError("--watch never exits, so it takes no --commit or --allow-known.")
    root = project_root(".")
    form = _form(as_json=as_json, line=line, everything=everything)
    try:
        if watch:
            _watch_status(root, session, form)
        if is_qualified:
            report = status_report.qualified_status(root, session, commit=commit, allow_known=allow_known)
        elif line and not (session or required):
            report = _status_for_bar(root)
        else:
            report = status_report.status(root, session)
        _show_status(report, form)
    except KeyboardInterrupt:
        sys.exit(0 if watch else _INTERRUPTED)
    if reasons := [f"{kind}: {report.unmet[kind]}" for kind in required if report.unmet[kind]]:
        warn(*reasons, label="Not met")
        sys.exit(1)


def _status_for_bar(root: str) -> status_report.Status:
    from stillgreen.cli.status_line import status_from, viewpoint_on_input

    viewpoint = viewpoint_on_input()
    return status_from(viewpoint) if viewpoint else status_report.status(root)


def _form(*, as_json: bool, line: bool, everything: bool) -> _Form:
    if as_json:
        return "json"
    if line:
        return "line"
    return "all" if everything else "screen"


def _watch_status(root: str, session: str | None, form: _Form) -> NoReturn:
    redraws = sys.stdout.isatty() and form in ("screen", "all")
    shown = None
    while True:
        report = status_report.status(root, session)
        if report != shown or redraws:  # the ages move on
            if redraws:
                click.clear()
            _show_status(report, form)
            shown = report
        time.sleep(_WATCH_SECONDS)


def _show_status(report: status_report.Status, form: _Form) -> None:
    if form == "json":
        print_json(report)
    elif form == "line":
        click.echo(status_report.one_line(report))
    else:
        warn(*report.problems)
        next_step, *rest = status_lines(report, time.time(), everything=form == "all")
        click.secho(next_step, bold=True)
        for text in rest:
            fitted = text if form == "all" else _fitted(text)
            click.echo(_STANDING.sub(_coloured, fitted))


def _fitted(text: str) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_CHARS
    return text if len(text) <= width else text[: width - 1] + "…"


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
