"""Reads OpenCode's database, which OpenCode may be writing at the same time.

It is opened read-only, and only its tables of sessions are asked for: others hold credentials. In WAL mode a reader
holds no writer up, and each statement sees one moment. Version 2 copies the sessions of version 1 into tables of its
own and leaves the old rows, so a session that is in both is read from the one that changed last.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from stillgreen.hosts.opencode import NAME
from stillgreen.hosts.opencode.reader import StoredSession
from stillgreen.hosts.opencode.rows import INFO, PART, ROW, Message, from_version_2
from stillgreen.hosts.reading import Findings, Stamp, Transcript
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

_WAIT_SECONDS = 2
#: To add up the rows' true sizes would be to read them all.
_USUAL_ROW_BYTES = 2000
#: The tables that hold the content of the sessions in each table of sessions. The first has the messages.
_CONTENT_TABLES = {"session": ("message", "part"), "session_v2": ("session_message",)}

_VERSION_1_MESSAGES = """
    SELECT message.id, message.data, part.data FROM message LEFT JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
_VERSION_2_MESSAGES = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
_ANY_REPLY = {
    "session": "SELECT 1 FROM message WHERE session_id = ? AND json_extract(data, '$.role') = 'assistant'",
    "session_v2": "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'assistant'",
}


class Database:
    """One open database."""

    def __init__(self, path: str, connection: sqlite3.Connection) -> None:
        self._path = path
        self._query = connection.execute
        names = {name for (name,) in self._query("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self._tables = [table for table, content in _CONTENT_TABLES.items() if names >= {table, *content}]

    def transcripts(self) -> list[Transcript]:
        """List every session, subagents' among them. A database of another program has none."""
        found = {}
        for table in self._tables:
            for session, folder, parent in self._query(f"SELECT id, directory, parent_id FROM {table}"):
                found[session] = Transcript(self._path, NAME, str(session), resolve("", str(folder)), parent or "")
        return list(found.values())

    def holds(self, session: str) -> bool:
        """Say whether a session is here."""
        return self._locate(session) is not None

    def has_replies(self, session: str) -> bool:
        """Say whether the model has answered in a session."""
        table, _ = self._locate(session) or ("", 0)
        return bool(table) and self._query(_ANY_REPLY[table], (session,)).fetchone() is not None

    def family(self, session: str) -> list[str]:
        """List a session's id, and then those of its subagents and of theirs."""
        family = [session]
        for parent in family:
            for table in self._tables:
                children = self._query(f"SELECT id FROM {table} WHERE parent_id = ?", (parent,))
                family += [child for (child,) in children if child not in family]
        return family

    def stamp(self, session: str) -> Stamp:
        """Measure a session by how many rows it has, and when they were written."""
        table, created = self._locate(session) or ("", 0)
        sql = "SELECT count(*), total(time_updated), max(time_updated) FROM {} WHERE session_id = ?"
        marks = [self._query(sql.format(each), (session,)).fetchone() for each in _CONTENT_TABLES.get(table, ())]
        return Stamp(
            size=sum(count for count, _, _ in marks) * _USUAL_ROW_BYTES,
            changed=max([created, *(latest or 0 for _, _, latest in marks)]) / 1000,
            version=f"{table} {marks}",
        )

    def session(self, session: str, findings: Findings) -> StoredSession:
        """Return a session, whose messages are read as they are taken. One that is not here has none."""
        table, created = self._locate(session) or ("", 0)
        if table == "session":
            return StoredSession(created, self._version_1_messages(session, findings))
        rows = self._query(_VERSION_2_MESSAGES, (session,)) if table else ()
        return StoredSession(created, _version_2_messages(rows, findings))

    def written_since(self, session: str, time: float) -> StoredSession:
        """Return the messages of a session that were written at or after `time`. In version 1 they have no parts."""
        table, created = self._locate(session) or ("", 0)
        where = "WHERE session_id = ? AND time_updated >= ?"
        if table == "session":
            rows = self._query(f"SELECT id, data FROM message {where}", (session, time))
            return StoredSession(created, [message for row in rows if (message := _without_parts(*row))])
        found = self._query(f"SELECT id, type, data FROM session_message {where}", (session, time)) if table else ()
        return StoredSession(created, list(_version_2_messages(found, Findings())))

    def _locate(self, session: str) -> tuple[str, float] | None:
        """Return the table that has the latest copy of a session, and when the session was made."""
        copies = []
        for table in self._tables:
            sql = f"SELECT time_updated, time_created FROM {table} WHERE id = ?"
            copies += [(updated, table, created) for updated, created in self._query(sql, (session,))]
        return max(copies)[1:] if copies else None

    def _version_1_messages(self, session: str, findings: Findings) -> Iterator[Message]:
        for (message_id, data), rows in groupby(self._query(_VERSION_1_MESSAGES, (session,)), itemgetter(0, 1)):
            message = _without_parts(message_id, data)
            parts = [decode_part(part, PART) for _, _, part in rows if part is not None]
            findings.skipped_lines += (message is None) + parts.count(None)
            if message:
                message.parts = list(filter(None, parts))
                yield message


@contextmanager
def open_database(path: str) -> Iterator[Database]:
    """Open a database for reading. Raises OSError, within the block too, if it is missing, locked or damaged."""
    try:
        with closing(_connect(path)) as connection:
            yield Database(path, connection)
    except sqlite3.Error as error:
        raise OSError(f"SQLite says: {error}") from error


def _connect(path: str) -> sqlite3.Connection:
    # To read in WAL mode, SQLite makes an index beside the file. Where it may not, and no log shows that a writer is
    # at work, the file is read as it lies.
    can_index = os.access(os.path.dirname(path) or ".", os.W_OK) or os.path.exists(f"{path}-wal")
    address = f"{Path(path).absolute().as_uri()}?mode=ro&immutable={int(not can_index)}"
    connection = sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def _without_parts(message_id: str, data: str) -> Message | None:
    info = decode_part(data, INFO)
    if info is None:
        return None
    info.id = message_id
    return Message(info)


def _version_2_messages(rows: Iterable[tuple[str, str, str]], findings: Findings) -> Iterator[Message]:
    for message_id, kind, data in rows:
        row = decode_part(data, ROW)
        if row is None:
            findings.skipped_lines += kind in ("user", "assistant")  # another type may have any shape
            continue
        row.id = message_id
        row.type = kind
        yield from_version_2(row)
