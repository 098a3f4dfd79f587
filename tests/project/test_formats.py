"""What each release stored must open, whole. The files in `data/formats` are never written again."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from support.sessions import DATA
from support.stored import assert_holds

from stillgreen import Ledger, load_skill, open_store, replay
from stillgreen.core.settings import RetentionLimits
from stillgreen.live.journaled_state import JournaledState
from stillgreen.reports.session import report_state
from stillgreen.store import inbox
from stillgreen.store.journal import Journal

#: Brings a journal up to date, and is killed at the statement that the second argument counts to.
KILLED_MIGRATION = """
import itertools, os, signal, sqlite3, sys
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.events import Snapshot
from stillgreen.live.journaled_state import JournaledState
from stillgreen.store.journal import Journal

statements = itertools.count()
connect = sqlite3.connect

def connect_until_killed(*arguments, **options):
    database = connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")  # so that pages reach the file before the commit
    database.set_trace_callback(lambda _: next(statements) == int(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL))
    return database

sqlite3.connect = connect_until_killed
journal = Journal(sys.argv[1], write=True, wait=1)
journaled = JournaledState(journal, "/home/dev/app", RetentionLimits())
journaled.record(Snapshot())
journaled.save()
journal.commit()
"""


def for_each_format_with(name):
    """Run a test on each folder that has this entry. A release's folder holds only what it stores in a new way."""
    folders = sorted(path.parent for path in (DATA / "formats").glob(f"*/{name}"))
    assert folders
    return pytest.mark.parametrize("stored", folders, ids=lambda folder: folder.name, indirect=True)


@pytest.fixture
def stored(request, tmp_path):
    """A copy of what one release stored."""
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.fixture
def expected(stored):
    """What that release itself reported about it."""
    return json.loads((stored / "expected.json").read_bytes())


@pytest.mark.parametrize("checkpoint", ["kept", "folded again"])
@for_each_format_with("journal.db")
def test_a_journal(stored, expected, checkpoint):
    """The checkpoint and the events each give the state of every session, and a waiting payload can be read."""
    with closing(Journal(str(stored), write=True, wait=1)) as journal:
        if checkpoint != "kept":
            journal.delete("state")
        journaled = JournaledState(journal, "/home/dev/app", RetentionLimits())
        assert_holds(expected["state"], report_state(journaled.state))
        assert_holds(expected["earlier_session"], report_state(journaled.seen_by("claude-code:one")))
        assert len(list(journaled.events())) == sum(expected["events"].values())
    (waiting,) = inbox.waiting(str(stored))
    assert inbox.read(str(stored), waiting)[0]["payload"]["prompt"] == "Still in the inbox."


@pytest.mark.upgrade
def test_a_migration_that_is_killed_at_any_statement_loses_nothing(tmp_path):
    expected = json.loads((DATA / "formats" / "1" / "expected.json").read_bytes())
    for statement in range(100):
        stored = shutil.copytree(DATA / "formats" / "1", tmp_path / str(statement))
        status = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, stored, str(statement)]).returncode
        if status != -signal.SIGKILL:
            break
        with closing(Journal(str(stored), write=True, wait=1)) as journal:
            journal.verify()
            journaled = JournaledState(journal, "/home/dev/app", RetentionLimits())
            assert_holds(expected["state"], report_state(journaled.state))
            assert len(list(journaled.events())) == sum(expected["events"].values())
    assert status == 0
    assert statement > 5


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
@for_each_format_with("runs.db")
def test_a_store_of_runs(stored, expected, kind, request):
    """Runs, events and artifacts read as they did, and an operation that was pending can be finished."""
    location = stored / "runs.db"
    if kind == "postgres":
        location = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(location) as connection:
            connection.execute((stored / "postgres.sql").read_text())
    with open_store(location) as store:
        for name, run in expected[kind]["runs"].items():
            kinds = [event["kind"] for event in store.events(name)]
            assert_holds(run, store.get(name) | {"events": kinds})
        assert store.artifacts.read(expected[kind]["artifact"])["text"] == "A log."
        pending = store.get("open")["pending_operation"]
        assert store.record_result(pending, "me", True, "")["state"]["n"] == 1


@for_each_format_with("trace")
def test_a_trace_replays(stored, expected):
    assert_holds(expected["state"], replay(stored / "trace" / "events.jsonl").state)


@for_each_format_with("ledger")
def test_a_ledger_has_its_rows(stored, expected):
    assert_holds(expected["ledger"], Ledger(stored / "ledger").rows())


@for_each_format_with("run-export.json")
def test_an_exported_run_is_imported(stored):
    exported = json.loads((stored / "run-export.json").read_bytes())
    with open_store() as store:
        assert store.import_run(exported)["status"] == "running"


@for_each_format_with("notes-state.json")
def test_a_saved_skill_loads(stored, tmp_path):
    (tmp_path / ".stillgreen" / "skills").mkdir(parents=True)
    shutil.copy(stored / "notes-state.json", tmp_path / ".stillgreen" / "skills")
    shutil.copy(stored / "source.txt", tmp_path / "SKILL.md")
    assert len(load_skill("notes-state").steps) == 2
