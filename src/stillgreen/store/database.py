"""The database that holds runs and artifacts: what it must do, and the one on SQLite.

Unlike a worktree's journal it uses a write-ahead log, where a durable commit is one sync. Older SQLite can lose commits
when two processes checkpoint that log at once, so every write, and the close, is done under a lock of our own.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, Protocol, TypeVar

from stillgreen.errors import StorageError
from stillgreen.store.journal import address_of
from stillgreen.store.locks import FileLock
from stillgreen.util.files import make_private, write_private
from stillgreen.util.locations import worktree_folder

Result = TypeVar("Result")
WAIT_SECONDS = 30.0
# In order. {bytes} and {packed} are each database's own words.
MIGRATIONS = (
    (
        "CREATE TABLE runs (id TEXT PRIMARY KEY, uid TEXT NOT NULL UNIQUE, skill TEXT, goal TEXT, status TEXT, "
        "owner TEXT, revision BIGINT, sequence BIGINT, updated BIGINT, head {bytes}, exact {bytes}, lease BIGINT)",
        "CREATE INDEX runs_by_lease ON runs (lease) WHERE lease IS NOT NULL",
        "CREATE TABLE run_events (uid TEXT, sequence BIGINT, digest {bytes}, body {bytes}, "
        "PRIMARY KEY (uid, sequence)) {packed}",
        "CREATE TABLE checkpoints (uid TEXT PRIMARY KEY, digest {bytes}, seal {bytes}, body {bytes})",
        "CREATE TABLE artifacts (id TEXT PRIMARY KEY, label TEXT, origin TEXT, run TEXT, created BIGINT, "
        "size BIGINT, body {bytes}, exact {bytes})",
        "CREATE INDEX artifacts_to_redact ON artifacts (run) WHERE exact IS NOT NULL",
    ),
)
_APPLICATION_ID = 0x53477275


class Database(Protocol):
    #: Where it is, fit to be shown.
    name: str
    #: A transaction waits on a network.
    is_remote: bool
    #: What a query ends with to hold its rows; and to do so passing over those that others hold.
    for_update: str
    skip_locked: str
    #: The time by the database's clock, in milliseconds, as SQL.
    now: str

    def transact(self, work: Callable[[], Result], *, write: bool) -> Result:
        """Run `work` in one transaction. If the connection is lost, it may be run again."""

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]: ...

    def close(self) -> None: ...


def store_location(given: str | os.PathLike[str] | None, root: str) -> str:
    return os.fspath(given or os.environ.get("STILLGREEN_STORE") or os.path.join(worktree_folder(root), "runs.db"))


def open_database(location: str, *, create: bool = True) -> Database:
    """`location` is a file or a PostgreSQL URL. Without `create`, a file that is not there reads as empty."""
    if location.startswith(("postgres://", "postgresql://")):
        from stillgreen.store.postgres import PostgresDatabase

        return PostgresDatabase(location)
    if "://" in location:
        raise StorageError("A store is the name of a file, or a URL that starts with postgresql://.")
    return SQLiteDatabase(location if create or os.path.exists(location) else ":memory:")


class SQLiteDatabase:
    is_remote = False
    for_update = skip_locked = ""
    now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"

    def __init__(self, path: str) -> None:
        self.name = path
        self._turn = threading.RLock()
        self._lock: AbstractContextManager[None] = nullcontext()
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        try:
            if path != ":memory:":
                self._open(os.path.realpath(path))
            with self._lock:
                self._migrate()
        except (OSError, sqlite3.Error, StorageError) as error:
            self.close()
            raise self._explained(error) from None

    def _open(self, path: str) -> None:
        self._db.close()
        address = address_of(path)
        if os.path.isfile(path) and not (os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)):
            # With no log beside it nobody has it open, and SQLite could not make one here.
            address += "?mode=ro" if os.path.exists(f"{path}-wal") else "?immutable=1"
        else:
            if os.path.isfile(path) and not os.path.exists(f"{path}.lock"):
                with open(path, "rb") as file:
                    if file.read(6) not in (b"", b"SQLite"):
                        raise StorageError(f"{self.name} is not a store. Name another file.")
            make_private(os.path.dirname(path))
            self._lock = lock = FileLock(f"{path}.lock", WAIT_SECONDS)
            with lock:
                if os.path.exists(path) and not os.path.getsize(path) and os.fstat(lock.descriptor).st_size:
                    raise sqlite3.DatabaseError("it has been emptied")
                if not os.path.exists(path):
                    os.ftruncate(lock.descriptor, 0)
                write_private(path, b"", append=True)
        self._db = sqlite3.connect(
            address, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA secure_delete = FAST")

    def _migrate(self) -> None:
        ((version,),), ((mark,),) = self.execute("PRAGMA user_version"), self.execute("PRAGMA application_id")
        if mark != _APPLICATION_ID and self.execute("SELECT 1 FROM sqlite_master"):
            raise StorageError(f"{self.name} is another program's database. Name another file.")
        if version > len(MIGRATIONS):
            raise StorageError(f"{self.name} is in format {version}, from a newer stillgreen. Upgrade to use it.")
        if version < len(MIGRATIONS):
            statements = [s.format(bytes="BLOB", packed="WITHOUT ROWID") for step in MIGRATIONS[version:] for s in step]
            marks = f"PRAGMA user_version = {len(MIGRATIONS)}; PRAGMA application_id = {_APPLICATION_ID}"
            self._db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {'; '.join(statements)}; {marks}; COMMIT")
        if isinstance(self._lock, FileLock):
            os.ftruncate(self._lock.descriptor, 1)  # which tells an emptied store from a new one

    def transact(self, work: Callable[[], Result], *, write: bool) -> Result:
        try:
            with self._turn, self._lock if write else nullcontext():
                self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                try:
                    result = work()
                    self._db.execute("COMMIT")
                    return result
                finally:
                    if self._db.in_transaction:
                        self._db.execute("ROLLBACK")
        except (TimeoutError, sqlite3.Error) as error:
            raise self._explained(error) from None

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        return self._db.execute(statement, values).fetchall()

    def close(self) -> None:
        with self._turn:
            lock, self._lock = self._lock, nullcontext()
            with suppress(TimeoutError), lock:
                self._db.close()
            if isinstance(lock, FileLock):
                lock.close()

    def _explained(self, error: Exception) -> StorageError:
        if isinstance(error, StorageError):
            return error
        if type(error) is sqlite3.DatabaseError:
            return damaged(self.name, str(error))
        return StorageError(f"The store {self.name} cannot be used: {getattr(error, 'strerror', None) or error}.")


def damaged(name: str, how: str) -> StorageError:
    return StorageError(f"The store {name} is damaged: {how}. `stillgreen run recover` saves what can be read.")
