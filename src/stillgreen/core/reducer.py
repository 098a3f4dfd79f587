"""Folds events into a state, in place. The same events always give the same state."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from stillgreen.core import advice, blockers, context, live, progress, stash
from stillgreen.core.events import (
    Advice,
    AgentEnd,
    Change,
    Compaction,
    Event,
    FileChange,
    Run,
    SessionEnd,
    SessionResume,
    Tokens,
    ToolCall,
    ToolResult,
    Usage,
    UserPrompt,
    ordinal,
)
from stillgreen.core.freshness import age_checks, follow_content
from stillgreen.core.goal import is_nudge, shows_runner_output, sounds_finished
from stillgreen.core.paths import inside, is_prose, is_scratch, linked_worktree, relative, resolve
from stillgreen.core.settings import Limits
from stillgreen.core.state import (
    MAX_CHECKS,
    MAX_HISTORY,
    MAX_RELEVANT_FILES,
    Check,
    Drift,
    Evidence,
    OpenCall,
    State,
)

_KEPT_REQUESTS = 10
# These are not news, so they do not make a session the one that acted last.
_ASIDES = frozenset({Usage, *context.HANDLERS})
_ACTS = frozenset({UserPrompt, ToolResult, AgentEnd})
NO_RESULT = "the call never got a result"


def apply(state: State, event: Event, limits: Limits) -> None:
    if event.session and event.session != state.session and type(event) not in _ASIDES:
        state.switch_to(event.session)
        _refresh_status(state)
    _HANDLERS[type(event)](state, event)
    state.last_event = event.id
    if type(event) in _ACTS:
        state.last_active = event.timestamp
    if len(state.working_set) > limits.working_set:
        _trim_working_set(state, limits.working_set)


def _on_prompt(state: State, event: UserPrompt) -> None:
    if not event.steering:
        _give_up_on_calls(state, event.id, background=False)
    if state.goal is None or not is_nudge(event.text):
        state.goal = Evidence(event.text, event.id)
        state.requests = [*state.requests[1 - _KEPT_REQUESTS :], state.goal]
        state.phase = "planning"
    elif state.phase == "done":
        state.phase = "planning"
    state.last_prompt, state.blocks, state.recent_calls = event.id, 0, []
    state.began, state.is_over = state.began or event.timestamp, False
    if shows_runner_output(event.text):
        state.last_hidden_checks = event.id
    _resume_work(state)


def _on_call(state: State, event: ToolCall) -> None:
    if event.action == "read":
        state.phase = "exploring"
        for path in event.paths:
            _remember(state.relevant_files, relative(path, state.root), event.id)
            if len(state.relevant_files) > MAX_RELEVANT_FILES:
                del state.relevant_files[next(iter(state.relevant_files))]
    elif event.action != "other":
        running = [Check(run, event.id, event.id) for run in event.runs]
        state.open_calls[event.call_id] = OpenCall(event, running)
        if running:
            state.phase = "testing"


def _on_result(state: State, event: ToolResult) -> None:
    if event.outcome == "running":
        _on_backgrounded(state, event)
        return
    opened = state.open_calls.pop(event.call_id, None)
    if event.signature:
        progress.follow_repeats(state, event)
    if event.committed:
        progress.observe(state, event, "commit", "a commit")
    if opened and opened.call.acts:
        advice.follow_result(state, opened.call, event)
        _refresh_status(state)
    if not (event.effects or event.is_error or event.hidden_checks):
        return
    started = opened.call.id if opened else event.id
    drifts = {check.run.scope: check.drift for check in opened.running} if opened else {}
    for effect in event.effects:
        if isinstance(effect, Change):
            _record_change(state, effect, event.id, event.id if opened and opened.background else started)
            continue
        check = Check(effect, event.id, started, (drifts.get(effect.scope) or Drift()).copy())
        if effect.overlapped is not None:
            check.drift = Drift(doubt=check.drift.doubt, blind=state.blind)
            if not inside(effect.scope.directory, state.root) or linked_worktree(
                effect.scope.directory
            ) != linked_worktree(state.root):
                check.drift.doubt = Evidence("it ran outside the worktree that is watched", "")
        for path in event.overlapped or effect.overlapped or ():
            age_checks([check], Change(path), state.root, event=event.id, started=event.id)
        progress.follow_run(state, event, opened.call if opened else None, effect)
        open_before = len(state.blockers)
        _record_run(state, check, glimpsed=event.cut and event.exit_code is None)
        if len(state.blockers) < open_before:
            progress.observe(state, event, "green", f"`{effect.command}` turned green")
    if event.hidden_checks:
        state.last_hidden_checks = event.id
    if opened and event.is_error and not event.effects:
        _remember(state.working_set, f"error in {opened.call.tool}", event.id)
    if event.effects:
        _resume_work(state)


def _on_backgrounded(state: State, event: ToolResult) -> None:
    """It may never end, as a server does not. So it casts its doubt now, on the checks that came before it."""
    opened = state.open_calls.get(event.call_id)
    if opened is None or opened.background:
        return
    opened.background = True
    if event.hidden_checks:
        state.last_hidden_checks = event.id
    for risk in opened.call.risks if event.hidden_checks or opened.call.action != "delegate" else ():
        age_checks(state.checks.values(), risk, state.root, event=event.id, started=opened.call.id)


def _on_file_change(state: State, event: FileChange) -> None:
    for change in event.changes:
        _record_change(state, change, event.id, event.id)
    for path in event.paths:
        if not event.explained:
            _record_change(state, Change(path), event.id, event.id)
        elif not is_scratch(path, state.root):
            _remember(state.changed_files, relative(path, state.root), event.id)
    _resume_work(state)


def _on_agent_end(state: State, event: AgentEnd) -> None:
    _give_up_on_calls(state, event.id, background=False)
    from stillgreen.core.claims import judge_claims  # most hooks never need its patterns

    claims = judge_claims(state, event)
    if claims:
        state.claims = (state.claims + claims)[-MAX_HISTORY:]
    _resume_work(state)
    state.closing = event.id
    if (
        event.stop_reason == "stop"
        and not state.blockers
        and not any(claim.flagged for claim in claims)
        and _is_verified(state)
        and sounds_finished(event.text)
    ):
        state.phase, state.task_status = "done", "completed"


def _on_usage(state: State, event: Usage) -> None:
    owner = state.part_of(event.session)
    if owner.advance and event.timestamp < owner.advance.timestamp:  # a host may write a reply down after its call
        spent = event.input + event.cache_read + event.cache_write + event.output
        owner.advance.tokens = (owner.advance.tokens or 0) + spent
    so_far = owner.tokens
    owner.tokens = Tokens(
        (so_far.input or 0) + event.input,
        (so_far.cache_read or 0) + event.cache_read,
        (so_far.cache_write or 0) + event.cache_write,
        (so_far.output or 0) + event.output,
    )


def _on_compaction(state: State, _: Compaction) -> None:
    state.compactions += 1
    state.stubs, state.last_batch, state.recent_calls = {}, 0, []


def _on_resume(state: State, event: SessionResume) -> None:
    _give_up_on_calls(state, event.id, background=event.reason == "resume")
    state.is_over = False
    if event.goal is not None:
        state.goal = Evidence(event.goal, event.id) if event.goal else None
        state.requests, state.claims = [state.goal] if state.goal else [], []
        state.phase = "planning" if state.goal else "unknown"
        _resume_work(state)
    if event.reason == "fork" and not state.last_snapshot:
        state.last_hidden_checks = event.id


def _on_session_end(state: State, event: SessionEnd) -> None:
    _give_up_on_calls(state, event.id, background=True)
    state.is_over = bool(event.session)  # one with no session only marks where a transcript stops


_HANDLERS: dict[type, Callable[[State, Any], None]] = {
    UserPrompt: _on_prompt,
    ToolCall: _on_call,
    ToolResult: _on_result,
    FileChange: _on_file_change,
    AgentEnd: _on_agent_end,
    Usage: _on_usage,
    Compaction: _on_compaction,
    SessionResume: _on_resume,
    SessionEnd: _on_session_end,
    Advice: advice.on_advice,
    **live.HANDLERS,
    **context.HANDLERS,
}


def _record_change(state: State, change: Change, event: str, started: str) -> None:
    if change.how not in ("possible", "fixed"):  # a script that is run again and again may be the loop
        for session in (state, *state.parked.values()):
            session.recent_calls = []
    scratch = change.after is None and is_scratch(change.path, state.root)
    if not scratch and stash.follow(state, change):
        return
    checks = _reachable_checks(state, scratch, started)
    if change.after is not None:
        follow_content(checks, change, state, event)
    elif change.how != "formatted":
        age_checks(checks, change, state.root, event=event, started=started)
    if state.blockers:
        blockers.record_change(state, change, event)
    if scratch or change.extra or change.how in ("fixed", "possible", "installed", "formatted"):
        return
    name = relative(change.path, state.root)
    state.phase = "editing"
    if not is_prose(name):
        state.last_code_change = event
    if change.how in ("edited", "deleted"):
        _remember(state.changed_files, name, event)
        _remember(state.working_set, f"change to {name}", event)


def _reachable_checks(state: State, scratch: bool, started: str) -> list[Check]:
    checks = list(state.checks.values())
    for opened in state.open_calls.values():
        if not (opened.call.waits and ordinal(opened.call.id) > ordinal(started)):
            checks += opened.running
    if scratch:  # such a file matters only to a check that ran in such a place
        return [check for check in checks if is_scratch(check.run.scope.directory, state.root)]
    return checks


def _record_run(state: State, check: Check, *, glimpsed: bool = False) -> None:
    """`glimpsed`: its end was never seen, only some of its output."""
    run: Run = check.run
    key = run.scope.key
    known = state.checks.get(key)
    if known and ordinal(known.started) > ordinal(check.started):
        return  # a later run has already reported
    proved = known and known.run.verdict != "unknown" and known.drift.freshness == "current"
    if proved and run.verdict == "unknown" and not run.output:
        return  # the files are the same, so what was proved of them still stands
    if run.verdict == "failed":
        if not (glimpsed and check.drift.freshness == "stale"):
            blockers.record_failure(state, check)
        state.phase = "debugging"
    elif run.verdict == "passed":
        check.tests_before = _tests_before(state, run)
        if state.blockers:
            blockers.record_pass(state, check)
    state.checks.pop(key, None)
    state.checks[key] = check
    if len(state.checks) > MAX_CHECKS:
        del state.checks[next(iter(state.checks))]
    _remember(state.working_set, key, check.event)


def _tests_before(state: State, green: Run) -> int | None:
    """How many tests the red before this green had, if it had more."""
    scope, counts = green.scope, green.counts
    for check in reversed(state.checks.values()) if counts else ():
        other = check.run.scope
        alike = (other.tool, other.directory, other.extras) == (scope.tool, scope.directory, scope.extras)
        if counts and check.run.counts and (other == scope or (alike and not other.partial and not scope.partial)):
            before = check.run.counts
            if check.run.verdict == "failed":
                return before.passed + before.failed if counts.passed < before.passed + before.failed else None
            return check.tests_before if before.passed == counts.passed else None
    return None


def _give_up_on_calls(state: State, event: str, *, background: bool) -> None:
    """Close calls whose result can no longer come. What they did is then unknown."""
    for call_id, opened in list(state.open_calls.items()):
        if (opened.background and not background) or opened.call.session not in ("", state.session):
            continue
        del state.open_calls[call_id]
        for risk in opened.call.risks if not opened.background else ():
            _record_change(state, risk, opened.call.id, event)
        for check in opened.running:
            check.run = replace(check.run, verdict="unknown", why=NO_RESULT)
            _record_run(state, check)


def _is_verified(state: State) -> bool:
    """No code changed, or each kind's latest run passed on the files as they are, and so did its widest."""
    checks = state.latest_checks()
    if not checks:
        return not state.last_code_change
    whole = [check for check in checks if not check.run.scope.partial]
    deciding = [*_latest_of_each_kind(checks), *_latest_of_each_kind(whole)]
    if not all(check.is_green for check in deciding):
        return False
    # A pass in another folder says nothing of a file that was changed in this one.
    changed = (resolve(state.root, name) for name in state.changed_files if not is_prose(name))
    holding = ([check for check in whole if inside(path, check.run.scope.directory)] for path in changed)
    return all(check.is_green for each in holding for check in _latest_of_each_kind(each))


def _latest_of_each_kind(checks: list[Check]) -> list[Check]:
    return list({check.run.scope.kind: check for check in checks}.values())


def _resume_work(state: State) -> None:
    state.task_status, state.closing = "blocked" if state.blockers else "in_progress", ""


def _refresh_status(state: State) -> None:
    """A blocker may have been opened or cleared meanwhile, as by another session."""
    if state.blockers or state.task_status == "blocked":
        state.task_status = "blocked" if state.blockers else "in_progress"


def _remember(recent: dict[str, str], name: str, event: str) -> None:
    recent.pop(name, None)
    recent[name] = event


def _trim_working_set(state: State, size: int) -> None:
    """Drop the oldest entries, and the evidence of open blockers last."""
    while len(state.working_set) > size:
        spare = (name for name in state.working_set if name not in state.blockers)
        del state.working_set[next(spare, None) or next(iter(state.working_set))]
