"""One worktree's events, and the records that are derived from them, in SQLite.

It uses a rollback journal, not a write-ahead log: that needs no writable folder to be read, and is free of the
bug by which older SQLite loses commits when two processes checkpoint at once. Writes are few and batched.
"""

import os
import sqlite3
import time
from collections.abc import Iterator

from stillgreen.errors import InputError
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


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(_DAMAGE)


class Damaged(sqlite3.DatabaseError):
    """What SQLite cannot notice: a row whose content is no longer what was written."""

    sqlite_errorname = _DAMAGE[0]


def identity_of(store: str) -> int:
    """Tells the journal from one that later takes its place."""
    try:
        return os.stat(os.path.join(store, FILE)).st_ino
    except OSError:
        return 0


def address_of(path: str) -> str:
    return "file:" + path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")


class Journal:
    """One transaction. A writer holds the worktree's lock from start to `close`."""

    def __init__(self, store: str, *, write: bool, wait: float) -> None:
        path = os.path.join(store, FILE)
        self.writable = write
        if write and not os.path.exists(path):
            make_private(store)
            write_private(path, b"", append=True)
        if write and not (os.access(path, os.W_OK) and os.access(store, os.W_OK)):
            raise PermissionError("it is read-only")  # SQLite would say so only at the earliest write
        address = f"{address_of(path)}?mode={'rw' if write else 'ro'}" if os.path.exists(path) else ":memory:"
        self._db = sqlite3.connect(address, timeout=wait, isolation_level=None, uri=True)
        self._db.text_factory = lambda data: data.decode(errors="replace")
        try:
            if write:
                self._db.execute("PRAGMA journal_mode = TRUNCATE")
                self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self._migrate(path)
        except BaseException:
            self._db.close()
            raise

    def _migrate(self, path: str) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(_MIGRATIONS):
            raise InputError(f"{path} is in format {version}, from a newer stillgreen. Upgrade to use it.")
        if version == 0 and not self.writable:
            self._db.close()
            self._db = sqlite3.connect(":memory:", isolation_level=None)
        elif not self.writable:
            return  # every released format has the same tables
        for number, statements in enumerate(_MIGRATIONS[version:], version + 1):
            for statement in (*statements, f"PRAGMA user_version = {number}"):
                self._db.execute(statement)

    def get(self, name: str) -> bytes | None:
        row = self._db.execute("SELECT body FROM records WHERE name = ?", (name,)).fetchone()
        return bytes(row[0]) if row else None

    def names(self, prefix: str) -> list[str]:
        rows = self._db.execute(
            "SELECT name FROM records WHERE name > ? AND name < ? ORDER BY written", (prefix, prefix + "\U0010ffff")
        )
        return [name for (name,) in rows]

    def put(self, name: str, body: bytes) -> None:
        if self.writable:
            self._db.execute("REPLACE INTO records VALUES (?, ?, ?)", (name, time.time(), body))

    def delete(self, name: str) -> None:
        if self.writable:
            self._db.execute("DELETE FROM records WHERE name = ?", (name,))

    def append(self, number: int, kind: str, body: bytes, changes: str, recorded: float = 0) -> None:
        if self.writable:
            self._db.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?)", (number, recorded or time.time(), kind, body, changes)
            )

    def events(self, start: int = 0, end: int = 2**62, kinds: tuple[str, ...] = ()) -> Iterator[tuple[bytes, str]]:
        """The body of each event from `start` to `end`, both included, and what it changed."""
        wanted = f"AND type IN ({', '.join('?' * len(kinds))})" if kinds else ""
        return self._db.execute(
            f"SELECT body, changes FROM events WHERE number BETWEEN ? AND ? {wanted} ORDER BY number",
            (start, end, *kinds),
        )

    def counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT type, count(*) FROM events GROUP BY type ORDER BY 2 DESC"))

    def expired(self, days: float, most: int) -> int:
        """The last of at most `most` leading events that are older than `days`; 0 if the oldest is not a day past."""
        oldest = time.time() - days * 86400
        head = self._db.execute("SELECT recorded FROM events ORDER BY number LIMIT 1").fetchone()
        if head is None or head[0] > oldest - 86400:
            return 0
        rows = self._db.execute("SELECT number, recorded FROM events ORDER BY number LIMIT ?", (most,))
        return max((int(number) for number, recorded in rows if recorded < oldest), default=0)

    def forget(self, through: int, names: list[str]) -> None:
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute("DELETE FROM events WHERE number <= ?", (through,))
        self._db.executemany("DELETE FROM records WHERE name = ?", [(name,) for name in names])

    def forget_records(self, prefix: str, days: float) -> None:
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute(
            "DELETE FROM records WHERE name > ? AND name < ? AND written < ?",
            (prefix, prefix + "\U0010ffff", time.time() - days * 86400),
        )

    def verify(self) -> None:
        if (verdict := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise Damaged(verdict)

    def commit(self) -> None:
        if self._db.in_transaction:
            self._db.execute("COMMIT")

    def close(self) -> None:
        self._db.close()
