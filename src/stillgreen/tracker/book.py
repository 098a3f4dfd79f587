"""A worktree's journal together with the state that is folded from it.

The state is stored beside the events as a checkpoint, so that no event costs more for those that came before. Other
sessions' parts are stored apart, and read only when they act.
"""

import time
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import DecodeError, json
from msgspec.structs import replace

from stillgreen.core.events import Event, ToolCall, ToolResult, event_id, ordinal
from stillgreen.core.reducer import apply
from stillgreen.core.settings import Limits
from stillgreen.core.state import Session, State
from stillgreen.hosts.base import iso_time
from stillgreen.store.journal import Damaged, Journal

_SESSION = "session "
_EXPIRED_AT_ONCE = 2000
_FURTHEST_CALL = 1000


class Book:
    def __init__(self, journal: Journal, root: str, limits: Limits) -> None:
        self.journal = journal
        self._root, self._limits = root, limits
        self.state = State(root=root)
        try:
            stored = journal.get("state")
            self.state = json.decode(stored, type=State) if stored else self._rebuild()
        except (DecodeError, UnicodeError):  # a checkpoint can always be made again
            self.state = self._rebuild()
            self._changed = True
        else:
            self._changed = False

    def record(self, event: Event, time_ns: int = 0) -> Event:
        state = self.state
        number = ordinal(state.last_event) + 1
        event.id, event.timestamp = event_id(number), iso_time((time_ns or time.time_ns()) / 1e6)
        self.load_session(event.session)
        body, before = json.encode(event), _outline(state)
        apply(state, event, self._limits)
        after = _outline(state)
        changes = [
            f"{name}: {after.get(name, 'gone')}" for name in before | after if before.get(name) != after.get(name)
        ]
        self.journal.append(number, str(event.__struct_config__.tag), body, "\n".join(changes[:20]))
        self._changed = True
        return event

    def load_session(self, session: str) -> None:
        state = self.state
        if session and session != state.session and session not in state.parked:
            stored = self.journal.get(_SESSION + session)
            if stored:
                state.parked[session] = _decoded(stored, Session)

    def sessions(self) -> list[str]:
        stored = [name.removeprefix(_SESSION) for name in self.journal.names(_SESSION)]
        return list(dict.fromkeys(filter(None, [self.state.session, *self.state.parked, *reversed(stored)])))

    def seen_by(self, session: str) -> State:
        """The state as one session sees it, for reading only."""
        self.load_session(session)
        return self.state.seen_by(session)

    def events(
        self, start: int = 0, end: int = 2**62, kinds: tuple[str, ...] = ()
    ) -> Iterator[tuple[Event, list[str]]]:
        """Each event, with a line for each thing that it changed."""
        for body, changes in self.journal.events(start, end, kinds):
            yield _decoded(body, Event), changes.split("\n") if changes else []

    def lookup(self, name: str) -> tuple[Event, ToolCall | None] | None:
        """An event, and for a result the call that it answers. None if it has expired."""
        number = ordinal(name)
        event = next((event for event, _ in self.events(number, number)), None)
        if not isinstance(event, ToolResult):
            return (event, None) if event else None
        for reach in (8, _FURTHEST_CALL):
            calls = [
                e
                for e, _ in self.events(number - reach, number)
                if isinstance(e, ToolCall) and e.call_id == event.call_id
            ]
            if calls:
                return event, calls[-1]
        return event, None

    def beginning(self) -> State:
        """The state before the oldest event that is still kept."""
        stored = self.journal.get("beginning")
        state: State = _decoded(stored, State) if stored else State(root=self._root)
        return state

    def save(self) -> None:
        if not (self._changed and self.journal.writable):
            return
        for session, part in self.state.parked.items():
            self.journal.put(_SESSION + session, json.encode(part))
        self.journal.put("state", json.encode(replace(self.state, parked={})))
        self._expire()

    def _rebuild(self) -> State:
        state = self.beginning()
        for event, _ in self.events():
            apply(state, event, self._limits)
        return state

    def _expire(self) -> None:
        """Fold the oldest events into the beginning, and forget the sessions that have none left."""
        through = self.journal.expired(self._limits.retention_days, _EXPIRED_AT_ONCE)
        if not through:
            return
        beginning = self.beginning()
        for event, _ in self.events(end=through):
            apply(beginning, event, self._limits)
        finished = {
            session
            for session, part in beginning.parked.items()
            if session != self.state.session and self.journal.get(_SESSION + session) == json.encode(part)
        }
        beginning.parked = {session: part for session, part in beginning.parked.items() if session not in finished}
        self.journal.put("beginning", json.encode(beginning))
        self.journal.forget(through, [_SESSION + session for session in finished])


_decoder = cache(json.Decoder)


def _decoded(body: bytes, shape: Any) -> Any:
    try:
        return _decoder(shape).decode(body)
    except (DecodeError, UnicodeError, TypeError) as error:
        raise Damaged(f"a row cannot be read: {error}") from None


def _outline(state: State) -> dict[str, str]:
    outline = {f"`{c.run.command}`": f"{c.run.verdict}, {c.drift.freshness}" for c in state.latest_checks()[-40:]}
    return outline | {"phase": state.phase, "status": state.task_status, "blockers": str(len(state.blockers))}
