"""Applies an advisor's answers. None can make a check passed or current, clear a check's blocker, or complete a
task over a failing or stale check; that is held here, whatever an event says."""

from typing import cast

from stillgreen.core import blockers
from stillgreen.core.doubts import CHOICES, kinds_at_stake, may_complete, subject_of
from stillgreen.core.events import Advice, Category, Run, ToolCall, ToolResult, ordinal
from stillgreen.core.scope import KINDS, Kind, Scope
from stillgreen.core.state import MAX_HISTORY, Blocker, Check, Drift, Evidence, State

_KEPT_ERRORS = 16
_KEPT_PROGRAMS = 200
_UNPROVED = "the advisor takes it for a check; list it under [checks] to have it judged"


def follow_result(state: State, call: ToolCall, result: ToolResult) -> None:
    """Rules for calls that are no known check: an error stands until the same call succeeds."""
    if result.outcome != "finished" or any(isinstance(effect, Run) for effect in result.effects):
        return
    subject = subject_of(call)
    state.errors.pop(subject, None)
    if not (result.is_error or result.exit_code):
        if result.exit_code == 0 or not call.command:
            blockers.close_error(state, subject, "succeeded", result.id)
    elif blocker := state.blockers.get(subject):
        blocker.event, blocker.repeats = result.id, blocker.repeats + 1
    else:
        state.errors = dict([*state.errors.items(), (subject, result.id)][-_KEPT_ERRORS:])
    if state.programs.get(call.program, "none") != "none":
        _record_check(state, call.program, call.cwd, result.id)


def on_advice(state: State, advice: Advice) -> None:
    answers = {d.question: d.value for d in advice.decisions if d.gate == "applied"}
    category = answers.get("failure_category")
    cause = cast("Category", category if category in CHOICES["failure_category"] else "unknown")
    if answers.get("blocker_introduced") is True and state.errors.get(advice.subject) == advice.about:
        scope = Scope("tool", advice.subject, advice.cwd or state.root, task=True)
        run = Run(
            scope, advice.subject[:400], "failed", "the advisor says that it blocks the goal", output=advice.output
        )
        state.blockers[advice.subject] = Blocker(run, advice.about, cause, advice.about, advice.about)
    for key, blocker in list(state.blockers.items()):
        if blocker.event == advice.about and blocker.category == "unknown":
            blocker.category = cause
        if answers.get(f"resolves_{blocker.event}") is True:
            blockers.close_error(state, key, "advised", advice.about)
    if (kind := answers.get("is_check")) in CHOICES["is_check"]:
        state.programs = dict([*state.programs.items(), (advice.program, str(kind))][-_KEPT_PROGRAMS:])
        if kind in KINDS:
            _record_check(state, advice.program, advice.cwd, advice.about)
    _weigh(state, advice, answers)
    if state.blockers or state.task_status == "blocked":
        state.task_status = "blocked" if state.blockers else "in_progress"
    if state.closing == advice.about:
        _close_turn(state, advice, answers)


def _record_check(state: State, program: str, cwd: str, event: str) -> None:
    scope = Scope(cast("Kind", state.programs[program]), program, cwd or state.root, task=True, suite="advised")
    state.checks.pop(scope.key, None)
    state.checks[scope.key] = Check(
        Run(scope, program, "unknown", _UNPROVED), event, event, Drift(doubt=Evidence(_UNPROVED, ""))
    )
    state.last_hidden_checks = max(state.last_hidden_checks, event, key=ordinal)


def _weigh(state: State, advice: Advice, answers: dict[str, bool | str | None]) -> None:
    asked = [d.question[9:] for d in advice.decisions if d.question.startswith("relevant_") and d.gate != "skipped"]
    state.weighed = [*state.weighed, *asked][-MAX_HISTORY:]
    state.working_set = {
        name: event
        for name, event in state.working_set.items()
        if name in state.blockers or answers.get(f"relevant_{event}") is not False
    }


def _close_turn(state: State, advice: Advice, answers: dict[str, bool | str | None]) -> None:
    if answers.get("claims_success") is True:
        from stillgreen.core.claims.judge import judge_general_claim

        claims = [judge_general_claim(state, kind, advice) for kind in kinds_at_stake(state)]
        state.claims = (state.claims + claims)[-MAX_HISTORY:]
    if answers.get("task_complete") is True and may_complete(state):
        state.phase, state.task_status = "done", "completed"
    elif state.task_status == "completed" and (answers.get("task_complete") is False or not may_complete(state)):
        state.phase, state.task_status = "planning", "in_progress"
