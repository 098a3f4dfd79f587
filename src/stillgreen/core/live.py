"""The reducer's handlers for events that only a watched worktree or a skill's run has."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stillgreen.core import blockers
from stillgreen.core.errors import ValidationError
from stillgreen.core.events import Dismissal, Notice, PlanStep, PlanUpdate, Reset, Snapshot, StatePatch, TaskUpdate
from stillgreen.core.state import MAX_HISTORY, Session, State

MAX_PLAN_STEPS = 200
_KEPT_TASKS = 8


def _on_snapshot(state: State, event: Snapshot) -> None:
    state.blind = not event.complete
    if event.complete:
        state.last_snapshot = event.id
    for check in state.latest_checks():
        check.drift.blind = state.blind


def _on_plan(state: State, event: PlanUpdate) -> None:
    if event.whole:
        state.plan = {}
    for step in event.steps:
        known = state.plan.get(step.id, PlanStep(step.id, status="pending"))
        if step.status == "deleted":
            state.plan.pop(step.id, None)
        elif step.id in state.plan or len(state.plan) < MAX_PLAN_STEPS:
            state.plan[step.id] = PlanStep(step.id, step.text or known.text, step.status or known.status)


def _on_task(state: State, event: TaskUpdate) -> None:
    others = [(name, task) for name, task in state.tasks.items() if name != event.task]
    state.tasks = dict(others if event.finished else [*others, (event.task, event)][-_KEPT_TASKS:])


def _on_state_patch(state: State, event: StatePatch) -> None:
    from stillgreen.core.patches import checked, patched  # which no hook needs

    for operation in event.patch:
        with suppress(ValidationError):  # redaction may have taken the place that it names
            state.skill_state = patched(state.skill_state or {}, checked([operation]))


def _on_notice(state: State, event: Notice) -> None:
    if event.kind == "brief":
        state.briefs, state.briefed = state.briefs + 1, "".join(event.keys)
        return
    state.blocks += event.kind == "block"
    state.gated = [*state.gated, *event.keys][-MAX_HISTORY:]


def _on_dismissal(state: State, event: Dismissal) -> None:
    blockers.dismiss(state, event.blocker, event.reason, event.id)
    if not state.blockers and state.task_status == "blocked":
        state.task_status = "in_progress"


def _on_reset(state: State, event: Reset) -> None:
    """Forgets blockers without calling them solved. What the model has been shown cannot be forgotten."""
    shown = ("briefs", "briefed", "context", "stubs", "last_batch")
    state.take(Session(**{name: getattr(state, name) for name in shown}))
    state.checks, state.blockers, state.closed_blockers, state.open_calls = {}, {}, [], {}
    state.errors, state.programs, state.last_reset = {}, {}, event.id


HANDLERS: dict[type, Callable[[State, Any], None]] = {
    Snapshot: _on_snapshot,
    PlanUpdate: _on_plan,
    TaskUpdate: _on_task,
    StatePatch: _on_state_patch,
    Notice: _on_notice,
    Dismissal: _on_dismissal,
    Reset: _on_reset,
}
