"""The tables that the reports write."""

import csv
from datetime import datetime
from pathlib import Path

import pyarrow.parquet
import pytest
from support.sessions import RECORDINGS, ClaudeCode


@pytest.mark.parametrize(
    ("command", "column"), [("audit", "output_tokens"), ("progress", "total_tokens"), ("ledger", "used")]
)
def test_csv_and_parquet_agree(run, command, column):
    run(command, RECORDINGS, "--csv", "t.csv", "--parquet", "t.parquet")
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines(True)))
    table = pyarrow.parquet.read_table("t.parquet")
    assert list(rows[0]) == table.column_names
    assert str(table[column].type) == "int64"
    assert [int(row[column]) if row[column] else None for row in rows] == table[column].to_pylist()


@pytest.mark.parametrize("command", ["audit", "progress", "ledger"])
def test_columns_and_their_types_do_not_depend_on_the_rows(run, tmp_path, command):
    unanswered = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.").save()
    run(command, RECORDINGS, "--csv", "many.csv", "--parquet", "many.parquet")
    run(command, unanswered, "--csv", "few.csv", "--parquet", "few.parquet")
    assert pyarrow.parquet.read_schema("few.parquet") == pyarrow.parquet.read_schema("many.parquet")
    assert Path("few.csv").read_text().splitlines()[0] == Path("many.csv").read_text().splitlines()[0]


def test_times_are_timestamps_in_parquet(run):
    sessions = run("audit", RECORDINGS, "--json", "--parquet", "t.parquet").json["sessions"]
    started = [datetime.fromisoformat(session["started"]) for session in sessions]
    assert pyarrow.parquet.read_table("t.parquet")["started"].to_pylist() == started


def test_a_formula_stays_text(run, tmp_path):
    run("audit", ClaudeCode(tmp_path / "s.jsonl").prompt("=SUM(A1), please").passes().save(), "--csv", "t.csv")
    assert next(csv.DictReader(Path("t.csv").read_text().splitlines()))["goal"] == "'=SUM(A1), please"
