"""`stillgreen ledger`."""

from typing import get_type_hints

import click
from msgspec import json
from msgspec.structs import asdict

from stillgreen.cli.archive import archive_options, write_tables
from stillgreen.cli.common import PATH, config_option, json_option, print_json, read_text, warn, write_output
from stillgreen.cli.render.ledger import ledger_lines
from stillgreen.config import Config
from stillgreen.core.state_patch import parse_json
from stillgreen.ledger import workflow
from stillgreen.ledger.api import Ledger
from stillgreen.ledger.scores import LedgerRow
from stillgreen.sources.pool import Workers
from stillgreen.util.locations import project_root
from stillgreen.util.text import keep_spaces


@click.command(short_help="Show which tools, skills and instructions cost tokens and are never used.")
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--record", is_flag=True, help="Keep these runs in the project's ledger, for gates and for later.")
@click.option("--label", metavar="TEXT", help="Add an outcome to the latest run, or to that of --label-run.")
@click.option("--label-run", metavar="ID", help="Part of the name of the run to label.")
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
    paths: tuple[str, ...],
    record: bool,
    label: str | None,
    label_run: str | None,
    imported: str | None,
    export: str | None,
    everything: bool,
    jobs: int | None,
    scheduler: str | None,
    csv_file: str | None,
    parquet: str | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Show how often each piece of context was offered and used. It changes no host's settings.

    Each PATH is a transcript or a folder. With none, this project's sessions, runs and recorded ledger are read.
    """
    if label_run and label is None:
        raise click.UsageError("--label-run needs a --label.")
    root = project_root(".")
    if imported:
        document = parse_json(read_text(imported), imported)
        if not Ledger(project=root).import_json(document):
            warn(f"{imported} is in the ledger already, so nothing was added.")
    steps = workflow.Steps(record=record, label=label, label_run=label_run, export=bool(export))
    if paths:
        result = workflow.for_transcripts(root, list(paths), steps, Workers(jobs, scheduler), Config(config))
    else:
        result = workflow.for_project(root, steps)

    report = result.report
    if export:
        write_output(export, json.format(json.encode(result.document)))
    write_tables(get_type_hints(LedgerRow), map(asdict, report.rows), csv_file, parquet)
    warn(*report.problems)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(map(keep_spaces, ledger_lines(report, everything=everything))))
