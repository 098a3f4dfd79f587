"""One journal, folded so that it can be drawn and so that the state as of any event is cheap to find."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from stillgreen.core import codec
from stillgreen.core.checks.proof import standing_of_kind
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.events import (
    CallResult,
    Change,
    CheckRun,
    Event,
    FileChange,
    StatePatch,
    ToolCall,
    Usage,
    UserPrompt,
    ordinal,
)
from stillgreen.core.reducer import apply
from stillgreen.core.session import Move
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import relative

_CHECKPOINT_EVERY = 2000
#: No screen has room for more marks in one row.
_MARKS = 400
_EDITS = ("edited", "deleted", "rewritten", "stashed", "unstashed")
Mark = TypeVar("Mark", bound=tuple[Any, ...])


class _Trail:
    """What is drawn for one session. Every entry starts with the number of its event."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.prompts: list[tuple[int]] = []
        self.tokens: list[tuple[int, int]] = []
        self.advances: list[tuple[int, Move]] = []


class Timeline:
    def __init__(self, start: State, limits: RetentionLimits) -> None:
        self.state, self._limits = start, limits
        self.before = ordinal(start.last_event)
        self.events: list[Event] = []
        #: The call that each result answers, by the result's id.
        self.calls: dict[str, ToolCall] = {}
        self._open: dict[str, ToolCall] = {}
        self._checkpoints: list[bytes] = []
        self._trails: dict[str, _Trail] = {}
        self._edits: list[tuple[int, list[str]]] = []
        #: For each kind: the key of its latest check, and each change of that check's standing.
        self._latest: dict[Kind, str] = {
            check.run.scope.check_kind: key for key, check in start.worktree.checks.items()
        }
        self._lanes: dict[str, list[tuple[int, str, str, str]]] = {kind: [] for kind in KINDS}

    @property
    def last(self) -> int:
        return self.before + len(self.events)

    def first_of(self, session: str) -> int:
        return self._trails[session].first if session in self._trails else self.last

    def extend(self, events: Iterable[Event]) -> None:
        state, number = self.state, self.last
        for event in events:
            if not self.events:  # those before it may have been lost
                self.before = number = ordinal(event.id) - 1
            if (number - self.before) % _CHECKPOINT_EVERY == 0:
                self._checkpoints.append(codec.encode(state))
            number += 1
            self.events.append(event)
            apply(state, event, self._limits)
            session = event.session or state.session_key
            trail = self._trails.get(session) or self._trails.setdefault(session, _Trail(number))
            if type(event) is Usage:
                spent = event.input + event.cache_read + event.cache_write + event.output
                trail.tokens.append((number, spent + (trail.tokens[-1][1] if trail.tokens else 0)))
            elif type(event) is ToolCall:
                self._open[event.call_id] = event
            else:
                self._note(event, number, trail)

    def _note(self, event: Event, number: int, trail: _Trail) -> None:
        state, effects = self.state, tuple[CheckRun | Change, ...]()
        if state.session.advance and state.session.advance.event == event.id:
            trail.advances.append((number, state.session.advance))
        if type(event) is CallResult:
            if call := self._open.get(event.call_id):
                self.calls[event.id] = call
            if not (effects := event.effects) and event.outcome != "running":
                return
        elif type(event) is FileChange:
            effects = event.changes or tuple(Change(path) for path in event.paths if not event.explained)
        elif type(event) is StatePatch:
            self._edits.append((number, [step["path"] for step in event.patch]))
        elif type(event) is UserPrompt:
            trail.prompts.append((number,))
        self._latest |= {run.scope.check_kind: run.scope.key for run in effects if type(run) is CheckRun}
        if paths := [change.path for change in effects if type(change) is Change and change.how in _EDITS]:
            self._edits.append((number, paths))
        for kind, key in self._latest.items():
            check, lane = state.worktree.checks.get(key), self._lanes[kind]
            word = (
                standing_of_kind(replace(state, worktree=replace(state.worktree, open_calls={})), kind) if check else ""
            )
            now = (word, check.event, check.run.command) if check else ("", "", "")
            if not lane or lane[-1][1:] != now:
                lane.append((number, *now))

    def as_of(self, number: int, session: str) -> State:
        """As `session` saw it once that event was over. For reading only."""
        count = max(0, min(number, self.last) - self.before)
        if count == len(self.events):
            return self.state.seen_by(session)
        state = codec.decode_state(self._checkpoints[count // _CHECKPOINT_EVERY])
        for event in self.events[count - count % _CHECKPOINT_EVERY : count]:
            apply(state, event, self._limits)
        return state.seen_by(session)

    def states(self) -> Iterator[tuple[Event, State]]:
        """Each event, and the one state as it stands after it."""
        for checkpoint in self._checkpoints[:1]:
            state = codec.decode_state(checkpoint)
            for event in self.events:
                apply(state, event, self._limits)
                yield event, state

    def drawing(self, session: str) -> dict[str, Any]:
        """Checks and edits are the worktree's, and the rest is the session's own."""
        trail = self._trails.get(session) or _Trail(self.last)

        def thinned(marks: list[Mark], *, carried: bool = False) -> list[Mark]:
            start = max(0, bisect_left(marks, trail.first, key=lambda mark: mark[0]) - carried)
            span = max(1, self.last - trail.first)
            return list({(mark[0] - trail.first) * _MARKS // span: mark for mark in marks[start:]}.values())

        def tokens_at(number: int) -> int:
            at = bisect_right(trail.tokens, number, key=lambda point: point[0])
            return trail.tokens[at - 1][1] if at else 0

        root, advances = self.state.root, thinned(trail.advances)
        # Each point is the tokens spent since the advance before it, so the line falls to zero at every advance.
        numbers = [number for number, _ in trail.advances]
        points = sorted({number for number, _ in (*thinned(trail.tokens), *advances)}) if trail.tokens else []
        bases = (tokens_at(numbers[at - 1]) if (at := bisect_left(numbers, point)) else 0 for point in points)
        return {
            "first": trail.first,
            "last": self.last,
            "prompts": [number for (number,) in thinned(trail.prompts)],
            "edits": [(n, listing([relative(path, root) for path in paths])) for n, paths in thinned(self._edits)],
            "lanes": {kind: thinned(lane, carried=True) for kind, lane in self._lanes.items() if lane},
            "spend": [(point, tokens_at(point) - base) for point, base in zip(points, bases, strict=True)],
            "advances": [(number, move.text) for number, move in advances],
        }
