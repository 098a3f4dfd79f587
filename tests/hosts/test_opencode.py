"""OpenCode's stores: the databases of both versions, the old tree of files, and exports."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.following import token_totals
from support.sessions import PASSED, RECORDINGS, standing, statuses
from support.writers.opencode import OpenCode

import stillgreen
from stillgreen.core.events import CallResult
from stillgreen.hosts.opencode import sessions
from stillgreen.hosts.reading import BEGINNING, Transcript

RECORDED = RECORDINGS / "opencode"
TREE_SESSION = "ses_d51f09d5bffeyXWFOz1QfeZT6P"


def load(version, path):
    """Make a database from the dump of one that the real program wrote."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {(RECORDED / f'version-{version}.sql').read_text()}")
    return path


def query(path, sql, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, values).fetchall()


@pytest.fixture
def data(home):
    return home / ".local" / "share" / "opencode"


@pytest.fixture
def writer(tmp_path):
    return OpenCode(tmp_path / "opencode.db")


@pytest.mark.parametrize(("version", "session"), [(1, "ses_d51f3bcc"), (2, "ses_d51f50be")])
def test_a_recorded_session_with_a_gate_a_subagent_and_a_compaction(tmp_path, version, session):
    result = stillgreen.audit(load(version, tmp_path / "opencode.db"), session=session)
    (report,) = result.sessions
    assert result.problems == []
    assert "".join(run.verdict[0] for run in report.check_runs).startswith("ffpppp")
    assert statuses(report)[:2] == ["stale", "supported"]
    assert report.compactions == 1
    assert report.subagents


def test_tokens_are_those_that_opencode_added_up_itself(tmp_path):
    path = load(1, tmp_path / "opencode.db")
    sums = "sum(tokens_input), sum(tokens_cache_read), sum(tokens_output + tokens_reasoning)"
    tokens = stillgreen.audit(path).totals.tokens
    assert [(tokens.input, tokens.cache_read, tokens.output)] == query(path, f"SELECT {sums} FROM session")


@pytest.mark.parametrize("version", [1, 2])
def test_live_tracking_and_an_audit_count_the_same_tokens(tmp_path, version):
    path = load(version, tmp_path / "opencode.db")
    for report in stillgreen.audit(path).sessions:
        transcript = Transcript(str(path), "opencode", report.id)
        events, position = sessions.follow(transcript, BEGINNING)
        assert sum(token_totals(events)) == report.tokens.total
        assert sessions.follow(transcript, position) == ([], position)


def test_every_store_on_the_machine_is_found(data):
    load(1, data / "opencode.db")
    load(2, data / "opencode-beta.db")
    shutil.copytree(RECORDED / "storage", data / "storage")
    assert len(stillgreen.audit().sessions) == 4


def test_a_tree_that_was_imported_is_read_from_the_database_alone(data):
    shutil.copytree(RECORDED / "storage", data / "storage")
    (old,) = stillgreen.audit().sessions
    assert statuses(old) == ["stale"]
    OpenCode(data / "opencode.db", TREE_SESSION).prompt("Imported.").save()
    assert [report.goal.text for report in stillgreen.audit().sessions] == ["Imported."]


def test_a_database_in_use_is_read_with_its_log_and_left_as_it_was(writer):
    path = writer.prompt("Go.").save()
    with closing(sqlite3.connect(path, isolation_level=None)) as opencode:
        opencode.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; SELECT * FROM session_v2")
        before = writer.passes().save().read_bytes()
        opencode.executescript("BEGIN IMMEDIATE; DELETE FROM session_message")
        (report,) = stillgreen.audit(path).sessions
        assert standing(report) == [("pytest", "passed", "current")]
        assert path.read_bytes() == before


def test_a_damaged_database_is_named(writer):
    path = writer.passes().save()
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(stillgreen.InputError, match=r"opencode\.db cannot be read: SQLite says"):
        stillgreen.audit(path)


def test_a_fork_keeps_the_goal_and_counts_none_of_its_copies(writer):
    writer.prompt("Mend the parser of dates.").fails().say("Not yet.")
    writer.created = writer.milliseconds()
    report = writer.prompt("continue").passes().audit()
    assert report.goal.text == "Mend the parser of dates."
    assert [run.verdict for run in report.check_runs] == ["passed"]
    assert report.tokens.output == 5


@pytest.mark.parametrize("metadata", [{}, {"exit": None}, {"timeout": True}, {"status": "running", "shellID": "sh"}])
def test_a_command_with_no_exit_status_is_no_pass(writer, metadata):
    report = writer.result(writer.start("mypy ."), **metadata).audit()
    assert [run.verdict for run in report.check_runs] == ["unknown"]


def test_a_background_command_ends_with_its_notice(writer):
    call_id = writer.start("pytest")
    writer.result(call_id, "Command moved to the background", status="running", shellID="sh_1")
    notice = f'<shell id="sh_1" state="completed">\n{PASSED}\n</shell>'
    writer.row("synthetic", text=notice, metadata={"shellID": "sh_1", "exit": 0})
    assert standing(writer.audit()) == [("pytest", "passed", "current")]
    events, _ = sessions.follow(Transcript(str(writer.path), "opencode", writer.id), BEGINNING)
    assert [(event.call_id, event.exit_code) for event in events if isinstance(event, CallResult)] == [(call_id, 0)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_says_what_the_database_says(tmp_path, encoding):
    path = load(1, tmp_path / "opencode.db")
    (stored,) = stillgreen.audit(path).sessions
    messages = []
    for message, info in query(path, "SELECT id, data FROM message WHERE session_id = ? ORDER BY id", stored.id):
        parts = query(path, "SELECT data FROM part WHERE message_id = ? ORDER BY id", message)
        messages.append({"info": json.loads(info) | {"id": message}, "parts": [json.loads(part) for (part,) in parts]})
    export = {"info": {"id": stored.id, "directory": "/home/dev/opencode-demo"}, "messages": messages}
    (tmp_path / "export.json").write_text(json.dumps(export, indent=2), encoding)
    (exported,) = stillgreen.audit(tmp_path / "export.json").sessions
    assert standing(exported) == standing(stored)
    assert statuses(exported) == statuses(stored)


@pytest.mark.parametrize("command", ["progress", "ledger"])
def test_the_other_reports_read_a_database(tmp_path, run, command):
    shown = run(command, load(1, tmp_path / "opencode.db"), "--json").stdout
    assert {"progress": '"total_tokens": 117705', "ledger": "todowrite"}[command] in shown
