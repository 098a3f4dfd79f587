"""What each release stored must open, whole. The files in `data/formats` are never written again."""

import json
import shutil
from contextlib import closing

import psycopg
import pytest
from msgspec import to_builtins
from support.sessions import DATA

from stillgreen import Ledger, load_skill, open_store, replay
from stillgreen.core.settings import RetentionLimits
from stillgreen.live.journaled_state import JournaledState
from stillgreen.reports.session import report_state
from stillgreen.store import inbox
from stillgreen.store.journal import Journal


@pytest.fixture(params=sorted((DATA / "formats").iterdir()), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


def as_far_as(then, now):
    """`now`, without the fields that have been added since."""
    if isinstance(then, dict):
        return {key: as_far_as(then[key], now[key]) for key in then}
    return [as_far_as(*pair) for pair in zip(then, now, strict=True)] if isinstance(then, list) else now


def assert_holds(then, now):
    assert as_far_as(then, to_builtins(now)) == then


@pytest.mark.parametrize("checkpoint", ["kept", "folded again"])
def test_a_journal(stored, expected, checkpoint):
    with closing(Journal(str(stored), write=True, wait=1)) as journal:
        if checkpoint != "kept":
            journal.delete("state")
        book = JournaledState(journal, "/home/dev/app", RetentionLimits())
        assert_holds(expected["state"], report_state(book.state))
        assert_holds(expected["earlier_session"], report_state(book.seen_by("claude-code:one")))
        assert len(list(book.events())) == sum(expected["events"].values())
    (waiting,) = inbox.waiting(str(stored))
    assert inbox.read(str(stored), waiting)[0]["payload"]["prompt"] == "Still in the inbox."


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_a_store_of_runs(stored, expected, kind, request):
    location = stored / "runs.db"
    if kind == "postgres":
        with psycopg.connect(location := request.getfixturevalue("postgres").new_database()) as connection:
            connection.execute((stored / "postgres.sql").read_text())
    with open_store(location) as store:
        for name, run in expected[kind]["runs"].items():
            assert_holds(run, store.get(name) | {"events": [event["kind"] for event in store.events(name)]})
        assert store.artifacts.read(expected[kind]["artifact"])["text"] == "A log."
        assert store.record_result(store.get("open")["pending_operation"], "me", True, "")["state"]["n"] == 1


def test_exports_the_ledger_and_a_saved_skill(stored, expected, tmp_path):
    assert_holds(expected["state"], replay(stored / "trace" / "events.jsonl").state)
    assert_holds(expected["ledger"], Ledger(stored / "ledger").rows())
    with open_store() as store:
        assert store.import_run(json.loads((stored / "run-export.json").read_bytes()))["status"] == "running"
    (tmp_path / ".stillgreen" / "skills").mkdir(parents=True)
    shutil.copy(stored / "notes-state.json", tmp_path / ".stillgreen" / "skills")
    shutil.copy(stored / "source.txt", tmp_path / "SKILL.md")
    assert len(load_skill("notes-state").steps) == 2
