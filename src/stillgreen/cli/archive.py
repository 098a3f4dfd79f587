"""Options and output shared by the reports that can run over a large archive."""

import csv
import io
from collections.abc import Callable
from typing import Any

import click
from msgspec import json, to_builtins

from stillgreen.cli.common import PATH, warn, write_output
from stillgreen.core.errors import InputError

jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1, 512), metavar="N", help="Processes to use. Default: one a core."
)


def archive_options(command: Callable[..., Any]) -> Any:
    for option in (
        click.option("--parquet", type=PATH, metavar="FILE", help="Also write a table as Parquet."),
        click.option("--csv", "csv_file", type=PATH, metavar="FILE", help="Also write a table as CSV."),
        click.option(
            "--scheduler", metavar="ADDRESS", help="Read on a Dask cluster, whose workers see the same paths."
        ),
        jobs_option,
    ):
        command = option(command)
    return command


def write_tables(rows: list[Any], csv_file: str | None, parquet: str | None) -> None:
    """Lists and tables within a row become JSON text."""
    flat = (
        [{key: _cell(value) for key, value in to_builtins(row).items()} for row in rows] if csv_file or parquet else []
    )
    if (csv_file or parquet) and not rows:
        warn("There are no rows, so the table is empty and has no columns.")
    if parquet:
        write_output(parquet, _as_parquet(flat))
    if csv_file:
        text = io.StringIO()
        csv.writer(text).writerows([*(list(row) for row in flat[:1]), *(map(_inert, row.values()) for row in flat)])
        write_output(csv_file, text.getvalue().encode(errors="replace"))


def _as_parquet(rows: list[dict[str, Any]]) -> bytes:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs stillgreen's `cluster` extra. Install it with that, or use --csv.") from None
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), data := io.BytesIO())
    return data.getvalue()


def _cell(value: object) -> object:
    return json.encode(value).decode() if isinstance(value, list | tuple | dict) else value


def _inert(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
