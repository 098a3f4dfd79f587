"""Options and output shared by the reports that can run over a large archive."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from types import UnionType
from typing import Any, get_args

import click
from msgspec import json

from stillgreen.cli.common import PATH, write_output
from stillgreen.errors import InputError
from stillgreen.util.times import seconds_of

jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1, 512), metavar="N", help="Processes to use. Default: one a core."
)


def archive_options(command: Callable[..., Any]) -> Any:
    """Add `--jobs`, `--scheduler`, `--csv` and `--parquet` to a command."""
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


def write_tables(
    columns: Mapping[str, Any], rows: Iterable[Mapping[str, object]], csv_file: str | None, parquet: str | None
) -> None:
    """Write the rows to whichever of the two files is named.

    `columns` gives each one's type, so that a report's files fit together whatever rows they have.
    """
    if not (csv_file or parquet):
        return
    cells = [[_cell(row[name]) for name in columns] for row in rows]
    if parquet:
        write_output(parquet, _as_parquet(columns, cells))
    if csv_file:
        write_output(csv_file, _as_csv(columns, cells))


def _as_csv(columns: Iterable[str], cells: list[list[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(map(_inert, row) for row in cells)
    return text.getvalue().encode(errors="replace")


def _as_parquet(columns: Mapping[str, Any], cells: list[list[Any]]) -> bytes:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs stillgreen's `cluster` extra. Install it with that, or use --csv.") from None
    types = {int: "int64", float: "float64", bool: "bool", datetime: pyarrow.timestamp("ms", "UTC")}
    arrays = {}
    for at, (name, hint) in enumerate(columns.items()):
        kind = get_args(hint)[0] if isinstance(hint, UnionType) else hint
        values = [row[at] for row in cells]
        if kind is datetime:
            values = [_epoch_ms(timestamp) for timestamp in values]
        try:
            arrays[name] = pyarrow.array(values, types.get(kind, "string"))
        except (OverflowError, pyarrow.ArrowInvalid):
            raise InputError(f"A value of `{name}` is too large for Parquet. Use --csv.") from None
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(arrays), data)
    return data.getvalue()


def _epoch_ms(timestamp: str | None) -> int | None:
    seconds = seconds_of(timestamp or "")
    return None if seconds is None else round(seconds * 1000)


def _cell(value: object) -> object:
    return json.encode(value).decode() if isinstance(value, list | tuple | dict) else value


def _inert(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
