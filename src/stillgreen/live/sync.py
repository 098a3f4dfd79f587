"""Brings a worktree's journal up to date: drains the inbox, reads what hooks omit, and scans the files."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from msgspec import DecodeError, Struct, field, json
from msgspec.structs import replace

from stillgreen.config import Config
from stillgreen.core.events import AgentEnd, CallResult, Compaction, Event, SessionEnd, SessionResume, ToolCall
from stillgreen.core.goal import is_continuation
from stillgreen.core.settings import Settings
from stillgreen.enrich import Enricher
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import text_field
from stillgreen.hosts.command_hooks import Cursor, Payload
from stillgreen.live.calls import CallMemory, CallRecorder
from stillgreen.live.changes import ChangeRecorder
from stillgreen.live.journaled_state import JournaledState
from stillgreen.store import inbox
from stillgreen.store.faults import log_fault
from stillgreen.store.journal import Journal, identity_of, is_damage
from stillgreen.util.locations import worktree_folder
from stillgreen.util.redact import excerpt, redact
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import iso_time

LOCK_SECONDS = 8.0
#: With a session, the name of the record of its advisor.
ADVISING = "advising "
_KEPT_CURSORS = 64
#: So many of the latest transcripts are read at every sync; others, when their session acts.
_FOLLOWED_CURSORS = 6


class SyncState(Struct):
    """What the tracker needs from one sync to the next. None of it is needed for a replay."""

    calls: CallMemory = field(default_factory=CallMemory)
    cursors: dict[str, Cursor] = {}
    #: Inbox files that are in the journal, and may not have been removed yet.
    drained: list[str] = []
    #: For each host, when its last event came, in seconds since the epoch.
    heard: dict[str, float] = {}
    #: For recent closing messages, their event, by inbox file.
    closings: dict[str, str] = {}


class _Record(Struct):
    name: str
    time_ns: int
    host: str
    payload: Payload
    gone: list[bytes]

    @property
    def session(self) -> str:
        return session_key(self.host, self.payload)


def session_key(host: str, payload: Payload) -> str:
    return f"{host}:{replace_surrogates(text_field(payload, 'session_id')[:100])}"


@contextmanager
def tracking(root: str, *, settings: Settings | None = None, must_write: bool = False) -> Iterator["Tracker"]:
    """A tracker for one transaction. Where the store cannot be written, it works in memory, unless `must_write`."""
    store, settings = worktree_folder(root), settings or Config().settings(root)
    for _ in range(2):
        tracker, identity = None, identity_of(store)
        try:
            tracker = Tracker(root, _open(store, must_write), settings)
            break
        except sqlite3.Error as error:
            _explain_or_set_aside(error, store, identity)
    if tracker is None:
        raise InputError(
            f"The journal in {store} is damaged again and again. Check the disk, and run `stillgreen doctor`."
        )
    journal = tracker.journaled.journal
    try:
        yield tracker
        tracker.save()
        journal.commit()
    except sqlite3.Error as error:
        journal.close()
        _explain_or_set_aside(error, store, identity)
        raise InputError(
            "The journal was damaged. It is set aside, and what could be read is saved. Run this again."
        ) from None
    finally:
        journal.close()
    if journal.writable:
        inbox.discard(store, tracker.memory.drained)


def _open(store: str, must_write: bool) -> Journal:
    try:
        return Journal(store, write=True, wait=LOCK_SECONDS)
    except (OSError, sqlite3.OperationalError) as error:
        if must_write:
            raise InputError(
                f"The journal in {store} cannot be written: {error}. Check its permissions and free space."
            ) from None
        return Journal(store, write=False, wait=LOCK_SECONDS)


def _explain_or_set_aside(error: sqlite3.Error, store: str, identity: int) -> None:
    try:
        if not is_damage(error):
            raise OSError(str(error))
        from stillgreen.store.salvage import recover_journal

        if kept := recover_journal(store, identity):
            log_fault(f"the journal was damaged ({error}) and is now {kept}")
    except OSError as cause:
        raise InputError(f"The journal in {store} cannot be used: {cause}. Run `stillgreen doctor`.") from None


class Tracker:
    def __init__(self, root: str, journal: Journal, settings: Settings) -> None:
        self.settings = settings
        self._store = worktree_folder(root)
        try:
            self.journaled = JournaledState(journal, root.replace(os.sep, "/"), settings.limits)
            self._stored_memory = journal.get("memory") or b"{}"
        except BaseException:
            journal.close()
            raise
        try:
            self.memory = json.decode(self._stored_memory, type=SyncState)
        except (DecodeError, UnicodeError):
            self.memory = SyncState()
        self.watch = ChangeRecorder(self.journaled, settings, self.memory.calls.touches, self.memory.calls.reports)
        self.calls = CallRecorder(self.journaled, self.watch, self.memory.calls, settings)
        #: What the transcripts gave, by session and call id.
        self._found: dict[tuple[str, str], tuple[ToolCall | None, CallResult]] = {}

    def sync(self, *, scan_seconds: float | None = None, then: Callable[[], None] | None = None) -> None:
        """`then` may record calls of its own, after those in the inbox."""
        records = self._read_inbox({})
        usage = self._catch_up(list(records.values()))
        # A result just read from a transcript may belong to a call that was posted meanwhile.
        records = self._read_inbox(records)
        gone = {path: record.time_ns for record in reversed(records.values()) for path in record.gone}
        self.watch.scan(gone, scan_seconds)
        for record in records.values() if self.settings.enabled else ():
            try:
                self._take(record, usage)
            except sqlite3.Error:
                raise
            except Exception as error:  # one bad payload must not hold up those behind it
                log_fault(redact(f"{record.host} {record.payload.get('hook_event_name')} was dropped: {error!r}"))
        for session in {session for session, _ in self._found} | usage.keys():
            self._settle(session, usage)
        if then:
            then()
        self.watch.finish(checks_ended=self.calls.checks_ended)

    def save(self) -> None:
        self.journaled.save()
        if (memory := json.encode(self.memory)) != self._stored_memory:
            self.journaled.journal.put("memory", memory)

    def _read_inbox(self, records: dict[str, _Record]) -> dict[str, _Record]:
        names, done = inbox.waiting(self._store), set(self.memory.drained)
        self.memory.drained = names
        for name in names:
            if name in done:
                continue
            try:
                stored, time_ns = inbox.read(self._store, name)
                fields: Any = stored
                records[name] = _Record(name, time_ns, fields["host"], dict(fields["payload"]), fields.get("gone", []))
            except (OSError, EOFError, ValueError, TypeError, KeyError) as error:
                log_fault(f"an inbox file could not be read and was dropped: {error!r}")
        return records

    def _catch_up(self, records: list[_Record]) -> dict[str, list[Event]]:
        cursors = self.memory.cursors
        usage: dict[str, list[Event]] = {}
        named = []
        for record in records:
            for key in ("transcript_path", "agent_transcript_path"):
                if (path := text_field(record.payload, key)) and record.host in HOSTS:
                    cursors[path] = cursors.pop(path) if path in cursors else _new_cursor(record, path)
                    named.append(path)
        for path in dict.fromkeys([*list(cursors)[-_FOLLOWED_CURSORS:], *named]):
            cursor, call = cursors[path], None
            if not os.path.isfile(path) or os.path.getsize(path) == cursor.offset:
                continue
            for event in HOSTS[cursor.host].part("hooks").catch_up(path, cursor):
                if isinstance(event, CallResult):
                    self._found[cursor.session, event.call_id] = (
                        call if call and call.call_id == event.call_id else None,
                        event,
                    )
                elif isinstance(event, ToolCall):
                    call = event
                else:
                    usage.setdefault(cursor.session, []).append(event)
        for path in list(cursors)[:-_KEPT_CURSORS]:
            del cursors[path]
        return usage

    def _take(self, record: _Record, usage: dict[str, list[Event]]) -> None:
        session, call = record.session, None
        events: list[Event] = HOSTS[record.host].part("hooks").translate(record.payload)
        if events:
            self.memory.heard[record.host] = record.time_ns / 1e9
        for event in events:
            if isinstance(event, ToolCall):
                call, event.agent = event, text_field(record.payload, "agent_id")[:100]
                if len(events) == 1:
                    self.calls.start(session, call, record.time_ns)
            elif isinstance(event, CallResult):
                fuller_call, fuller = self._found.pop((session, event.call_id), (None, event))
                took = record.payload.get("duration_ms")
                began = record.time_ns - int(took * 1e6) if isinstance(took, int | float) and 0 <= took < 1e10 else 0
                if fuller_call and call:
                    fuller_call.agent = call.agent
                self.calls.finish(session, fuller_call or call, fuller, record.time_ns, began)
            else:
                if isinstance(event, AgentEnd | SessionEnd):
                    self._settle(session, usage)
                self._record(event, record)

    def _record(self, event: Event, record: _Record) -> None:
        # What changed before a session began is not that session's work.
        self.watch.report_until(
            2**63 if isinstance(event, AgentEnd) else record.time_ns,
            "" if isinstance(event, SessionResume) else record.session,
        )
        # Claude Code writes a fork's history only after its start has been answered.
        looks_back = isinstance(event, AgentEnd | Compaction) and self._lacks_goal(record.session)
        if looks_back and (goal := self._inherited_goal(record)):
            self._record(SessionResume("branch_switch", goal), record)
        if isinstance(event, SessionResume):
            if (
                event.goal is None
                and event.reason != "startup"
                and not self.journaled.seen_by(record.session).session.goal
            ):
                event.goal = self._inherited_goal(record)
            event.goal = event.goal and excerpt(event.goal, self.settings.limits.prompt_chars)
        elif isinstance(event, AgentEnd):
            self.watch.finish(checks_ended=self.calls.checks_ended)
            self.calls.checks_ended = False
        event.session = record.session
        self.journaled.record(
            Enricher(self.journaled.state.root, self.settings, keep_text=True).enrich(event), record.time_ns
        )
        if isinstance(event, AgentEnd):
            self.memory.closings = dict([*self.memory.closings.items(), (record.name, event.id)][-16:])

    def _lacks_goal(self, session: str) -> bool:
        goal = self.journaled.seen_by(session).session.goal
        return goal is not None and is_continuation(goal.text)

    def _inherited_goal(self, record: _Record) -> str | None:
        path, hooks = text_field(record.payload, "transcript_path"), HOSTS[record.host].part("hooks")
        parent = hooks.forked_from(path) if hasattr(hooks, "forked_from") else ""
        goal = self.journaled.seen_by(f"{record.host}:{parent}").session.goal if parent else None
        return goal.text if goal else _recorded_goal(path)

    def _settle(self, session: str, usage: dict[str, list[Event]]) -> None:
        """Record what only the transcript knew."""
        for key, (call, result) in list(self._found.items()):
            if key[0] == session and ((call and call.tool == "!") or self.calls.awaits(*key)):
                del self._found[key]
                ended = _nanoseconds(result.timestamp) or time.time_ns()
                self.calls.finish(session, call, result, ended, _nanoseconds(call.timestamp) if call else 0)
        for event in usage.pop(session, []):
            event.session = session
            self.journaled.record(event, min(_nanoseconds(event.timestamp), time.time_ns()))


def _new_cursor(record: _Record, path: str) -> Cursor:
    """History from before we were there is left alone."""
    is_old = text_field(record.payload, "source") in ("resume", "fork") or bool(record.payload.get("prompts"))
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    since = iso_time(record.time_ns / 1e6) if is_old and not size else ""
    return Cursor(record.host, record.session, size if is_old else 0, since)


def _recorded_goal(path: str) -> str | None:
    """The goal of a session that we meet in mid-life, such as a fork."""
    from stillgreen.core.events import UserPrompt
    from stillgreen.hosts.discover import open_recording

    try:
        if not os.path.isfile(path) or os.path.getsize(path) > 50 << 20:
            return None
        recording = replace(open_recording(path), subagents=[])
    except InputError:
        return None
    events = HOSTS[recording.transcript.host].read(recording)
    return next(reversed([e.text for e in events if isinstance(e, UserPrompt) and not is_continuation(e.text)]), None)


def _nanoseconds(timestamp: str) -> int:
    try:
        return int(datetime.fromisoformat(timestamp).timestamp() * 1e9)
    except (ValueError, OverflowError):
        return 0
