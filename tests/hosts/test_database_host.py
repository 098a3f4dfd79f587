"""A host's sessions need not be JSON Lines. This made-up host keeps all of its sessions in one SQLite file."""

import os
import sqlite3
from contextlib import closing

import pytest
from msgspec import json
from msgspec.structs import replace
from support.following import token_totals
from support.sessions import FAILED, PASSED, ROOT, Pi, standing

import stillgreen
from stillgreen.core.events import CallResult, ToolCall, Usage, UserPrompt
from stillgreen.hosts import reading
from stillgreen.hosts.discover import open_recording
from stillgreen.hosts.reading import Stamp, Transcript
from stillgreen.hosts.registry import HOSTS
from stillgreen.live.transcripts import Cursor, TranscriptFollower

NAME = "tabular"
TIME = "2026-03-01T12:00:00.000Z"


def query(path, sql, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, values).fetchall()


class TabularSessions:
    """A `Sessions` over one table, each row of which is a command that some session ran."""

    SUFFIXES = (".db",)
    MANY_IN_A_FILE = True
    HAS_BRANCHES = False
    identify_row = staticmethod(reading.no_transcript)
    neighbours = staticmethod(reading.no_neighbours)

    def __init__(self):
        #: The ids of the sessions that have been read.
        self.reads = []

    def folders(self):
        return [os.path.expanduser("~/.tabular")]

    def identify_file(self, path):
        with open(path, "rb") as file:
            if file.read(6) != b"SQLite" or not query(path, "SELECT 1 FROM sqlite_master WHERE name = 'steps'"):
                return []
        sessions = query(path, "SELECT DISTINCT session, parent FROM steps")
        return [Transcript(path=path, host=NAME, id=session, cwd=ROOT, parent=parent) for session, parent in sessions]

    def stamp(self, transcript):
        size = sum(len(output) for *_, output in self._steps(transcript))
        return Stamp(size=size, changed=os.stat(transcript.path).st_mtime, version=self.end_of(transcript))

    def read(self, recording, options, findings):
        self.reads.append(recording.transcript.id)
        yield UserPrompt("Fix it", timestamp=TIME)
        steps = [step for transcript in recording.transcripts for step in self._steps(transcript)]
        for number, command, code, output in sorted(steps):
            yield Usage(str(number), output=5, timestamp=TIME)
            yield ToolCall(str(number), "run", "shell", ROOT, command=command, timestamp=TIME)
            yield CallResult(str(number), is_error=bool(code), exit_code=code, output=output, timestamp=TIME)

    def end_of(self, transcript):
        steps = self._steps(transcript)
        return str(steps[-1][0]) if steps else reading.BEGINNING

    def follow(self, transcript, position):
        steps = self._steps(transcript, after=int(position or 0))
        return [Usage(str(number), output=5, timestamp=TIME) for number, *_ in steps], self.end_of(transcript)

    def removal(self, kind, name):
        return ""

    def _steps(self, transcript, after=0):
        sql = "SELECT rowid, command, code, output FROM steps WHERE session = ? AND rowid > ? ORDER BY rowid"
        return query(transcript.path, sql, transcript.id, after)


@pytest.fixture
def sessions(monkeypatch):
    sessions = TabularSessions()
    monkeypatch.setitem(HOSTS, NAME, replace(HOSTS["pi"], name=NAME, sessions=lambda: sessions))
    return sessions


@pytest.fixture
def database(home, sessions):
    """Holds a session that passed, and one whose subagent's run failed."""
    path = home / ".tabular" / "all.db"
    path.parent.mkdir(parents=True)
    query(path, "CREATE TABLE steps (session, parent, command, code, output)")
    add_step(path, "green", "pytest", 0, PASSED)
    add_step(path, "red", "ls", 0, "a.py")
    add_step(path, "helper", "pytest", 1, FAILED, parent="red")
    return path


def add_step(path, session, command, code, output, parent=""):
    query(path, "INSERT INTO steps VALUES (?, ?, ?, ?, ?)", session, parent, command, code, output)


def standings(result):
    assert result.problems == []
    return {report.id: standing(report) for report in result.sessions}


def test_an_audit_reads_each_session_of_the_database(database):
    """It is found when it is named, when its folder is, and when nothing is."""
    expected = {"green": [("pytest", "passed", "current")], "red": [("pytest", "failed", "current")]}
    for paths in ([database], [database.parent], []):
        assert standings(stillgreen.audit(*paths, cache=False)) == expected


def test_it_is_found_beside_json_lines_and_other_databases(database):
    query(database.with_name("other.db"), "CREATE TABLE unrelated (x)")
    Pi(database.with_name("s.jsonl")).prompt("Hi").save()
    hosts = [report.host for report in stillgreen.audit(database.parent).sessions]
    assert sorted(hosts) == ["pi", NAME, NAME]


def test_the_cache_keeps_the_sessions_apart_and_only_one_that_changed_is_read_again(database, sessions):
    first = standings(stillgreen.audit(database))
    sessions.reads.clear()
    assert standings(stillgreen.audit(database)) == first
    assert sessions.reads == []
    add_step(database, "red", "pytest", 0, PASSED)
    assert standings(stillgreen.audit(database))["red"] == [("pytest", "passed", "current")]
    assert sessions.reads == ["red"]


def test_work_is_measured_by_the_session_and_not_by_the_file(database):
    totals = []
    stillgreen.audit(database, session="green", progress=lambda done, total: totals.append(total))
    assert totals == [len(PASSED)]


def test_a_command_that_needs_one_session_does_not_choose_among_them(database):
    with pytest.raises(stillgreen.InputError, match="holds 2 sessions"):
        open_recording(str(database))


def test_each_session_is_followed_from_a_position_of_its_own(database):
    cursors = {}

    def output_tokens():
        nonlocal cursors
        follower = TranscriptFollower(cursors)
        for session in ("green", "red"):
            follower.follow(str(database), host=NAME, session=session, session_id=session, has_history=False, time_ns=0)
        usage = follower.catch_up().usage
        cursors = json.decode(json.encode(cursors), type=dict[str, Cursor])
        return {session: token_totals(events)[-1] for session, events in usage.items()}

    assert output_tokens() == {"green": 5, "red": 5}
    add_step(database, "red", "ls", 0, "")
    assert output_tokens() == {"red": 5}
