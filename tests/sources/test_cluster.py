"""A real Dask cluster on loopback, and the tables that the reports write."""

import csv
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import pyarrow.parquet
import pytest
from support.sessions import RECORDINGS, ClaudeCode


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "2"]] * 2):
            command = [sys.executable, "-m", "dask", *role, *common]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        for _ in range(600):
            if (folder / "s.json").exists() and (text := (folder / "s.json").read_text()).endswith("}"):
                break
            time.sleep(0.1)
        yield json.loads(text)["address"]


@pytest.mark.parametrize("command", ["audit", "progress", "ledger"])
def test_a_cluster_gives_what_one_process_does(scheduler, command):
    def output(*options):
        arguments = [sys.executable, "-m", "stillgreen", command, "hosts", "--json", *options]
        return subprocess.run(arguments, cwd=RECORDINGS.parent, capture_output=True, check=True).stdout

    assert len(alone := output("--jobs", "1")) > 10_000
    assert output("--scheduler", scheduler) == alone


@pytest.mark.parametrize(
    ("command", "column"), [("audit", "output_tokens"), ("progress", "total_tokens"), ("ledger", "used")]
)
def test_csv_and_parquet_agree(run, command, column):
    run(command, RECORDINGS, "--csv", "t.csv", "--parquet", "t.parquet")
    rows, table = (
        list(csv.DictReader(Path("t.csv").read_text().splitlines(True))),
        pyarrow.parquet.read_table("t.parquet"),
    )
    assert (list(rows[0]), str(table[column].type)) == (table.column_names, "int64")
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
