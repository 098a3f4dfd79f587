"""Collects each session's advances, loops and idle reruns from a fold."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from stillgreen.core.events import Event, ToolCall
from stillgreen.core.session import Loop, Move
from stillgreen.core.state import State
from stillgreen.core.trajectory import Trajectory, Transition
from stillgreen.reports.gaps import OBSERVED, PLAN, is_advance
from stillgreen.util.redact import excerpt
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import seconds_of

_CALL_CHARS = 200


class LoopReport(Struct, frozen=True):
    """One call that kept giving the same result on the same files."""

    call: str
    times: int
    event: str


class SessionProgress(Struct, kw_only=True):
    """All that `progress` knows of one session."""

    id: str
    host: str
    path: str
    #: By source, the best first. A session with no plan has only "observed".
    trajectories: dict[str, Trajectory]
    #: For each source, what its advances were, in order.
    advances: dict[str, list[Move]] = {}
    loops: list[LoopReport] = []
    #: Checks that were run again, with the same verdict, on files that had not changed.
    reruns: int | None = None
    rerun_seconds: float | None = None

    @property
    def best_source(self) -> str:
        """Name the source that says the most: the plan, if there is one."""
        return next(iter(self.trajectories))

    @property
    def has_plan(self) -> bool:
        """Say whether the changes of a plan are on record."""
        return any(trajectory.is_semantic for trajectory in self.trajectories.values())

    def source_for(self, wanted: str | None) -> str:
        """Return `wanted` if the session has that source, and else its best."""
        if wanted and wanted in self.trajectories:
            return wanted
        return self.best_source


class _Span(Struct):
    began: str = ""
    ended: str = ""


class ProgressCollector:
    """Takes the events of any number of sessions that share one worktree."""

    def __init__(self) -> None:
        self._spans: dict[str, _Span] = {}
        self._plan_moves: dict[str, list[Move]] = defaultdict(list)
        self._observed_moves: dict[str, list[Move]] = defaultdict(list)
        #: What each call was, by its id.
        self._calls: dict[str, str] = {}

    def name_calls(self, events: Iterator[Event]) -> Iterator[Event]:
        """Pass a transcript's events on, and note what each call was before its text is dropped."""
        for event in events:
            if type(event) is ToolCall:
                self._calls[event.call_id] = event.summary
            yield event

    def take_call(self, event: Event, state: State) -> None:
        """Note what a call was, in a source that keeps its text."""
        if type(event) is ToolCall:
            self._calls[event.call_id] = event.summary

    def take(self, event: Event, state: State) -> None:
        """Note an event's time, and any move that it made."""
        key = event.session or state.session_key
        # What nobody did is no time of the session that acted last. A transcript's events name no session at all.
        is_its_own = bool(event.session) or not key
        if event.timestamp and is_its_own:
            if key not in self._spans:
                self._spans[key] = _Span(began=event.timestamp)
            span = self._spans[key]
            span.ended = max(span.ended, event.timestamp)
        session = state.session
        if session.observed_move and session.observed_move.event == event.id:
            self._observed_moves[key].append(session.observed_move)
        if session.plan_move and session.plan_move.event == event.id:
            self._plan_moves[key].append(session.plan_move)

    def session_keys(self) -> list[str]:
        """List the sessions that the events named, in the order of their first."""
        return [key for key in self._spans if key]

    def progress_of(self, state: State, key: str, *, host: str, name: str, path: str) -> SessionProgress:
        """Return one session's progress, given the final state."""
        session = state.part_of(key)
        span = self._spans.get(key, _Span())
        began = seconds_of(span.began) or 0.0
        ended = seconds_of(span.ended) or 0.0
        total = None if session.tokens.total is None else float(session.tokens.total)
        by_source = {PLAN: self._plan_moves[key]} if key in self._plan_moves else {}
        by_source[OBSERVED] = self._observed_moves[key]

        trajectories = {}
        advances = {}
        for source, moves in by_source.items():
            trajectories[source] = Trajectory(
                transitions=list(_transitions(source, moves, began, has_tokens=total is not None)),
                total_tokens=total,
                span=round(ended - began, 3),
                is_semantic=source == PLAN,
            )
            advances[source] = [move for move in moves if is_advance(source, move.kind)]
        return SessionProgress(
            id=name,
            host=host,
            path=replace_surrogates(path),
            trajectories=trajectories,
            advances=advances,
            loops=[self._report_loop(loop) for loop in session.loops],
            reruns=session.reruns,
            rerun_seconds=round(session.rerun_seconds, 3),
        )

    def _report_loop(self, loop: Loop) -> LoopReport:
        call = self._calls.get(loop.call, "a call")
        return LoopReport(excerpt(call, _CALL_CHARS), loop.times, loop.event)


def _transitions(source: str, moves: list[Move], began: float, *, has_tokens: bool) -> Iterator[Transition]:
    revisions = 0
    replans = 0
    advances = 0
    at = 0.0
    for move in moves:
        seconds = (seconds_of(move.timestamp) or began) - began
        at = max(at, round(seconds, 3))  # a clock that steps back makes no negative gap
        if source == PLAN:
            revisions += 1
        if move.kind == "replan":
            replans += 1
        if is_advance(source, move.kind):
            advances += 1
        yield Transition(
            at=at,
            cumulative_tokens=float(move.tokens or 0) if has_tokens else None,
            kind=move.kind,
            content_rev=revisions,
            plan_rev=replans,
            progress_rev=advances,
        )
