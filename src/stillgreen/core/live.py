"""The reducer's handlers for events that only a watched worktree or a skill's run has."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stillgreen.core import blockers, progress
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
    before, plan = list(state.plan.values()), {} if event.whole else dict(state.plan)
    for number, step in enumerate(event.steps):
        key = step.id or f"#{number}"
        known = plan.get(key, PlanStep(step.id, "", "pending"))
        if step.status == "deleted":
            plan.pop(key, None)
        elif key in plan or len(plan) < MAX_PLAN_STEPS:
            plan[key] = PlanStep(
                step.id, step.text or known.text, step.status or known.status, step.label or known.label, step.level
            )
    state.plan = plan
    progress.follow_plan(state, event, before, list(plan.values()))


def _on_task(state: State, event: TaskUpdate) -> None:
    known = state.tasks.get(event.task)
    progress.follow_plan(state, event, known.steps if known else (), event.steps if known or not event.finished else ())
    others = [(name, task) for name, task in state.tasks.items() if name != event.task]
    state.tasks = dict(others if event.finished else [*others, (event.task, event)][-_KEPT_TASKS:])


def _on_state_patch(state: State, event: StatePatch) -> None:
    from stillgreen.core.patches import checked, patched  # which no hook needs

    state.recent_calls = []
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
    shown = ("briefs", "briefed", "context", "stubs", "last_batch", "began")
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
