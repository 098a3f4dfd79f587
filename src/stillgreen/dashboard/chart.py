"""Collects, as a journal is folded, the marks that a session's chart draws. Their axis is the number of the event."""

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.proof import standing_with_grounds
from stillgreen.core.checks.records import Blocker
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Change,
    CheckRun,
    Event,
    FileChange,
    StatePatch,
    ToolCall,
    Usage,
    UserPrompt,
)
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import relative

#: No screen has room for more marks in one row.
_MARKS = 400
_EDITS = ("edited", "deleted", "rewritten", "stashed", "unstashed")
_ACTS = (UserPrompt, ToolCall, CallResult, AgentEnd)
#: Every mark is a tuple that starts with the number of its event.
Mark = TypeVar("Mark", bound=tuple[Any, ...])


class View(NamedTuple):
    """The part of a journal that one page shows."""

    session: str
    #: The numbers of its first and last events.
    first: int
    last: int
    #: It is the worktree's own page, on which no session counts for more than another.
    is_of_worktree: bool = False


class _Span(NamedTuple):
    """The standing of a kind of check from one event on. All the rest are "" if it has none."""

    number: int
    standing: str = ""
    #: The run that decides the standing.
    event: str = ""
    command: str = ""
    #: The change by which that run's pass is no longer current.
    cause: str = ""


class _Trail(Struct):
    """The marks that are one session's own."""

    #: The number of its first event.
    first: int
    #: That of the latest event in which it did something. Being closed is not one.
    last: int
    prompts: list[tuple[int]] = []
    #: The tokens spent in all, after each model call.
    tokens: list[tuple[int, int]] = []
    advances: list[tuple[int, str]] = []

    def tokens_at(self, number: int) -> int:
        count = bisect_right(self.tokens, number, key=_number_of)
        return self.tokens[count - 1][1] if count else 0

    def tokens_since_advance(self, number: int) -> int:
        """Count what was spent since the last advance before an event, so that the line falls to zero at each."""
        count = bisect_left(self.advances, number, key=_number_of)
        spent_before = self.tokens_at(_number_of(self.advances[count - 1])) if count else 0
        return self.tokens_at(number) - spent_before


class Chart:
    """The marks of one journal. Checks and edits are the worktree's, and the rest is each session's own."""

    def __init__(self, start: State) -> None:
        self._root = start.root
        self._trails: dict[str, _Trail] = {}
        self._edits: list[tuple[int, list[str]]] = []
        self._lanes: dict[Kind, list[_Span]] = {kind: [] for kind in KINDS}
        #: The kinds that have run.
        self._kinds = {check.run.scope.check_kind for check in start.worktree.checks.values()}

    def bounds_of(self, session: str) -> tuple[int, int] | None:
        """Return the numbers of a session's first event and of its last act, or None if it has had no event."""
        trail = self._trails.get(session)
        return (trail.first, trail.last) if trail else None

    def note(self, number: int, event: Event, state: State) -> None:
        """Take in one event, with the state just after it."""
        session = event.session or state.session_key
        if session not in self._trails:
            self._trails[session] = _Trail(number, number)
        trail = self._trails[session]
        if event.session and type(event) in _ACTS:
            trail.last = number
        if type(event) is ToolCall:
            return
        if type(event) is Usage:
            spent_before = trail.tokens[-1][1] if trail.tokens else 0
            spent = event.input + event.cache_read + event.cache_write + event.output
            trail.tokens.append((number, spent_before + spent))
            return
        advance = state.session.advance
        if advance and advance.event == event.id:
            trail.advances.append((number, advance.text))
        if type(event) is CallResult and not event.effects and event.outcome != "running":
            return  # most results are such, and cannot change a standing
        if type(event) is UserPrompt:
            trail.prompts.append((number,))
        elif type(event) is StatePatch:
            self._edits.append((number, [step["path"] for step in event.patch]))
        self._note_effects(number, _effects_of(event))
        self._note_standings(number, state)

    def drawing(self, view: View) -> dict[str, Any]:
        """Return the rows of a page's chart."""
        trail = self._trails.get(view.session) or _Trail(view.first, view.last)
        if view.is_of_worktree:
            prompts = sorted(prompt for each in self._trails.values() for prompt in each.prompts)
            trail = _Trail(view.first, view.last, prompts)
        axis = _Axis(view.first, view.last)
        lanes = {kind: axis.thinned(lane, with_previous=True) for kind, lane in self._lanes.items()}
        advances = axis.thinned(trail.advances)
        spend = []
        if trail.tokens:
            numbers = {number for number, _ in (*axis.thinned(trail.tokens), *advances)}
            spend = [(number, trail.tokens_since_advance(number)) for number in sorted(numbers)]
        return {
            "first": view.first,
            "last": view.last,
            "prompts": [number for (number,) in axis.thinned(trail.prompts)],
            "edits": [(number, self._name_files(paths)) for number, paths in axis.thinned(self._edits)],
            "lanes": {kind: spans for kind, spans in lanes.items() if spans},
            "spend": spend,
            "advances": advances,
        }

    def _note_effects(self, number: int, effects: tuple[CheckRun | Change, ...]) -> None:
        paths = []
        for effect in effects:
            if isinstance(effect, CheckRun):
                self._kinds.add(effect.scope.check_kind)
            elif effect.how in _EDITS:
                paths.append(effect.path)
        if paths:
            self._edits.append((number, paths))

    def _note_standings(self, number: int, state: State) -> None:
        if not self._kinds:
            return
        # A lane shows what finished runs have proved, so those under way are left out.
        settled = replace(state, worktree=replace(state.worktree, open_calls={}))
        for kind in self._kinds:
            span = _span_of(number, settled, kind)
            lane = self._lanes[kind]
            if not lane or lane[-1][1:] != span[1:]:
                lane.append(span)

    def _name_files(self, paths: list[str]) -> str:
        return listing([relative(path, self._root) for path in paths])


class _Axis(Struct, frozen=True):
    first: int
    last: int

    def thinned(self, marks: list[Mark], *, with_previous: bool = False) -> list[Mark]:
        """Keep the last mark in each of the axis's slots. A span from before the axis reaches into it."""
        start = bisect_left(marks, self.first, key=_number_of)
        if with_previous:
            start = max(0, start - 1)
        end = bisect_right(marks, self.last, key=_number_of)
        length = max(1, self.last - self.first)
        by_slot = {(mark[0] - self.first) * _MARKS // length: mark for mark in marks[start:end]}
        return list(by_slot.values())


def _span_of(number: int, state: State, kind: Kind) -> _Span:
    standing, grounds = standing_with_grounds(state, kind)
    if grounds is None:
        return _Span(number)
    if isinstance(grounds, Blocker):  # its latest failure may be that of a narrower run
        failed = [check for check in state.worktree.checks.values() if check.run.verdict == "failed"]
        latest = (each for each in failed if each.event == grounds.event and each.run.scope.kind == kind)
        return _Span(number, standing, event=grounds.event, command=next(latest, grounds).run.command)
    cause = ""
    if grounds.run.verdict == "passed" and standing in ("stale", "unknown"):
        cause = state.staleness(grounds).cause
    return _Span(number, standing, event=grounds.event, command=grounds.run.command, cause=cause)


def _number_of(mark: tuple[Any, ...]) -> int:
    number: int = mark[0]
    return number


def _effects_of(event: Event) -> tuple[CheckRun | Change, ...]:
    if type(event) is CallResult:
        return event.effects
    if type(event) is FileChange:
        if event.changes or event.explained:
            return event.changes
        return tuple(map(Change, event.paths))
    return ()
