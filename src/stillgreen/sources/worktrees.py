"""Reads a watched worktree: its state as it is now, or its journal as a source of events.

Hooks wait for whoever has the journal open. That is true of a reader too, since in a rollback journal an open read
transaction keeps a writer from committing. So three things hold here:

1. A reader syncs, and takes what it needs, in one short transaction.
2. Work that grows with the journal is done on a snapshot: rows are copied into memory undecoded, and the transaction
   ends before any is looked at. The state and the events are therefore those of one moment, whatever hooks record or
   expire meanwhile.
3. A reader records no event of its own. Its sync records only what any hook would have found.

Where the store cannot be written, the sync happens in memory, and its events are in the snapshot all the same.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from msgspec import Struct

from stillgreen.core.events import Event, ordinal
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.errors import InputError
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.sync import DiskFull, SyncState, Tracker, report_failure, tracking
from stillgreen.store.journal import JournalCopy


class Current(Struct, frozen=True):
    """A worktree's state as one session sees it, just after the files were compared with the record."""

    state: State
    settings: Settings


class WorktreeSource(Struct, frozen=True):
    """A snapshot of a worktree's journal. It holds no lock, and does not change."""

    #: Over the copy, for reading only: the latest state, each session's view of it, and what each event changed.
    journaled: JournaledState
    settings: Settings
    sync_state: SyncState

    def start(self) -> State:
        """Return the state before the oldest event that the journal keeps."""
        return self.journaled.beginning()

    def events(self, kinds: tuple[str, ...] = ()) -> Iterator[Event]:
        """Yield the events of all sessions, or only those with one of the tags in `kinds`."""
        return (event for event, _ in self.journaled.events(kinds=kinds))


@contextmanager
def synced(root: str, settings: Settings | None = None, *, graded: bool = False) -> Iterator[Tracker]:
    """Sync a worktree, and keep the transaction open for a short read. Hooks wait until the block ends.

    With `graded`, the changes that keep checks stale are graded.
    """
    was_given = False
    is_read = False
    for in_memory in (False, True):
        try:
            with tracking(root, settings=settings, in_memory=in_memory) as tracker:
                tracker.sync()
                if graded:
                    tracker.changes.record_grades()
                tracker.save()  # so that a full disk shows now, while there is time to go on without it
                was_given = True
                yield tracker
                is_read = True
            return
        except DiskFull:
            if is_read:
                return  # only the commit failed, and the next sync does its work again
            if in_memory or was_given:
                raise


def current(
    root: str, session: str | None = None, *, settings: Settings | None = None, graded: bool = False
) -> Current:
    """Return a worktree's state as it is now. `session` is as for `choose_session`, and `graded` for `synced`."""
    with synced(root, settings, graded=graded) as tracker:
        key = choose_session(tracker.journaled, session)
        return Current(tracker.journaled.seen_by(key), tracker.settings)


@contextmanager
def open_worktree(
    root: str,
    *,
    settings: Settings | None = None,
    latest: int | None = None,
    before_copy: Callable[[Tracker], None] | None = None,
) -> Iterator[WorktreeSource]:
    """Sync a worktree, and give a snapshot of its journal for as long a read as need be.

    With `latest`, only so many of the latest events are in it, so it is fit for listing and not for folding.
    `before_copy` does a short piece of work in the sync's own transaction, which spares it a second sync.
    """
    with synced(root, settings) as tracker:
        if before_copy:
            before_copy(tracker)
        journaled = tracker.journaled
        first = 0 if latest is None else ordinal(journaled.state.last_event) - latest + 1
        rows = journaled.journal.rows(first)
    try:
        with closing(JournalCopy(rows)) as copy:
            journaled.journal = copy
            yield WorktreeSource(journaled, tracker.settings, tracker.memory)
    except sqlite3.Error as error:  # a row that cannot be decoded shows only once its transaction is over
        report_failure(error, tracker)


def choose_session(journaled: JournaledState, wanted: str | None) -> str:
    """Return the key of the session whose id starts or ends with `wanted`; "" if none is wanted."""
    if not wanted:
        return ""
    for key in journaled.sessions():
        if split_session_key(key).id.startswith(wanted) or key.endswith(wanted):
            return key
    raise InputError(
        f"No session here has an id that starts or ends with {wanted!r}. Leave out --session for the latest."
    )
