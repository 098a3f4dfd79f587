"""Brings a worktree's journal up to date: drains the inbox, reads what hooks omit, and scans the files.

All of it happens in one transaction, which `tracking` holds, so a sync that is killed leaves no trace and the next one
does its work. The order within a sync matters:

1. The inbox is read, and then the transcripts that its payloads name.
2. The inbox is read again, since a result that was just found in a transcript may belong to a call posted meanwhile.
3. The files are scanned once. The changes are not recorded yet, but are dealt out among the events by their times.
4. The hooks' events are recorded in order, then what only the transcripts knew, and last the remaining changes.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from stillgreen.config import Config
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.live.calls import CallRecorder
from stillgreen.live.changes import ChangeRecorder
from stillgreen.live.checkouts import Handover
from stillgreen.live.hook_events import HookRecorder
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.posted import PostedHook, earliest_deletions, read_new_hooks
from stillgreen.live.sync_state import SyncState, decode_sync_state, encode_sync_state
from stillgreen.live.transcripts import Omitted, TranscriptFollower
from stillgreen.store import inbox, records
from stillgreen.store.faults import log_fault
from stillgreen.store.journal import Journal, identity_of, is_damage, is_lack_of_room
from stillgreen.util.locations import worktree_folder

__all__ = ["LOCK_SECONDS", "DiskFull", "SyncState", "Tracker", "report_failure", "tracking"]

#: How long to wait for another process's transaction.
LOCK_SECONDS = 8.0
#: A damaged journal is set aside, and the second attempt opens what was saved of it.
_OPENING_ATTEMPTS = 2


class DiskFull(InputError):
    """The journal could be opened, but there was no room for what had to be written."""


class Tracker:
    """A worktree's journal and state, within one transaction."""

    def __init__(self, root: str, journal: Journal, identity: int, settings: Settings) -> None:
        self.settings = settings
        self.store = worktree_folder(root)
        #: Which file the journal is. Damage is held against that one, and never against one that has replaced it.
        self.identity = identity
        self._root = root
        try:
            self.journaled = JournaledState(journal, root.replace(os.sep, "/"), settings.limits)
            self._stored_memory = journal.get(records.SYNC_STATE) or b"{}"
        except BaseException:
            journal.close()
            raise
        #: What the sync before this one left. It is stored beside the state, and is no part of it.
        self.memory = decode_sync_state(self._stored_memory)
        self.changes = ChangeRecorder(self.journaled, settings, self.memory.calls.touches, self.memory.calls.reports)
        self.calls = CallRecorder(self.journaled, self.changes, self.memory.calls, settings)
        self._hooks = HookRecorder(self.journaled, self.changes, self.calls, self.memory, settings)

    def sync(self, *, scan_seconds: float | None = None, then: Callable[[], None] | None = None) -> None:
        """Record all that has happened since the last sync. `then` may record calls of its own, after the hooks'.

        With `scan_seconds`, the files are scanned even if earlier scans ran out of time.
        """
        posted = read_new_hooks(self._root, self.store, self.memory)
        omitted = self._read_transcripts(posted)
        posted += read_new_hooks(self._root, self.store, self.memory)
        self.changes.scan(earliest_deletions(posted), self.memory.scans, scan_seconds)
        self._hooks.record(posted if self.settings.enabled else [], omitted)
        if then:
            then()
        self.changes.finish(checks_ended=self.calls.checks_ended)

    def save(self) -> None:
        """Write the state, and what the next sync needs, into the transaction."""
        self.journaled.save()
        encoded = encode_sync_state(self.memory)
        if encoded != self._stored_memory:
            self.journaled.journal.put(records.SYNC_STATE, encoded)

    def _read_transcripts(self, posted: list[PostedHook]) -> Omitted:
        follower = TranscriptFollower(self.memory.cursors)
        for hook in posted:
            event = hook.event
            for path in filter(None, (event.transcript, event.subagent_transcript)):
                follower.follow(
                    path,
                    host=event.host,
                    session=event.session,
                    session_id=split_session_key(event.session).id,
                    has_history=event.has_history,
                    time_ns=hook.time_ns,
                )
        return follower.catch_up()


@contextmanager
def tracking(
    root: str, *, settings: Settings | None = None, must_write: bool = False, in_memory: bool = False
) -> Iterator[Tracker]:
    """Give a tracker for one transaction, which is committed when the block ends without an error.

    Where the store cannot be written, the tracker works `in_memory`, unless `must_write`. If the journal proves to be
    damaged within the block, it is set aside and InputError is raised.
    """
    store = worktree_folder(root)
    tracker = _start_tracker(root, store, settings or Config().settings(root), must_write, in_memory)
    journal = tracker.journaled.journal
    try:
        yield tracker
        tracker.save()
        journal.commit()
    except sqlite3.Error as error:
        journal.close()
        report_failure(error, tracker)
    finally:
        journal.close()
    if journal.writable:
        inbox.discard(store, tracker.memory.drained)
        tracker.calls.witness.clear()
        for handover in tracker.calls.handovers:
            _hand_over(handover)


def report_failure(error: sqlite3.Error, tracker: Tracker) -> NoReturn:
    """Raise InputError for a failure of the tracker's journal, which must be closed. If it is damaged, set it aside."""
    _set_aside_if_damaged(error, tracker.store, tracker.identity)
    raise InputError(
        "The journal was damaged. It is set aside, and what could be read is saved. Run this again."
    ) from None


def _hand_over(handover: Handover) -> None:
    """Record runs in the checkout that they were made in. No lock is held, so two such syncs cannot deadlock."""
    root = os.path.normpath(handover.root)
    try:
        with tracking(root, must_write=True) as tracker:
            if tracker.settings.enabled:
                tracker.sync(then=lambda: tracker.calls.take_over(handover))
    except (InputError, OSError) as error:
        log_fault(f"a run in {root} could not be recorded there: {error}")


def _start_tracker(root: str, store: str, settings: Settings, must_write: bool, in_memory: bool) -> Tracker:
    for _ in range(_OPENING_ATTEMPTS):
        identity = identity_of(store)
        try:
            journal = Journal(store, write=False, wait=LOCK_SECONDS) if in_memory else _open_journal(store, must_write)
            return Tracker(root, journal, identity, settings)
        except sqlite3.Error as error:
            _set_aside_if_damaged(error, store, identity)
    raise InputError(f"The journal in {store} is damaged again and again. Check the disk, and run `stillgreen doctor`.")


def _open_journal(store: str, must_write: bool) -> Journal:
    try:
        return Journal(store, write=True, wait=LOCK_SECONDS)
    except (OSError, sqlite3.OperationalError) as error:
        if must_write:
            raise InputError(
                f"The journal in {store} cannot be written: {error}. Check its permissions and free space."
            ) from None
        return Journal(store, write=False, wait=LOCK_SECONDS)


def _set_aside_if_damaged(error: sqlite3.Error, store: str, identity: int) -> None:
    """Replace a damaged journal with what can be read of it. For any other error, raise InputError."""
    if is_lack_of_room(error):
        raise DiskFull(f"The journal in {store} cannot be written: {error}. Free some space on that disk.") from None
    if not is_damage(error):
        raise _unusable(store, error) from None
    from stillgreen.store.salvage import recover_journal

    try:
        set_aside = recover_journal(store, identity)
    except OSError as cause:
        raise _unusable(store, cause) from None
    if set_aside:
        log_fault(f"the journal was damaged ({error}) and is now {set_aside}")


def _unusable(store: str, cause: Exception) -> InputError:
    return InputError(f"The journal in {store} cannot be used: {cause}. Run `stillgreen doctor`.")
