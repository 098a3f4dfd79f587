"""Handles the three records of what is to be done: a host's plan, one of our tasks, and a skill's state."""

from contextlib import suppress

from stillgreen.core import progress
from stillgreen.core.events import PlanStep, PlanUpdate, StatePatch, TaskUpdate
from stillgreen.core.state import State
from stillgreen.errors import ValidationError
from stillgreen.util.recent import remember

MAX_PLAN_STEPS = 200
_KEPT_TASKS = 8


def on_plan(state: State, event: PlanUpdate) -> None:
    """Replace the session's plan, or merge in the steps and fields that changed."""
    before = list(state.session.plan.values())
    plan = {} if event.whole else dict(state.session.plan)
    for number, step in enumerate(event.steps):
        key = step.id or f"#{number}"
        known = plan.get(key, PlanStep(step.id, "", "pending"))
        if step.status == "deleted":
            plan.pop(key, None)
        elif key in plan or len(plan) < MAX_PLAN_STEPS:
            plan[key] = PlanStep(
                id=step.id,
                text=step.text or known.text,
                status=step.status or known.status,
                label=step.label or known.label,
                level=step.level,
            )
    state.session.plan = plan
    progress.follow_plan(state, event, before, list(plan.values()))


def on_task(state: State, event: TaskUpdate) -> None:
    """Keep a task while it is open, and count a change to its steps as a change of plan."""
    tasks = state.worktree.tasks
    known = tasks.pop(event.task, None)
    if known:
        progress.follow_plan(state, event, known.steps, event.steps)
    elif not event.finished:
        progress.follow_plan(state, event, (), event.steps)
    if not event.finished:
        remember(tasks, event.task, event, _KEPT_TASKS)


def on_state_patch(state: State, event: StatePatch) -> None:
    """Apply a patch to the state of a skill's run."""
    from stillgreen.core.state_patch import checked, patched  # which no hook needs

    session = state.session
    session.recent_calls = []
    for operation in event.patch:
        with suppress(ValidationError):  # redaction may have taken the place that it names
            session.skill_state = patched(session.skill_state or {}, checked([operation]))
