"""A task's state, as typed records. Their fields are stored in the run's events, so they cannot be renamed."""

from functools import cache
from typing import Literal

from msgspec import Struct, convert, to_builtins
from msgspec import ValidationError as WrongShape

from stillgreen.core.skill_runs import TASK
from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import NotFoundError, ValidationError
from stillgreen.skills.definition import MAX_DOCUMENT_BYTES, Limits, Skill
from stillgreen.skills.schemas import as_json
from stillgreen.util.redact import redact

MAX_TEXT_CHARS = 2000
_MAX_LISTED_TEXTS = 64


class CitedCheck(Struct, frozen=True):
    """A run of a check that a milestone rests on."""

    command: str
    #: Its event in the worktree's journal.
    event: str
    #: How many tests passed, where that is known.
    passed: int | None


class Milestone(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was shown when a step was recorded as done."""

    summary: str
    time: str
    trust: Literal["observed", "agent_reported"]
    checks: list[CitedCheck]
    artifacts: list[str]
    #: The digest of each pinned file, folder or glob. None pins that nothing is there.
    files: dict[str, str | None]
    #: Why the step was recorded again.
    reason: str = ""


class TaskStep(Struct, frozen=True, omit_defaults=True):
    """One step of a task."""

    text: str
    #: A kind of check or a command that must be green for the step to be done; or "".
    check: str
    status: Literal["open", "done", "skipped"]
    #: Why the step was skipped, or its check dropped.
    waived: str = ""
    milestone: Milestone | None = None


class Task(Struct, frozen=True, kw_only=True):
    """The state of a task's run."""

    goal: str
    #: The ids of the steps that are in the plan.
    order: list[str]
    #: By id. A step that is dropped from the plan stays here, so that its id is never given to another.
    steps: dict[str, TaskStep]
    blockers: list[str] = []
    notes: list[str] = []

    @property
    def planned(self) -> dict[str, TaskStep]:
        """Return the steps that are in the plan, in order and by id."""
        return {step_id: self.steps[step_id] for step_id in self.order}

    @property
    def open_steps(self) -> list[str]:
        """Return the ids of the planned steps that are neither done nor skipped."""
        return [step_id for step_id, step in self.planned.items() if step.status == "open"]

    @property
    def account(self) -> str:
        """Return all that has been said of the work at its checkpoints."""
        milestones = [step.milestone for step in self.steps.values() if step.milestone]
        return "\n".join(f"{milestone.summary}\n{milestone.reason}" for milestone in milestones)

    def step(self, step_id: str) -> TaskStep:
        """Return a step of the plan. Raises NotFoundError."""
        if step_id not in self.order:
            raise NotFoundError(f"The task has no step {step_id[:80]!r}. Its steps are {', '.join(self.order)}.")
        return self.steps[step_id]


@cache
def task_skill() -> Skill:
    """Return the built-in skill. Its schema covers only the fields that a plain patch may change."""
    texts = {"type": "array", "items": {"type": "string", "maxLength": MAX_TEXT_CHARS}, "maxItems": _MAX_LISTED_TEXTS}
    return Skill(
        name=TASK,
        instructions=(
            "Work through the steps. Each is recorded by a checkpoint; a patch may change /blockers and /notes."
        ),
        schema={"type": "object", "properties": {"blockers": texts, "notes": texts}, "required": ["blockers", "notes"]},
        initial_state=as_json(Task(goal="", order=[], steps={})),
        limits=Limits(state_bytes=MAX_DOCUMENT_BYTES),
    )


def read_task(state: Json) -> Task:
    """Return the records in the state of a task's run."""
    try:
        return convert(state, Task)
    except WrongShape as error:
        raise ValidationError(f"This run does not hold a task that can be read: {error}.") from None


def setting(path: str, value: object) -> Json:
    """Return the operation of a patch that puts a value, or a record, at `path`."""
    return {"op": "set", "path": path, "value": to_builtins(value)}


def checked_text(value: object, what: str, most: int = MAX_TEXT_CHARS) -> str:
    """Return a text as a task keeps it: trimmed and redacted."""
    if not isinstance(value, str) or not value.strip() or len(value) > most:
        raise ValidationError(f"{what} must be text of 1 to {most:,} characters.")
    return redact(validated_json(value.strip(), what))
