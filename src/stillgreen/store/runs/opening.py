"""Finds a store of runs, and opens it with the database that its location calls for."""

import os

from stillgreen.errors import StorageError
from stillgreen.store.runs.database import Database
from stillgreen.store.runs.sqlite import IN_MEMORY, SQLiteDatabase
from stillgreen.util.locations import worktree_folder


def store_location(given: str | os.PathLike[str] | None, root: str) -> str:
    """Return the location that was given; or else that in $STILLGREEN_STORE; or else the worktree's own file."""
    return os.fspath(given or os.environ.get("STILLGREEN_STORE") or os.path.join(worktree_folder(root), "runs.db"))


def is_url(location: str) -> bool:
    """Say whether a location names a server rather than a file."""
    return "://" in location


def open_database(location: str, *, create: bool = True) -> Database:
    """Open a file or a PostgreSQL URL. Without `create`, a file that is not there reads as empty."""
    if location.startswith(("postgres://", "postgresql://")):
        from stillgreen.store.runs.postgres import PostgresDatabase  # its driver is an optional extra

        return PostgresDatabase(location)
    if is_url(location):
        raise StorageError("A store is the name of a file, or a URL that starts with postgresql://.")
    return SQLiteDatabase(location if create or os.path.exists(location) else IN_MEMORY)
