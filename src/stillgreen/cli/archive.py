"""Options and output shared by the reports that can run over a large archive."""

import csv
import os
from collections.abc import Callable
from typing import Any

import click
from msgspec import json, to_builtins

from stillgreen.core.errors import InputError

jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1, 512), metavar="N", help="Processes to use. Default: one a core."
)


def archive_options(command: Callable[..., Any]) -> Any:
    for option in (
        click.option("--parquet", metavar="FILE", help="Also write a table as Parquet."),
        click.option("--csv", "csv_file", metavar="FILE", help="Also write a table as CSV."),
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
    try:
        if parquet:
            import pyarrow
            import pyarrow.parquet

            table = pyarrow.Table.from_pylist(flat)
            with open(parquet, "wb", opener=_private) as binary:
                pyarrow.parquet.write_table(table, binary)
        if csv_file:
            with open(csv_file, "w", newline="", encoding="utf-8", errors="replace", opener=_private) as file:
                writer = csv.writer(file)
                writer.writerows([*(list(row) for row in flat[:1]), *(map(_inert, row.values()) for row in flat)])
    except ImportError:
        raise InputError("Parquet needs stillgreen's `cluster` extra. Install it with that, or use --csv.") from None
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from None


def _cell(value: object) -> object:
    return json.encode(value).decode() if isinstance(value, list | tuple | dict) else value


def _inert(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
