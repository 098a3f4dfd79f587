"""The database of runs and artifacts on PostgreSQL, for workers on several machines."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from stillgreen.errors import StorageError
from stillgreen.store.runs.database import APPLICATION_ID, MIGRATIONS, WAIT_SECONDS, Result, require_known_format
from stillgreen.util.redact import redact
from stillgreen.util.retries import attempts

try:
    import psycopg
except ImportError:
    raise StorageError("A PostgreSQL store needs stillgreen's `postgres` extra. Install it with that.") from None

_CONNECT_SECONDS = 10
_OPENING_ATTEMPTS = 21
_OPENING_PAUSE = 0.25
_FIRST_RECONNECTING_PAUSE = 0.05
_LONGEST_RECONNECTING_PAUSE = 1.0
_RESTARTING = re.compile("refused|database system is|closed the connection|terminating")
# These last for one transaction, because a pooler such as PgBouncer then gives the connection to another client.
# A worker that is paused inside a transaction must not hold its run for ever.
_TRANSACTION_SETTINGS = (
    "SET LOCAL search_path = stillgreen; SET LOCAL synchronous_commit = on; "
    f"SET LOCAL idle_in_transaction_session_timeout = '20s'; SET LOCAL lock_timeout = '{WAIT_SECONDS:g}s'"
)


class PostgresDatabase:
    """A `Database` in the schema `stillgreen` of the server at `url`. It waits for a server that is restarting."""

    is_remote = True
    for_update = " FOR UPDATE"
    skip_locked = " FOR UPDATE SKIP LOCKED"
    now = "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"

    def __init__(self, url: str) -> None:
        self.name = _without_credentials(url)
        self._url = url
        self._thread_lock = threading.RLock()
        self._is_closed = False
        self._connect_once_started()
        try:
            self.transact(self._migrate, write=True)
        except StorageError:
            self.close()
            raise

    def transact(self, work: Callable[[], Result], *, write: bool) -> Result:
        """Run `work` in one transaction, and again on a new connection if that one is lost."""
        with self._thread_lock:
            if self._is_closed:
                raise StorageError(f"The store {self.name} has been closed.")
            try:
                for attempt in attempts(
                    self._is_connection_lost,
                    seconds=WAIT_SECONDS,
                    first_pause=_FIRST_RECONNECTING_PAUSE,
                    longest_pause=_LONGEST_RECONNECTING_PAUSE,
                ):
                    with attempt:
                        result = self._transact_once(work, write=write)
            except psycopg.Error as error:
                raise self._explained(error) from None
        return result

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """Run a statement within the transaction that is open, and return its rows."""
        cursor = self._connection.execute(statement.replace("?", "%s"), values or None)
        return cursor.fetchall() if cursor.description else []

    def close(self) -> None:
        """Close the connection for good."""
        with self._thread_lock:
            self._is_closed = True
            self._connection.close()

    def _connect_once_started(self) -> None:
        try:
            for attempt in attempts(
                _is_restarting, most=_OPENING_ATTEMPTS, first_pause=_OPENING_PAUSE, longest_pause=_OPENING_PAUSE
            ):
                with attempt:
                    self._connect()
        except psycopg.Error as error:
            raise self._explained(error) from None

    def _connect(self) -> None:
        # A prepared statement belongs to one of the server's connections, which a pooler does not keep for us.
        self._connection = psycopg.connect(
            self._url, autocommit=True, connect_timeout=_CONNECT_SECONDS, prepare_threshold=None
        )

    def _transact_once(self, work: Callable[[], Result], *, write: bool) -> Result:
        if self._connection.closed:
            self._connect()
        self._connection.isolation_level = None if write else psycopg.IsolationLevel.REPEATABLE_READ
        with self._connection.transaction():
            self._connection.execute(_TRANSACTION_SETTINGS)
            return work()

    def _is_connection_lost(self, error: BaseException) -> bool:
        return isinstance(error, psycopg.Error) and self._connection.closed

    def _migrate(self) -> None:
        self.execute("SELECT pg_advisory_xact_lock(?)", (APPLICATION_ID,))
        # A query, since `to_regclass` may answer from a cache that is older than the lock.
        if not self.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'stillgreen' AND tablename = 'format'"):
            self.execute("CREATE SCHEMA IF NOT EXISTS stillgreen")
            self.execute("CREATE TABLE stillgreen.format AS SELECT 0 AS version")
        version = self.execute("SELECT version FROM stillgreen.format")[0][0]
        require_known_format(self.name, version)
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            for statement in migration:
                self.execute(statement.format(bytes="BYTEA", packed=""))
            self.execute("UPDATE stillgreen.format SET version = ?", (number,))

    def _explained(self, error: Exception) -> StorageError:
        first_line = str(error).strip().partition("\n")[0]
        return StorageError(f"The store {self.name} cannot be used: {redact(first_line)}.")


def _is_restarting(error: BaseException) -> bool:
    return isinstance(error, psycopg.Error) and bool(_RESTARTING.search(str(error)))


def _without_credentials(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise StorageError("The store's URL cannot be read. It looks like postgresql://user@host/database.") from None
    server = parts.netloc.rpartition("@")[2]
    return f"postgresql://{server}{parts.path}"
