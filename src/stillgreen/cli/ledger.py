"""`stillgreen ledger`."""

from typing import Any, get_type_hints

import click
from msgspec import json
from msgspec.structs import asdict

from stillgreen.cli.archive import archive_options, write_tables
from stillgreen.cli.common import PATH, config_option, json_option, print_json, read_text, warn, write_output
from stillgreen.cli.views import keep_spaces
from stillgreen.compat.agentfootprint import as_agentfootprint
from stillgreen.config import Config
from stillgreen.core.state_patch import parse_json
from stillgreen.ledger import report as reports
from stillgreen.ledger.file import LedgerFile
from stillgreen.ledger.filter import Ledger
from stillgreen.ledger.scores import LedgerRow
from stillgreen.sources.pool import Workers
from stillgreen.util.format import amount, plural
from stillgreen.util.locations import project_root

_SHOWN, _FEW_RUNS = 12, 10
_REASONS = {
    "offers-not-recorded": "what was offered is not recorded",
    "use-not-observable": "use cannot be observed",
    "redacted": "redaction hid what was used",
    "some-offers-redacted": "redaction hid some of what was offered",
}


@click.command(short_help="Show which tools, skills and instructions cost tokens and are never used.")
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--record", is_flag=True, help="Keep these runs in the project's ledger, for gates and for later.")
@click.option("--label", metavar="TEXT", help="Add an outcome to the latest run, or to that of --label-run.")
@click.option("--label-run", "run_id", metavar="ID", help="Part of the name of the run to label.")
@click.option(
    "--import", "imported", type=PATH, metavar="FILE", help="Add agentfootprint's JSON to the project's ledger."
)
@click.option(
    "--export", type=PATH, metavar="FILE", help="Also write agentfootprint's JSON. With no PATH, it records too."
)
@click.option("--all", "everything", is_flag=True, help="Show every row.")
@archive_options
@config_option
@json_option
def ledger(
    paths: tuple[str, ...], record: bool, label: str | None, everything: bool, as_json: bool, **options: Any
) -> None:
    """Show how often each piece of context was offered and used. It changes no host's settings.

    Each PATH is a transcript or a folder. With none, this project's sessions, runs and recorded ledger are read.
    """
    if options["run_id"] and label is None:
        raise click.UsageError("--label-run needs a --label.")
    root = project_root(".")
    kept, file = Ledger(project=root), LedgerFile.of_project(root)
    if options["imported"] and not kept.import_json(parse_json(read_text(options["imported"]), options["imported"])):
        warn(f"{options['imported']} is in the ledger already, so nothing was added.")
    fresh, problems = (
        reports.read_transcripts(list(paths), Workers(options["jobs"], options["scheduler"]), Config(options["config"]))
        if paths
        else ([], [])
    )
    if record or label is not None:
        if paths:
            file.put(fresh)
        else:
            reports.of_project(root, keep=True)
    if label is not None:
        kept.label(label, options["run_id"] or (max(fresh, key=lambda each: each.ended).run if fresh else None))
    found = (
        reports.report(*file.read(fresh, stored=False), problems)
        if paths
        else reports.of_project(root, keep=bool(options["export"]))
    )
    if options["export"]:
        document = as_agentfootprint(found) if paths else kept.export_json()
        write_output(options["export"], json.format(json.encode(document)))
    write_tables(get_type_hints(LedgerRow), map(asdict, found.rows), options["csv_file"], options["parquet"])
    warn(*found.problems)
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(map(keep_spaces, _lines(found, None if everything else _SHOWN))))


def _lines(found: reports.LedgerReport, most: int | None) -> list[str]:
    if not found.rows:
        return ["No run with a model call was found. Name a transcript or a folder."]
    lines = [f"{plural(found.runs_recorded, 'run')}. Tokens are estimates, summed over all requests, cached or not."]
    if found.idle:
        lines += ["", "Offered and never used"]
    for idle in found.idle[:most]:
        lines.append(f"  {amount(idle.tokens):>7} tokens in {plural(idle.runs, 'run'):8} {idle.kind} {idle.id}")
        lines += [f"  {'':26} to remove, in {host}, {setting}" for host, setting in idle.removal.items()]
    groups = {
        "Offered and used": [row for row in found.rows if row.used and not row.unmetered],
        "Not metered": sorted(
            (row for row in found.rows if row.unmetered), key=lambda row: (-(row.tokens or 0), -(row.used or 0))
        ),
        "All that went unused": [row for row in found.rows if row.used == 0 and most is None],
    }
    for title, rows in groups.items():
        heading = f"{title:50}{'Tokens':>8}{'Offered':>9}{'Used':>7}{'Per offer':>11}{'Of runs':>9}"
        if rows:
            lines += ["", heading, *map(_row, rows[:most])]
    lines.append("")
    if any(line.endswith(" *") for line in lines):
        lines.append("* Also used in runs that record no offers. Those uses are not in the rate per offer.")
    if found.idle and found.runs_recorded < _FEW_RUNS:
        lines.append("These are few runs. Gather more before you remove anything.")
    for kind, reasons in found.basis.items():
        told = [
            f"in {plural(count, 'run')} {_REASONS[reason]}" for reason, count in reasons.items() if reason in _REASONS
        ]
        if told:
            lines.append(f"Of {kind}s, {', and '.join(told)}.")
    is_cut = most and max(len(found.idle), *map(len, groups.values())) > most
    return lines + (["Add --all to see every row."] if is_cut else [])


def _row(row: LedgerRow) -> str:
    counts = ("n/a" if count is None else f"{count:,}" for count in (row.offered, row.used))
    rates = (
        "n/a" if rate is None else f"{rate:.{places}%}"
        for rate, places in ((row.earn_rate, 1), (row.earn_rate_per_run, 0))
    )
    mark = " *" if not row.unmetered and (row.used or 0) > row.metered_uses else ""
    name = row.id if len(row.id) <= 37 else "…" + row.id[-36:]
    return "  {:10}{:38}{:>8}{:>9}{:>7}{:>11}{:>9}{}".format(row.kind, name, amount(row.tokens), *counts, *rates, mark)
