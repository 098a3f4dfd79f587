"""Applies an advisor's answers.

No answer can make a check passed or current, clear a check's blocker, or complete a task over a failing or stale
check. That is held here, whatever an event says.
"""

from typing import cast

from stillgreen.core.advisor_questions import CHOICES, kinds_at_stake
from stillgreen.core.checks import blockers, freshness
from stillgreen.core.checks.proof import nothing_forbids_completion
from stillgreen.core.checks.records import Blocker, Check, UnnamedChange
from stillgreen.core.checks.scope import KINDS, Kind, Scope
from stillgreen.core.events import Advice, CallResult, Category, CheckRun, ToolCall, ordinal
from stillgreen.core.state import MAX_HISTORY, State
from stillgreen.util.recent import remember

#: The value of each answer that was sure enough to apply, by its question.
Answers = dict[str, bool | str | None]

_KEPT_ERRORS = 16
_KEPT_PROGRAMS = 200
_UNPROVED = "the advisor takes it for a check; list it under [checks] to have it judged"


def follow_result(state: State, call: ToolCall, result: CallResult) -> None:
    """Follow a call that is no known check: its error stands until the same call succeeds."""
    if result.outcome != "finished" or any(isinstance(effect, CheckRun) for effect in result.effects):
        return
    worktree = state.worktree
    subject = call.summary
    blocker = worktree.blockers.get(subject)
    worktree.errors.pop(subject, None)
    if not (result.is_error or result.exit_code):
        if result.exit_code == 0 or not call.command:
            blockers.close_error(state, subject, "succeeded", result.id)
    elif blocker:
        blocker.event = result.id
        blocker.repeats += 1
    else:
        remember(worktree.errors, subject, result.id, _KEPT_ERRORS)
    if worktree.programs.get(call.program, "none") != "none":
        _record_unproved_check(state, call.program, call.cwd, result.id)


def on_advice(state: State, advice: Advice) -> None:
    """Apply those of an advisor's answers that were sure enough, and came in time."""
    answers = {each.question: each.value for each in advice.decisions if each.disposition == "applied"}
    _apply_to_blockers(state, advice, answers)
    kind = answers.get("is_check")
    if kind in CHOICES["is_check"]:
        remember(state.worktree.programs, advice.program, str(kind), _KEPT_PROGRAMS)
        if kind in KINDS:
            _record_unproved_check(state, advice.program, advice.cwd, advice.about)
    _weigh_working_set(state, advice, answers)
    if state.session.closing == advice.about:
        _close_turn(state, advice, answers)


def _apply_to_blockers(state: State, advice: Advice, answers: Answers) -> None:
    answered = answers.get("failure_category")
    category = cast("Category", answered if answered in CHOICES["failure_category"] else "unknown")
    if answers.get("blocker_introduced") is True and state.worktree.errors.get(advice.subject) == advice.about:
        run = CheckRun(
            scope=Scope("tool", advice.subject, advice.cwd or state.root, task=True),
            command=advice.subject[:400],
            verdict="failed",
            why="the advisor says that it blocks the goal",
            output=advice.output,
        )
        blocker = Blocker(run, event=advice.about, category=category, opened=advice.about, started=advice.about)
        blockers.open_blocker(state, advice.subject, blocker)
    for key, blocker in list(state.worktree.blockers.items()):
        if blocker.event == advice.about and blocker.category == "unknown":
            blocker.category = category
        if answers.get(f"resolves_{blocker.event}") is True:
            blockers.close_error(state, key, "advised", advice.about)


def _record_unproved_check(state: State, program: str, cwd: str, event: str) -> None:
    worktree = state.worktree
    scope = Scope(cast("Kind", worktree.programs[program]), program, cwd or state.root, task=True, suite="advised")
    run = CheckRun(scope, program, "unknown", _UNPROVED)
    check = Check(run, event=event, started=event, doubt=UnnamedChange(_UNPROVED, ""))
    remember(worktree.checks, scope.key, check)
    freshness.mark_checks(worktree, [check])
    state.session.last_hidden_checks = max(state.session.last_hidden_checks, event, key=ordinal)


def _weigh_working_set(state: State, advice: Advice, answers: Answers) -> None:
    """Drop the entries that the advisor finds irrelevant, but never the evidence of an open blocker."""
    session = state.session
    questions = [each.question for each in advice.decisions if each.disposition != "skipped"]
    asked = [question.removeprefix("relevant_") for question in questions if question.startswith("relevant_")]
    session.weighed = [*session.weighed, *asked][-MAX_HISTORY:]
    session.working_set = {
        name: event
        for name, event in session.working_set.items()
        if name in state.worktree.blockers or answers.get(f"relevant_{event}") is not False
    }


def _close_turn(state: State, advice: Advice, answers: Answers) -> None:
    session = state.session
    if answers.get("claims_success") is True:
        from stillgreen.core.claims.judge import judge_general_claim

        claims = [judge_general_claim(state, kind, advice) for kind in kinds_at_stake(state)]
        session.claims = (session.claims + claims)[-MAX_HISTORY:]
    is_complete = answers.get("task_complete")
    is_allowed = nothing_forbids_completion(state)
    if is_complete is True and is_allowed:
        session.phase = "done"
        session.work = "completed"
    elif session.work == "completed" and (is_complete is False or not is_allowed):
        session.phase = "planning"
        session.work = "in_progress"
