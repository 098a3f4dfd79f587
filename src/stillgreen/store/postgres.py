"""The database of runs and artifacts on PostgreSQL, for workers on several machines."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from stillgreen.errors import StorageError
from stillgreen.store.database import MIGRATIONS, WAIT_SECONDS, Result
from stillgreen.util.redact import redact

try:
    import psycopg
except ImportError:
    raise StorageError("A PostgreSQL store needs stillgreen's `postgres` extra. Install it with that.") from None

_OPENING_TRIES = 20
_RESTARTING = re.compile("refused|database system is|closed the connection|terminating")
_MIGRATION_LOCK = 0x53477275
# A worker that is paused inside a transaction must not hold its run for ever.
_SESSION = (
    "SET search_path = stillgreen; SET synchronous_commit = on; "
    f"SET idle_in_transaction_session_timeout = '20s'; SET lock_timeout = '{WAIT_SECONDS:g}s'"
)


class PostgresDatabase:
    is_remote = True
    for_update, skip_locked = " FOR UPDATE", " FOR UPDATE SKIP LOCKED"
    now = "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            raise StorageError(
                "The store's URL cannot be read. It looks like postgresql://user@host/database."
            ) from None
        self.name = f"postgresql://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._url, self._turn, self._is_closed = url, threading.RLock(), False
        for tries_left in range(_OPENING_TRIES, -1, -1):
            try:
                self._db = self._connect()
                break
            except psycopg.Error as error:
                if not (tries_left and _RESTARTING.search(str(error))):
                    raise self._explained(error) from None
                time.sleep(0.25)
        try:
            self.transact(self._migrate, write=True)
        except StorageError:
            self.close()
            raise

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self._url, autocommit=True, connect_timeout=10)
        connection.execute(_SESSION)
        return connection

    def _migrate(self) -> None:
        self.execute("SELECT pg_advisory_xact_lock(?)", (_MIGRATION_LOCK,))
        # A query, since `to_regclass` may answer from a cache that is older than the lock.
        if not self.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'stillgreen' AND tablename = 'format'"):
            self.execute("CREATE SCHEMA IF NOT EXISTS stillgreen")
            self.execute("CREATE TABLE stillgreen.format AS SELECT 0 AS version")
        ((version,),) = self.execute("SELECT version FROM stillgreen.format")
        if version > len(MIGRATIONS):
            raise StorageError(f"{self.name} is in format {version}, from a newer stillgreen. Upgrade to use it.")
        for number, step in enumerate(MIGRATIONS[version:], version + 1):
            for statement in step:
                self.execute(statement.format(bytes="BYTEA", packed=""))
            self.execute("UPDATE stillgreen.format SET version = ?", (number,))

    def transact(self, work: Callable[[], Result], *, write: bool) -> Result:
        """Waits for a server that is restarting."""
        limit, pause = time.monotonic() + WAIT_SECONDS, 0.05
        with self._turn:
            while not self._is_closed:
                try:
                    if self._db.closed:
                        self._db = self._connect()
                    self._db.isolation_level = None if write else psycopg.IsolationLevel.REPEATABLE_READ
                    with self._db.transaction():
                        return work()
                except psycopg.Error as error:
                    if not self._db.closed or time.monotonic() > limit:
                        raise self._explained(error) from None
                time.sleep(pause)
                pause = min(pause * 2, 1.0)
        raise StorageError(f"The store {self.name} has been closed.")

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        cursor = self._db.execute(statement.replace("?", "%s"), values or None)
        return cursor.fetchall() if cursor.description else []

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._db.close()

    def _explained(self, error: Exception) -> StorageError:
        cause = redact(str(error).strip().partition("\n")[0])
        return StorageError(f"The store {self.name} cannot be used: {cause}.")
