"""`stillgreen audit`."""

import re
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta

import click
from msgspec.structs import asdict

from stillgreen.cli.archive import archive_options, write_tables
from stillgreen.cli.common import (
    EXAMPLES,
    PATH,
    config_option,
    conversation_option,
    json_option,
    print_json,
    warn,
    write_output,
)
from stillgreen.cli.render.progress_bar import reading_bar
from stillgreen.config import Config
from stillgreen.errors import InputError
from stillgreen.hosts.discover import default_folders
from stillgreen.hosts.registry import HOSTS, titles
from stillgreen.reports import audit as reports
from stillgreen.reports.audit import Audit
from stillgreen.reports.session import SessionReport
from stillgreen.sources.selection import find_session
from stillgreen.util.format import listing, plural
from stillgreen.util.locations import project_root
from stillgreen.util.text import printable

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_COUNTED = ("changed_files", "check_runs", "blockers", "claims", "flagged_claims")
_COLUMNS: dict[str, type] = {
    "host": str,
    "id": str,
    "path": str,
    "project": str,
    "started": datetime,
    "ended": datetime,
    "task_status": str,
    "goal": str,
    "input_tokens": int,
    "cache_read_tokens": int,
    "cache_write_tokens": int,
    "output_tokens": int,
    **dict.fromkeys(_COUNTED, int),
    "skipped_lines": int,
}
_HELP = f"""Show what recorded sessions changed, which checks were still current, what was blocked, and whether
"tests pass" was true.

Each PATH is a transcript or a folder of them. With none, every {titles("and")} session on this machine is read.
"""


def _moment(_: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """Parse the value of `--since` or `--until`."""
    if text is None:
        return None
    given = text.strip()
    now = datetime.now()
    if ago := re.fullmatch(r"(\d{1,4}) ?([hdw])", given.lower()):
        return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    named_days = {"today": now, "yesterday": now - timedelta(days=1)}
    if day := named_days.get(given.lower()):
        given = day.date().isoformat()
    try:
        moment = datetime.fromisoformat(given)
        if option.name == "until" and len(given) <= len("YYYY-MM-DD"):  # until a day includes that day
            moment += timedelta(days=1)
        return moment.astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a date. Write 2026-03-01, 2026-03-01T14:00, today or 7d.") from None


@click.command(help=_HELP, short_help="Show what changed, what is green and which claims were true.")
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--examples", is_flag=True, help="Audit the recordings that come with stillgreen.")
@click.option(
    "--project", type=PATH, metavar="DIR", help="Only sessions in this project: a path, a folder's name, or `.`."
)
@click.option(
    "--host", "hosts", multiple=True, type=click.Choice(sorted(HOSTS)), help="Only this host; may be repeated."
)
@click.option("--session", metavar="ID", help="Only the session whose id starts or ends with this.")
@click.option(
    "--since", metavar="WHEN", callback=_moment, help="Only sessions active since: 2026-03-01, today, 12h, 7d, 2w."
)
@click.option("--until", metavar="WHEN", callback=_moment, help="Only sessions begun by then, that day included.")
@click.option("--all", "everything", is_flag=True, help="Show every row, not only the most important.")
@click.option("--no-cache", is_flag=True, help="Read every file again, and store nothing.")
@click.option("--html", type=PATH, metavar="FILE", help="Write one session as a page to share.")
@conversation_option
@archive_options
@config_option
@json_option
def audit(
    paths: tuple[str, ...],
    examples: bool,
    project: str | None,
    hosts: tuple[str, ...],
    session: str | None,
    since: datetime | None,
    until: datetime | None,
    everything: bool,
    no_cache: bool,
    html: str | None,
    no_conversation: bool,
    jobs: int | None,
    scheduler: str | None,
    csv_file: str | None,
    parquet: str | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Run `stillgreen audit`."""
    if examples:
        paths += (EXAMPLES,)
    is_html_alone = html and not (as_json or csv_file or parquet)
    if no_conversation and not is_html_alone:
        raise click.UsageError("--no-conversation is for --html alone.")
    with reading_bar() as progress:
        result = reports.audit(
            *paths,
            project=project_root(".") if project == "." else project,
            hosts=hosts,
            session=session,
            since=since,
            until=until,
            config=config,
            cache=not no_cache,
            jobs=jobs,
            progress=progress,
            scheduler=scheduler,
        )
    warn(*result.problems)
    warn(*_what_was_left_out(result), label="Note")
    is_filtered = any((project, hosts, session, since, until))
    if paths and result.problems and not result.sessions and not is_filtered:
        sys.exit(2)
    if session and not result.sessions:
        raise InputError(
            f"No session has an id that starts or ends with {session!r}. Leave out --session to list them."
        )
    write_tables(_COLUMNS, map(_table_row, result.sessions), csv_file, parquet)
    if html:
        _write_page(result, html, Config(config), text=not no_conversation)
    if as_json:
        print_json(result)
    elif html:
        click.echo(f"Wrote {printable(html)}. Secrets are redacted by pattern only, so read it before you share it.")
    elif not result.sessions:
        _explain_nothing(filtered=bool(paths or project or since or until), hosts=hosts)
    else:
        _render(result, everything)


def _write_page(result: reports.Audit, file: str, config: Config, *, text: bool) -> None:
    from stillgreen.dashboard.share import recording_as_html

    if len(result.sessions) != 1:
        raise InputError(f"--html is for one session, and {len(result.sessions)} match. Choose one with --session ID.")
    (session,) = result.sessions
    page = recording_as_html(find_session(session.path, session.id), config, text=text)
    write_output(file, page.encode())


def _what_was_left_out(result: Audit) -> Iterator[str]:
    if result.passed_over:
        yield f"No known host wrote {listing(result.passed_over)}, which the audit leaves out."
    if damaged := [session for session in result.sessions if session.skipped_lines]:
        count = plural(sum(session.skipped_lines for session in damaged), "line")
        yield f"{count} could not be read, in {listing([session.path for session in damaged])}."


def _table_row(session: SessionReport) -> dict[str, object]:
    tokens = {f"{name}_tokens": count for name, count in asdict(session.tokens).items()}
    counts = {name: len(getattr(session, name)) for name in _COUNTED}
    goal = session.goal.text if session.goal else None
    return asdict(session) | tokens | counts | {"goal": goal}


def _render(result: reports.Audit, everything: bool) -> None:
    from stillgreen.cli.render import overview, story, style

    if len(result.sessions) == 1:
        story.tell_session(style.console(), result.sessions[0], everything=everything)
    else:
        overview.show_overview(style.console(), result, everything=everything)


def _explain_nothing(*, filtered: bool, hosts: tuple[str, ...]) -> None:
    if filtered:
        click.echo("No sessions match. Leave out a filter to see more.")
        return
    click.echo("No sessions found. These folders were searched:")
    for folder in default_folders(hosts):
        click.echo(f"  {folder}")
    click.echo("Name a transcript or a folder, or try `stillgreen audit --examples`.")
