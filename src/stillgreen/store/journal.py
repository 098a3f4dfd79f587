"""One worktree's events, and the named records that are kept beside them, in SQLite.

- Events are numbered without gaps, and never change. They are appended at one end, and expire at the other.
- A record is replaced whole. Some are checkpoints and some are the only copy of what they hold; see `records`.
- A `Journal` is one transaction, so a checkpoint always describes the events that were committed with it.

It uses a rollback journal, not a write-ahead log: that needs no writable folder to be read, and is free of the
bug by which older SQLite loses commits when two processes checkpoint at once. Writes are few and batched. The price
is that an open reader holds up a writer's commit, so a long read is made on a `JournalCopy`.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from msgspec import Struct

from stillgreen.errors import InputError
from stillgreen.store import records
from stillgreen.store.locks import FileLock
from stillgreen.util.files import make_private, write_private

FILE = "journal.db"
#: A number beyond that of any event.
LAST = 2**62
# In order. `user_version` counts those that have been applied.
_MIGRATIONS = (
    (
        "CREATE TABLE events (number INTEGER PRIMARY KEY, recorded REAL, type TEXT, body BLOB, changes TEXT)",
        "CREATE TABLE records (name TEXT PRIMARY KEY, written REAL, body BLOB) WITHOUT ROWID",
    ),
    # The tables are as they were. The number keeps an older release from misreading the state; see `core.codec`.
    (),
)
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_DAY_SECONDS = 86400
#: It sorts after every other character, so it ends the range of names that have a prefix.
_HIGHEST = "\U0010ffff"
_INSERT_EVENT = "INSERT INTO events VALUES (?, ?, ?, ?, ?)"
_REPLACE_RECORD = "REPLACE INTO records VALUES (?, ?, ?)"

_EventRow = tuple[int, float, str, bytes, str]


class Damaged(sqlite3.DatabaseError):
    """What SQLite cannot notice: a row whose content is no longer what was written."""

    sqlite_errorname = _DAMAGE[0]


class Rows(Struct, frozen=True):
    """The content of a journal at one moment, not decoded."""

    events: list[_EventRow]
    records: list[tuple[str, float, bytes]]


def is_damage(error: sqlite3.Error) -> bool:
    """Say whether an error means that the file is damaged, and not just busy or out of reach."""
    return getattr(error, "sqlite_errorname", "").startswith(_DAMAGE)


def is_lack_of_room(error: sqlite3.Error) -> bool:
    """Say whether a write failed as it does on a full disk, or past a quota."""
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")


def identity_of(store: str) -> int:
    """Return the `file_identity` of a store's journal."""
    return file_identity(os.path.join(store, FILE))


def file_identity(path: str) -> int:
    """Return a number that tells a file from one that later takes its place; 0 if there is none."""
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def address_of(path: str) -> str:
    """Return the URI by which SQLite opens a file."""
    return "file:" + path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")


@contextmanager
def sole_writer(store: str, wait: float) -> Iterator[None]:
    """Keep every other writer out of a store. Raises TimeoutError after `wait` seconds.

    SQLite's own lock is on the file, so it cannot keep a writer from committing to one that is being replaced.
    """
    with closing(FileLock(os.path.join(store, f"{FILE}.lock"), wait)) as lock, lock:
        yield


class Journal:
    """One transaction. A writer holds the worktree's lock from start to `close`. A reader stores nothing."""

    def __init__(self, store: str, *, write: bool, wait: float) -> None:
        path = os.path.join(store, FILE)
        self.writable = write
        #: The events that were appended although they could not be stored.
        self._unsaved: list[_EventRow] = []
        with ExitStack() as held:
            if write:
                _prepare_for_writing(store, path)
                held.enter_context(sole_writer(store, wait))
            mode = "rw" if write else "ro"
            address = f"{address_of(path)}?mode={mode}" if os.path.exists(path) else ":memory:"
            self._db = sqlite3.connect(address, timeout=wait, isolation_level=None, uri=True)
            held.callback(self._db.close)
            self._db.text_factory = lambda data: data.decode(errors="replace")
            if write:
                self._db.execute("PRAGMA journal_mode = TRUNCATE")
                self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self._check_format(path)
            self._held = held.pop_all()

    def get(self, name: str) -> bytes | None:
        """Return a record, or None if there is none by that name."""
        row = self._db.execute("SELECT body FROM records WHERE name = ?", (name,)).fetchone()
        return bytes(row[0]) if row else None

    def names(self, prefix: str) -> list[str]:
        """List the names of the records that begin with `prefix`, the one written last at the end."""
        query = "SELECT name FROM records WHERE name > ? AND name < ? ORDER BY written"
        return [name for (name,) in self._db.execute(query, (prefix, prefix + _HIGHEST))]

    def put(self, name: str, body: bytes) -> None:
        """Store a record, in place of any by that name."""
        if self.writable:
            self._db.execute(_REPLACE_RECORD, (name, time.time(), body))

    def delete(self, name: str) -> None:
        """Remove a record."""
        if self.writable:
            self._db.execute("DELETE FROM records WHERE name = ?", (name,))

    def append(self, number: int, kind: str, body: bytes, changes: str, recorded: float = 0) -> None:
        """Add an event, with what it changed. It expires by the time `recorded`, which defaults to now."""
        row = (number, recorded or time.time(), kind, body, changes)
        if self.writable:
            self._db.execute(_INSERT_EVENT, row)
        else:
            self._unsaved.append(row)

    def events(self, start: int = 0, end: int = LAST, kinds: tuple[str, ...] = ()) -> Iterator[tuple[bytes, str]]:
        """Yield the body of each event from `start` to `end`, both included, and what it changed."""
        query = f"SELECT body, changes FROM events WHERE number BETWEEN ? AND ? {_of_kinds(kinds)} ORDER BY number"
        return self._db.execute(query, (start, end, *kinds))

    def rows(self, first: int = 0, kinds: tuple[str, ...] = ()) -> Rows:
        """Fetch the records and the events from `first` on, with any that could not be stored, for a copy.

        With `kinds`, only events with one of those tags are fetched. The index of files and the graph of packages are
        left out, since they are large and only a sync needs them.
        """
        query = f"SELECT * FROM events WHERE number >= ? {_of_kinds(kinds)}"
        events = self._db.execute(query, (first, *kinds)).fetchall()
        events += [row for row in self._unsaved if row[0] >= first and (not kinds or row[2] in kinds)]
        query = "SELECT * FROM records WHERE name != ? AND name NOT GLOB ?"
        kept = self._db.execute(query, (records.FILE_INDEX, records.PACKAGES + "*")).fetchall()
        return Rows(events, kept)

    def counts(self) -> dict[str, int]:
        """Count the events of each kind, the commonest first."""
        return dict(self._db.execute("SELECT type, count(*) FROM events GROUP BY type ORDER BY 2 DESC"))

    def expired(self, days: float, most: int) -> int:
        """Return the number of the last event that is older than `days`, among the `most` oldest.

        It is 0 until the oldest event is a day overdue, so that events expire in batches.
        """
        cutoff = time.time() - days * _DAY_SECONDS
        oldest = self._db.execute("SELECT recorded FROM events ORDER BY number LIMIT 1").fetchone()
        if oldest is None or oldest[0] > cutoff - _DAY_SECONDS:
            return 0
        rows = self._db.execute("SELECT number, recorded FROM events ORDER BY number LIMIT ?", (most,))
        return max((int(number) for number, recorded in rows if recorded < cutoff), default=0)

    def forget(self, through: int, names: list[str]) -> None:
        """Erase the events up to the number `through`, and the records in `names`."""
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute("DELETE FROM events WHERE number <= ?", (through,))
        self._db.executemany("DELETE FROM records WHERE name = ?", [(name,) for name in names])

    def forget_records(self, prefix: str, days: float) -> None:
        """Erase the records that begin with `prefix` and have not been written for `days`."""
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute(
            "DELETE FROM records WHERE name > ? AND name < ? AND written < ?",
            (prefix, prefix + _HIGHEST, time.time() - days * _DAY_SECONDS),
        )

    def verify(self) -> None:
        """Have SQLite check the whole file. Raises Damaged."""
        (verdict,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise Damaged(verdict)

    def commit(self) -> None:
        """End the transaction, and keep what it wrote."""
        if self._db.in_transaction:
            self._db.execute("COMMIT")

    def close(self) -> None:
        """Free the lock. What was not committed is dropped."""
        self._db.close()
        self._held.close()

    def _check_format(self, path: str) -> None:
        """A reader takes an older journal as it is, since every released format has the same tables."""
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(_MIGRATIONS):
            raise InputError(f"{path} is in format {version}, from a newer stillgreen. Upgrade to use it.")
        if self.writable:
            _migrate(self._db, version)
        elif version == 0:  # nothing has been written, so there are no tables to read
            self._db.close()
            self._db = _empty_in_memory()


class JournalCopy(Journal):
    """A journal's rows in memory, for reading only. It holds no lock, so it may stay open for any time."""

    def __init__(self, rows: Rows) -> None:
        self.writable = False
        self._unsaved = []
        self._held = ExitStack()
        self._db = _empty_in_memory()
        self._db.execute("BEGIN")
        self._db.executemany(_INSERT_EVENT, rows.events)
        self._db.executemany(_REPLACE_RECORD, rows.records)


def _of_kinds(kinds: tuple[str, ...]) -> str:
    """Return the clause that keeps only events with one of these tags, or "" to keep all."""
    placeholders = ", ".join("?" * len(kinds))
    return f"AND type IN ({placeholders})" if kinds else ""


def _prepare_for_writing(store: str, path: str) -> None:
    if not os.path.exists(path):
        make_private(store)
        write_private(path, b"", append=True)
    if not (os.access(path, os.W_OK) and os.access(store, os.W_OK)):
        raise PermissionError("it is read-only")  # SQLite would say so only at the earliest write


def _migrate(database: sqlite3.Connection, version: int) -> None:
    for number, statements in enumerate(_MIGRATIONS[version:], version + 1):
        for statement in statements:
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {number}")


def _empty_in_memory() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None)
    _migrate(database, 0)
    return database
