"""The rules that the write path holds a task to, whichever way a write comes in."""

from collections.abc import Iterator
from contextlib import suppress

from stillgreen.core.events import TaskUpdate
from stillgreen.core.skill_runs import FINISHED, SkillRun, plan_of
from stillgreen.core.state_patch import Patch
from stillgreen.errors import InputError, ValidationError
from stillgreen.skills.tasks.pins import changed_pins
from stillgreen.skills.tasks.records import Milestone, Task
from stillgreen.store.runs.artifacts import ArtifactTable
from stillgreen.util.redact import excerpt

_FREE_FIELDS = ("blockers", "notes")
_ANNOUNCED_GOAL_CHARS = 300


def require_free_fields(patch: Patch) -> None:
    """Refuse a plain patch that reaches a task's goal or steps, which only the task's own methods may change."""
    fields = [operation["path"].split("/")[1] for operation in patch]
    if any(field not in _FREE_FIELDS for field in fields):
        raise ValidationError("A patch can change only a task's /blockers and /notes. Use its checkpoint or plan.")


def gaps(task: Task, root: str, artifacts: ArtifactTable) -> Iterator[str]:
    """Describe all that keeps a task from being completed. Call it within a transaction.

    A step with no check and no pinned file is history, which later work cannot make stale.
    """
    from stillgreen.skills.evidence import RequirementChecker  # a plain run is spared the tracker's imports

    if open_steps := task.open_steps:
        verb = "has" if len(open_steps) == 1 else "have"
        yield f"{', '.join(open_steps)} {verb} no checkpoint"
    if all(step.status == "skipped" for step in task.planned.values()):
        yield "no step was done"
    for blocker in task.blockers:
        yield f"the blocker {blocker[:200]!r} is still listed"

    done = {step_id: step for step_id, step in task.planned.items() if step.status == "done"}
    needs = {step.check: step_id for step_id, step in done.items() if step.check}
    yield from RequirementChecker.of(root, task.account).gaps(needs)
    for step_id, step in done.items():
        if step.milestone:
            yield from _lost_evidence(step_id, step.milestone, root, artifacts)


def _lost_evidence(step_id: str, milestone: Milestone, root: str, artifacts: ArtifactTable) -> Iterator[str]:
    if changed := changed_pins(milestone, root):
        yield f"{', '.join(changed[:3])} changed since {step_id}, so check it and checkpoint it again"
    for artifact_id in milestone.artifacts:
        try:
            artifacts.get_within_transaction(artifact_id)
        except InputError:
            yield f"the artifact {artifact_id[:12]} of {step_id} is missing or altered, so checkpoint it again"


def announce(run: SkillRun, root: str) -> None:
    """Tell the worktree's journal of a task, for briefs and reports. The store has the truth, so this may fail."""
    from stillgreen.live.manual import note_task  # a plain run is spared the tracker's imports

    update = TaskUpdate(
        task=run.id,
        goal=excerpt(run.state["goal"], _ANNOUNCED_GOAL_CHARS),
        owner=run.owner,
        steps=plan_of(run),
        finished=run.status in FINISHED,
    )
    with suppress(InputError):
        note_task(root, update)
