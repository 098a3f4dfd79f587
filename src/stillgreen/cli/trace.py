"""`stillgreen export` and `stillgreen replay`."""

import sys
from typing import Any

import click
from msgspec import json
from msgspec.structs import asdict

from stillgreen.advisor.request import Request
from stillgreen.cli.common import PATH, config_option, json_option, print_json, run_option, warn
from stillgreen.cli.render.requests import show_requests
from stillgreen.cli.render.views import advisor_lines
from stillgreen.compat import reflex_state
from stillgreen.config import Config
from stillgreen.traces import export as exporting
from stillgreen.traces import replay as replaying
from stillgreen.util.format import plural
from stillgreen.util.locations import project_root
from stillgreen.util.text import printable

_REPLAY_FOLDER = "replay-output"
_SHOWN_VALUE_CHARS = 200


@click.command(short_help="Write a session's events and transitions to a folder.")
@click.argument("session", type=PATH, required=False)
@click.option(
    "--leaf",
    metavar="ID",
    help=f"In a {exporting.branching_hosts()} session, the entry that ends the branch. Default: the last.",
)
@click.option("--out", default="trace-output", type=PATH, metavar="DIR", show_default=True, help="Where to write.")
@run_option
@config_option
@json_option
def export(
    session: str | None, run_id: str | None, leaf: str | None, out: str, config: str | None, as_json: bool
) -> None:
    """Write the transcript SESSION as events.jsonl, transitions.jsonl and trace_meta.json.

    With no SESSION, the live journal of this worktree is written.
    """
    if session and run_id:
        raise click.UsageError("Name a SESSION or a --run, not both.")
    if session:
        result = exporting.export(session, out=out, leaf=leaf, config=config)
    elif leaf or config:
        raise click.UsageError("--leaf and --config need a SESSION.")
    elif run_id:
        result = exporting.export_run(project_root("."), run_id, out)
    else:
        result = exporting.export_live(project_root("."), out)
    warn(*result.problems)
    if as_json:
        print_json(result)
        return
    whose = " that ReflexState stored" if result.producer == reflex_state.NAME else ""
    click.echo(f"Wrote {plural(result.events, 'event')}{whose} to {printable(result.folder)}")
    if result.legacy:
        click.echo("The session holds legacy ReflexState v1 records, so the events were derived from its messages.")
    if result.skipped_lines:
        click.echo(f"Skipped {plural(result.skipped_lines, 'unreadable line')}.")


@click.command(short_help="Rebuild the state from exported events.")
@click.argument("events", type=PATH)
@click.option(
    "--updater",
    default="noop",
    metavar="noop|jev|recorded[:PATH]",
    show_default=True,
    help="`jev` sends evidence to the advisor. `recorded` reuses its answers, and compares each state.",
)
@click.option("--cwd", type=PATH, metavar="DIR", help="The project's folder. Default: the one in trace_meta.json.")
@click.option("--out", default=_REPLAY_FOLDER, type=PATH, metavar="DIR", show_default=True, help="Where to write.")
@click.option("--dry-run", is_flag=True, help="Print what `jev` would be sent, and send nothing.")
@click.option("--cost", is_flag=True, help="Do what `stillgreen cost` does, and write nothing.")
@click.option("--cache-read", type=click.FloatRange(0, 1, min_open=True), help="For --cost. Default: 0.1.")
@click.option("--cache-write", type=click.FloatRange(1, 10), help="For --cost. Default: what each session records.")
@click.option(
    "--prefix", type=click.IntRange(0, 10**7), help="For --cost: tokens of system prompt and tools. Default: 15000."
)
@config_option
@json_option
def replay(
    events: str,
    updater: str,
    cwd: str | None,
    out: str,
    config: str | None,
    as_json: bool,
    dry_run: bool,
    cost: bool,
    **prices: Any,
) -> None:
    """Fold EVENTS, an events.jsonl of stillgreen's or ReflexState's, into a state.

    Writes final_state.json, transitions.jsonl, metrics.json and summary.txt. Exits 1 if a recording of
    stillgreen's own does not reproduce.

    With --cost, EVENTS may also be a transcript, or a folder of them.
    """
    prices = {name: value for name, value in prices.items() if value is not None}
    if cost:
        if dry_run or cwd or updater != "noop" or out != _REPLAY_FOLDER:
            raise click.UsageError("--cost takes no --updater, --cwd, --out or --dry-run.")
        from stillgreen.cli.cost import show_cost

        show_cost(events, prices, config, as_json)
        return
    if prices:
        raise click.UsageError("--cache-read, --cache-write and --prefix need --cost.")
    if dry_run:
        requests: list[Request] = []
        replaying.replay(events, updater="jev", config=config, cwd=cwd, dry_run=requests.append)
        show_requests(requests, Config(config).settings().jev, as_json)
        return
    result = replaying.replay(events, updater=updater, config=config, cwd=cwd, out=out)
    warn(*result.problems)
    if as_json:
        extras = {"events": result.events, "differences": result.differences, "advisor": result.advisor}
        print_json(asdict(result.state) | extras)
    else:
        _tell_replay(result, updater, out)
    sys.exit(1 if result.diverged else 0)


def _tell_replay(result: replaying.Replay, updater: str, out: str) -> None:
    from stillgreen.cli.render import story, style

    click.echo(f"Replayed {plural(result.events, 'event')} into {printable(out)}")
    story.tell_state(style.console(), result.state, everything=False)
    if updater == "jev":
        click.echo("\n".join(["", *advisor_lines(result.advisor)]))
    elif updater != "noop":
        _report_comparison(result)


def _report_comparison(result: replaying.Replay) -> None:
    if not result.differences:
        click.echo("\nEvery state matches the recording.")
    elif result.diverged:
        click.echo("\nThe replay does not reproduce the recording. The earliest difference:")
    else:
        click.echo(f"\n{plural(len(result.differences), 'difference')} from ReflexState, whose rules are not ours:")
    for difference in result.differences:
        values = f"recorded {_shown(difference.recorded)}, replayed {_shown(difference.replayed)}"
        click.echo("  " + printable(f"{difference.event} {difference.field}: {values}"))


def _shown(value: object) -> str:
    return json.encode(value).decode()[:_SHOWN_VALUE_CHARS]
