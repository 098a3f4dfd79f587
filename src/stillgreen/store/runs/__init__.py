"""The store of skill runs and their artifacts, on SQLite or PostgreSQL.

It is apart from a worktree's journal because a run must resume exactly, and may be shared between machines.
"""

from stillgreen.store.runs.log import RunLog, RunRow
from stillgreen.store.runs.opening import open_database, store_location

__all__ = ["RunLog", "RunRow", "open_database", "store_location"]
