"""Whether a session is getting anywhere: advances of its plan, advances that were observed, loops and idle reruns."""

from collections.abc import Sequence

from msgspec import Struct

from stillgreen.core.events import CallResult, CheckRun, Event, PlanStep, ToolCall
from stillgreen.core.plans import ADVANCES, classify
from stillgreen.core.session import Loop, Move, SessionState
from stillgreen.core.state import State
from stillgreen.util.format import plural
from stillgreen.util.times import seconds_of

#: The same call with the same result so many times, among the last few calls, is a loop.
LOOP_TIMES, _LOOP_WINDOW = 4, 12
_KEPT_LOOPS = 16


class SinceAdvance(Struct, frozen=True):
    #: None if there has been none, and these are since the session began.
    advance: Move | None
    tokens: int | None
    #: Up to the session's latest event.
    seconds: float
    compactions: int


def since_advance(session: SessionState) -> SinceAdvance | None:
    last, total = session.advance, session.tokens.total
    start, end = seconds_of(last.timestamp if last else session.began), seconds_of(session.last_active)
    if start is None or end is None:
        return None
    tokens = None if total is None else total - ((last and last.tokens) or 0)
    return SinceAdvance(
        last, tokens, round(max(0.0, end - start), 1), session.compactions - (last.compactions if last else 0)
    )


def follow_plan(state: State, event: Event, before: Sequence[PlanStep], after: Sequence[PlanStep]) -> None:
    if (verdict := classify(before, after)) != "unchanged":
        done = f"{sum(step.status == 'completed' for step in after)} of {plural(len(after), 'step')} done"
        state.session.plan_move = _move(state, event, verdict, done)
        state.session.advance = state.session.plan_move if verdict in ADVANCES else state.session.advance


def follow_run(state: State, event: CallResult, call: ToolCall | None, run: CheckRun) -> None:
    """Before the run is recorded. To fail less often counts only below the fewest failures since it was green."""
    key = run.scope.key
    known = state.worktree.checks.get(key)
    if known and known.run.verdict == run.verdict != "unknown" and state.freshness(known) == "current":
        if call and state.session.last_rerun != event.id:
            state.session.rerun_seconds += max(
                0.0, (seconds_of(event.timestamp) or 0) - (seconds_of(call.timestamp) or 2**62)
            )
        state.session.reruns, state.session.last_rerun = state.session.reruns + 1, event.id
    failing = run.counts.failed if run.counts and run.verdict == "failed" else 0
    fewest = state.worktree.fewest_failing.get(key, 0) if key in state.worktree.blockers else 0
    if 0 < failing < fewest:
        observe(state, event, "fewer_failures", f"`{run.command}`: {failing} failing, down from {fewest}")
    if failing:
        state.worktree.fewest_failing = {
            k: n for k, n in state.worktree.fewest_failing.items() if k in state.worktree.blockers
        }
        state.worktree.fewest_failing[key] = min(failing, fewest or failing)


def observe(state: State, event: Event, kind: str, text: str) -> None:
    state.session.advance = state.session.observed_move = _move(state, event, kind, text)


def follow_repeats(state: State, event: CallResult) -> None:
    """`recent_calls` is emptied whenever the files change, or the user speaks, or the model forgets."""
    if event.signature < 0 or any(opened.background for opened in state.worktree.open_calls.values()):
        state.session.recent_calls = []  # it is waiting for something, so to look again is polling
        return
    state.session.recent_calls = [*state.session.recent_calls[1 - _LOOP_WINDOW :], event.signature]
    if (times := state.session.recent_calls.count(event.signature)) < LOOP_TIMES:
        return
    known = next((loop for loop in state.session.loops if loop.signature == event.signature), None)
    if known:
        began_anew = times == LOOP_TIMES and len(state.session.recent_calls) < _LOOP_WINDOW
        known.times += times if began_anew else 1
    else:
        state.session.loops = [
            *state.session.loops[1 - _KEPT_LOOPS :],
            Loop(event.signature, event.id, event.call_id, times),
        ]


def _move(state: State, event: Event, kind: str, text: str) -> Move:
    return Move(kind, text, event.id, event.timestamp, state.session.tokens.total, state.session.compactions)
