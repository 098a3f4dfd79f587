"""A worktree's journal together with the state that is folded from it.

The state is stored beside the events as a checkpoint, so that no event costs more for those that came before. The
checkpoint holds the worktree's part and that of the session which acted last. Each other session has a record of its
own, which is read only when that session is needed.

Every event is redacted as it is recorded. What was stored under older rules is redacted again as it is read.
"""

import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

from msgspec import DecodeError, json
from msgspec.structs import replace

from stillgreen.core import codec
from stillgreen.core.events import CallResult, Event, ToolCall, event_id, ordinal
from stillgreen.core.redaction import Record, redacted
from stillgreen.core.reducer import apply
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State
from stillgreen.store import records
from stillgreen.store.journal import LAST, Damaged, Journal
from stillgreen.util.redact import redact
from stillgreen.util.times import iso_time

_EXPIRED_AT_ONCE = 2000
#: How far back from a result its call is looked for: nearby, and then at the most.
_CALL_DISTANCES = (8, 1000)
_OUTLINED_CHECKS = 40
_KEPT_CHANGE_LINES = 20

Decoded = TypeVar("Decoded")


class JournaledState:
    """The state within one transaction of the journal. `record` is the only way to change it."""

    def __init__(self, journal: Journal, root: str, limits: RetentionLimits) -> None:
        self.journal = journal
        self._root = root
        self._limits = limits
        self._changed = False
        self._outline: dict[str, str] | None = None
        mark = journal.get(records.OLDER_REDACTION)
        self._has_mark = mark is not None and mark.isdigit()
        #: The events up to this number were redacted by older rules.
        self._last_older = int(mark) if mark and self._has_mark else LAST
        stored = journal.get(records.STATE)
        try:
            self.state = codec.decode_state(stored) if stored else self._rebuild()
        except (DecodeError, UnicodeError):  # a checkpoint can always be made again
            self.state = self._rebuild()
            self._changed = True
        if not self._has_mark:
            self.state = redacted(self.state, self.state.root)
            self._last_older = ordinal(self.state.last_event)
            self._changed |= self._last_older > 0

    def record(self, event: Event, time_ns: int = 0) -> Event:
        """Number an event, fold it in and append it to the journal. Its time is now, unless `time_ns` is given."""
        number = ordinal(self.state.last_event) + 1
        event.id = event_id(number)
        event.timestamp = iso_time((time_ns or time.time_ns()) / 1e6)
        self.load_session(event.session)
        safe = redacted(event, self._root)
        body = json.encode(safe)
        before = self._outline or _outline(self.state)
        apply(self.state, safe, self._limits)
        self._outline = _outline(self.state)
        self.journal.append(number, str(event.__struct_config__.tag), body, _describe_change(before, self._outline))
        self._changed = True
        return event

    def load_session(self, key: str) -> None:
        """Bring a session's part into the state, if it has one on record."""
        if not key or key in self.state.sessions:
            return
        stored = self.journal.get(records.SESSION + key)
        if stored:
            self.state.sessions[key] = self._by_present_rules(_decoded(stored, codec.decode_session))

    def sessions(self) -> list[str]:
        """List the keys of the sessions on record, the one that acted last first."""
        stored = [name.removeprefix(records.SESSION) for name in self.journal.names(records.SESSION)]
        keys = dict.fromkeys([self.state.session_key, *self.state.sessions, *reversed(stored)])
        return [key for key in keys if key]

    def seen_by(self, key: str) -> State:
        """Return the state as one session sees it, for reading only."""
        self.load_session(key)
        return self.state.seen_by(key)

    def events(self, start: int = 0, end: int = LAST, kinds: tuple[str, ...] = ()) -> Iterator[tuple[Event, list[str]]]:
        """Yield each event from `start` to `end`, with a line for each thing that it changed."""
        decode = _event_decoder().decode
        for body, changes in self.journal.events(start, end, kinds):
            event = _decoded(body, decode)
            lines = changes.split("\n") if changes else []
            if self._last_older and ordinal(event.id) <= self._last_older:
                yield redacted(event, self._root), list(map(redact, lines))
            else:
                yield event, lines

    def lookup(self, name: str) -> tuple[Event, ToolCall | None] | None:
        """Find an event by its id, and for a result the call that it answers. Return None if it has expired."""
        number = ordinal(name)
        for event, _ in self.events(number, number):
            return event, self._call_of(event) if isinstance(event, CallResult) else None
        return None

    def beginning(self) -> State:
        """Return the state before the oldest event that is still kept."""
        stored = self.journal.get(records.BEGINNING)
        return self._by_present_rules(_decoded(stored, codec.decode_state)) if stored else State(root=self._root)

    def save(self) -> None:
        """Store the checkpoint, if anything was recorded."""
        if not (self._changed and self.journal.writable):
            return
        state = self.state
        for key, session in state.sessions.items():
            if key != state.session_key:
                self.journal.put(records.SESSION + key, codec.encode(session))
        checkpoint = replace(state, sessions={state.session_key: state.session})
        self.journal.put(records.STATE, codec.encode(checkpoint))
        if not self._has_mark:
            self.journal.put(records.OLDER_REDACTION, str(self._last_older).encode())
        self._expire()

    def _by_present_rules(self, part: Record) -> Record:
        """Redact a part of the state that may not have been written since the rules changed."""
        return redacted(part, self._root) if self._last_older else part

    def _call_of(self, result: CallResult) -> ToolCall | None:
        number = ordinal(result.id)
        for distance in _CALL_DISTANCES:
            earlier = [event for event, _ in self.events(number - distance, number)]
            for event in reversed(earlier):
                if isinstance(event, ToolCall) and event.call_id == result.call_id:
                    return event
        return None

    def _rebuild(self, end: int = LAST) -> State:
        state = self.beginning()
        for event, _ in self.events(end=end):
            apply(state, event, self._limits)
        return state

    def _expire(self) -> None:
        """Fold the oldest events into the beginning, and forget the sessions that have none left."""
        through = self.journal.expired(self._limits.retention_days, _EXPIRED_AT_ONCE)
        if not through:
            return
        beginning = self._rebuild(through)
        finished = []
        for key, session in list(beginning.sessions.items()):
            stored = self.journal.get(records.SESSION + key)
            if stored is None or key in (self.state.session_key, beginning.session_key):
                continue
            if self._by_present_rules(_decoded(stored, codec.decode_session)) == session:  # it has not acted since
                del beginning.sessions[key]
                finished.append(records.SESSION + key)
        self.journal.put(records.BEGINNING, codec.encode(beginning))
        self.journal.forget(through, finished)


@cache
def _event_decoder() -> "json.Decoder[Event]":
    return json.Decoder(Event)


def _decoded(body: bytes, decode: Callable[[bytes], Decoded]) -> Decoded:
    try:
        return decode(body)
    except (DecodeError, UnicodeError, TypeError) as error:
        raise Damaged(f"a row cannot be read: {error}") from None


def _outline(state: State) -> dict[str, str]:
    """Sum the state up in the few facts whose changes `history` shows."""
    checks = state.worktree.latest_checks()[-_OUTLINED_CHECKS:]
    outline = {f"`{check.run.command}`": f"{check.run.verdict}, {state.freshness(check)}" for check in checks}
    outline["phase"] = state.session.phase
    outline["status"] = state.task_status
    outline["blockers"] = str(len(state.worktree.blockers))
    return outline


def _describe_change(before: dict[str, str], after: dict[str, str]) -> str:
    names = [name for name in before | after if before.get(name) != after.get(name)]
    return "\n".join(f"{name}: {after.get(name, 'gone')}" for name in names[:_KEPT_CHANGE_LINES])
