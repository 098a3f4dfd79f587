"""What the database under a store of runs must do, and the tables that it holds."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from stillgreen.errors import StorageError

Result = TypeVar("Result")
#: How long a writer waits for its turn, or for a server that is restarting.
WAIT_SECONDS = 30.0
#: A number of rows that stands for all of them.
NO_LIMIT = 2**31
#: The number by which a database knows our files and our locks from those of other programs.
APPLICATION_ID = 0x53477275
#: In order. {bytes} and {packed} are each database's own words. The column `lease` holds a run's claim expiry.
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


class Database(Protocol):
    """A connection that threads may share. Statements mark their values with `?`."""

    #: Where it is, fit to be shown.
    name: str
    #: Whether a transaction waits on a network.
    is_remote: bool
    #: What a query ends with to hold its rows.
    for_update: str
    #: What a query ends with to hold its rows, passing over those that others hold.
    skip_locked: str
    #: The time by the database's clock, in milliseconds, as SQL.
    now: str

    def transact(self, work: Callable[[], Result], *, write: bool) -> Result:
        """Run `work` in one transaction. If the connection is lost, it may be run again."""

    def execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """Run a statement within the transaction that is open, and return its rows."""

    def close(self) -> None:
        """Close the connection."""


def query(database: Database, statement: str, values: Sequence[object] = ()) -> list[Any]:
    """Run one statement that only reads, in a transaction of its own, and return its rows."""
    return database.transact(lambda: database.execute(statement, values), write=False)


def commit(database: Database, statement: str, values: Sequence[object] = ()) -> list[Any]:
    """Run one statement that writes, in a transaction of its own, and return its rows."""
    return database.transact(lambda: database.execute(statement, values), write=True)


def require_known_format(name: str, version: int) -> None:
    """Refuse a store that has had migrations which this release does not know."""
    if version > len(MIGRATIONS):
        raise StorageError(f"{name} is in format {version}, from a newer stillgreen. Upgrade to use it.")


def damaged(name: str, how: str) -> StorageError:
    """Make the error for a store whose bytes are not those that were written."""
    return StorageError(f"The store {name} is damaged: {how}. `stillgreen run recover` saves what can be read.")
