"""The database of runs and artifacts in one SQLite file.

Unlike a worktree's journal it uses a write-ahead log, where a durable commit is one sync. Older SQLite can lose commits
when two processes checkpoint that log at once, so every write, and the close, is done under a lock of our own.

The lock's file is also a marker. It is one byte long once the store has its tables, which is how a store that has been
emptied is told from a new one.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from stillgreen.errors import StorageError
from stillgreen.store.journal import address_of, file_identity
from stillgreen.store.locks import FileLock
from stillgreen.store.runs.database import (
    APPLICATION_ID,
    MIGRATIONS,
    WAIT_SECONDS,
    Result,
    damaged,
    require_known_format,
)
from stillgreen.util.files import make_private, write_private

IN_MEMORY = ":memory:"
_FILE_SIGNATURE = b"SQLite"


def lock_path(path: str) -> str:
    """Return the path of the lock file that lies beside a store."""
    return f"{os.path.realpath(path)}.lock"


class SQLiteDatabase:
    """A `Database` in the file at `path`, or in memory. A file that cannot be written is opened for reading."""

    is_remote = False
    # A write transaction holds the whole file, so there is no need to hold rows.
    for_update = ""
    skip_locked = ""
    now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"

    def __init__(self, path: str) -> None:
        self.name = path
        #: The file that is open, and which one it is. A database in memory has neither.
        self._path = ""
        self._identity = 0
        self._thread_lock = threading.RLock()
        self._process_lock: AbstractContextManager[None] = nullcontext()
        self._connection = sqlite3.connect(IN_MEMORY, isolation_level=None, check_same_thread=False)
        try:
            if path != IN_MEMORY:
                self._connect_to_file(os.path.realpath(path))
            with self._process_lock:
                self._migrate()
        except (OSError, sqlite3.Error, StorageError) as error:
            self.close()
            raise self._explained(error) from None

    def transact(self, work: Callable[[], Result], *, write: bool) -> Result:
        """Run `work` in one transaction."""
        try:
            with self._thread_lock, self._process_lock if write else nullcontext():
                self._require_same_file()
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                try:
                    result = work()
                    self._connection.execute("COMMIT")
                    return result
                finally:
                    if self._connection.in_transaction:
                        self._connection.execute("ROLLBACK")
        except (TimeoutError, sqlite3.Error) as error:
            raise self._explained(error) from None

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """Run a statement within the transaction that is open, and return its rows."""
        return self._connection.execute(statement, values).fetchall()

    def close(self) -> None:
        """Close the connection, under the lock, since that checkpoints the log. It may be called again."""
        with self._thread_lock:
            lock = self._process_lock
            self._process_lock = nullcontext()
            with suppress(TimeoutError), lock:
                self._connection.close()
            if isinstance(lock, FileLock):
                lock.close()

    def _connect_to_file(self, path: str) -> None:
        self._connection.close()
        address = address_of(path)
        is_writable = os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)
        if os.path.isfile(path) and not is_writable:
            # With no log beside it nobody has it open, and SQLite could not make one here.
            address += "?mode=ro" if os.path.exists(f"{path}-wal") else "?immutable=1"
        else:
            self._refuse_foreign_file(path)
            self._prepare_for_writing(path)
        self._path = path
        self._identity = file_identity(path)
        self._connection = sqlite3.connect(
            address, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        self._connection.execute("PRAGMA synchronous = FULL")
        self._connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain sync leaves data in the drive's cache
        self._connection.execute("PRAGMA secure_delete = FAST")

    def _require_same_file(self) -> None:
        """SQLite would go on writing to a file that has been set aside, where nobody will look."""
        if self._path and file_identity(self._path) != self._identity:
            raise StorageError(f"The store {self.name} was moved or replaced while it was open. Open it again.")

    def _refuse_foreign_file(self, path: str) -> None:
        """A file with no lock beside it has never been our store here, so it must at least be SQLite's."""
        if os.path.isfile(path) and not os.path.exists(lock_path(path)):
            with open(path, "rb") as file:
                start = file.read(len(_FILE_SIGNATURE))
            if start not in (b"", _FILE_SIGNATURE):
                raise StorageError(f"{self.name} is not a store. Name another file.")

    def _prepare_for_writing(self, path: str) -> None:
        """Open the lock, and create the file for its owner alone if it is not there."""
        make_private(os.path.dirname(path))
        lock = FileLock(lock_path(path), WAIT_SECONDS)
        self._process_lock = lock
        with lock:
            had_tables = os.fstat(lock.descriptor).st_size > 0
            if not os.path.exists(path):
                os.ftruncate(lock.descriptor, 0)
            elif had_tables and not os.path.getsize(path):
                raise sqlite3.DatabaseError("it has been emptied")
            write_private(path, b"", append=True)

    def _migrate(self) -> None:
        version = self.execute("PRAGMA user_version")[0][0]
        application = self.execute("PRAGMA application_id")[0][0]
        if application != APPLICATION_ID and self.execute("SELECT 1 FROM sqlite_master"):
            raise StorageError(f"{self.name} is another program's database. Name another file.")
        require_known_format(self.name, version)
        if version < len(MIGRATIONS):
            script = ["PRAGMA journal_mode = WAL", "BEGIN"]
            for migration in MIGRATIONS[version:]:
                script += [statement.format(bytes="BLOB", packed="WITHOUT ROWID") for statement in migration]
            script += [f"PRAGMA user_version = {len(MIGRATIONS)}", f"PRAGMA application_id = {APPLICATION_ID}"]
            self._connection.executescript("; ".join([*script, "COMMIT"]))
        if isinstance(self._process_lock, FileLock):
            os.ftruncate(self._process_lock.descriptor, 1)  # the store has its tables

    def _explained(self, error: Exception) -> StorageError:
        if isinstance(error, StorageError):
            return error
        if type(error) is sqlite3.DatabaseError:  # its subclasses are for other faults, such as a full disk
            return damaged(self.name, str(error))
        cause = getattr(error, "strerror", None) or error
        return StorageError(f"The store {self.name} cannot be used: {cause}.")
