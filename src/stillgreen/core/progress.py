"""Whether a session is getting anywhere: advances of its plan, advances that were observed, loops and idle reruns."""

from collections.abc import Sequence

from msgspec import Struct

from stillgreen.core.events import POLLING, CallResult, CheckRun, Event, PlanStep, ToolCall
from stillgreen.core.plans import ADVANCES, classify
from stillgreen.core.session import Loop, Move, SessionState
from stillgreen.core.state import State
from stillgreen.util.format import plural
from stillgreen.util.times import seconds_of

#: The same call with the same result so many times, among the last `_LOOP_WINDOW` calls, is a loop.
LOOP_TIMES = 4
_LOOP_WINDOW = 12
_KEPT_LOOPS = 16


class SinceAdvance(Struct, frozen=True):
    """What a session has spent since its latest advance."""

    #: None if there has been none, and these are since the session began.
    advance: Move | None
    tokens: int | None
    #: Up to the session's latest event.
    seconds: float
    compactions: int


def since_advance(session: SessionState) -> SinceAdvance | None:
    """Measure the spend since the latest advance. Return None for a session that has no times."""
    advance = session.advance
    start = seconds_of(advance.timestamp if advance else session.began)
    end = seconds_of(session.last_active)
    if start is None or end is None:
        return None
    tokens = session.tokens.total
    compactions = session.compactions
    if advance:
        compactions -= advance.compactions
        if tokens is not None:
            tokens -= advance.tokens or 0
    return SinceAdvance(
        advance=advance, tokens=tokens, seconds=round(max(0.0, end - start), 1), compactions=compactions
    )


def follow_plan(state: State, event: Event, before: Sequence[PlanStep], after: Sequence[PlanStep]) -> None:
    """Note a change to a plan, and whether it was an advance."""
    verdict = classify(before, after)
    if verdict == "unchanged":
        return
    done = sum(step.status == "completed" for step in after)
    move = _move(state.session, event, verdict, f"{done} of {plural(len(after), 'step')} done")
    state.session.plan_move = move
    if verdict in ADVANCES:
        state.session.advance = move


def follow_run(state: State, result: CallResult, call: ToolCall | None, run: CheckRun, *, is_luck: bool) -> None:
    """Note whether a run was needless, or an advance. It must not be its check's latest yet.

    With `is_luck`, the only failures that it lacks are flaky.
    """
    known = state.worktree.checks.get(run.scope.key)
    has_same_verdict = known is not None and known.run.verdict == run.verdict != "unknown"
    if known and has_same_verdict and state.freshness(known) == "current":
        _count_rerun(state.session, result, call)
    if run.verdict == "failed" and run.counts and run.counts.failed and not is_luck:
        _follow_failures(state, result, run, run.counts.failed)


def observe(state: State, event: Event, kind: str, text: str) -> None:
    """Note an advance that was seen, such as a commit."""
    move = _move(state.session, event, kind, text)
    state.session.observed_move = move
    state.session.advance = move


def follow_repeats(state: State, result: CallResult) -> None:
    """Note a loop, if a call has given the same result often enough.

    Other handlers empty `recent_calls` whenever the files change, the user speaks, or the model forgets.
    """
    session = state.session
    if result.signature == POLLING or any(opened.background for opened in state.worktree.open_calls.values()):
        session.recent_calls = []  # it is waiting for something, so to look again is no loop
        return
    session.recent_calls = [*session.recent_calls, result.signature][-_LOOP_WINDOW:]
    times = session.recent_calls.count(result.signature)
    if times < LOOP_TIMES:
        return
    for loop in session.loops:
        if loop.signature == result.signature:
            began_anew = times == LOOP_TIMES and len(session.recent_calls) < _LOOP_WINDOW
            loop.times += times if began_anew else 1
            return
    loop = Loop(signature=result.signature, event=result.id, call=result.call_id, times=times)
    session.loops = [*session.loops, loop][-_KEPT_LOOPS:]


def _count_rerun(session: SessionState, result: CallResult, call: ToolCall | None) -> None:
    if call and session.last_rerun != result.id:  # a call's time counts once, however many checks it has
        began = seconds_of(call.timestamp)
        ended = seconds_of(result.timestamp)
        if began and ended:
            session.rerun_seconds += max(0.0, ended - began)
    session.reruns += 1
    session.last_rerun = result.id


def _follow_failures(state: State, result: CallResult, run: CheckRun, failing: int) -> None:
    """To fail less often is an advance only below the fewest failures since the check was green."""
    worktree = state.worktree
    still_open = worktree.blockers.keys() | worktree.known.keys()
    worktree.fewest_failing = {key: count for key, count in worktree.fewest_failing.items() if key in still_open}
    fewest = worktree.fewest_failing.get(run.scope.key, failing)
    if failing < fewest:
        observe(state, result, "fewer_failures", f"`{run.command}`: {failing} failing, down from {fewest}")
    worktree.fewest_failing[run.scope.key] = min(failing, fewest)


def _move(session: SessionState, event: Event, kind: str, text: str) -> Move:
    return Move(
        kind=kind,
        text=text,
        event=event.id,
        timestamp=event.timestamp,
        tokens=session.tokens.total,
        compactions=session.compactions,
    )
