"""Reads the steps that an agent gives, and turns a change of plan into a patch.

A plan may change freely, except where that would get rid of a check: that needs a reason, which is shown with the task,
and is impossible once the step is done.
"""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import KINDS
from stillgreen.core.state_patch import Json, Patch
from stillgreen.errors import ValidationError
from stillgreen.skills.evidence import RequirementChecker
from stillgreen.skills.tasks.records import Task, TaskStep, checked_text, setting

MAX_STEPS = 200
_MAX_STEP_CHARS = 300
_CHECK_MARK = " :: "
_STEP_ID = re.compile(r"s\d+")


class WantedStep(Struct, frozen=True):
    """A step as a plan asks for it."""

    text: str
    check: str
    #: The step that it keeps or rewords; or "" for a new one.
    id: str = ""


def read_step(given: object, known: Mapping[str, TaskStep], root: str) -> WantedStep:
    """Read a step as `Tasks` takes it. It may name one of the `known` steps, whose text and check it then inherits."""
    fields = _fields_of_text(given, may_be_id=bool(known)) if isinstance(given, str) else given
    allowed = {"text", "check", "id"} if known else {"text", "check"}
    if not isinstance(fields, dict) or not fields.keys() <= allowed or fields.get("id", "") not in ("", *known):
        raise ValidationError(
            f"A step is its text, or has {', '.join(sorted(allowed))}. An id must be one of the plan's."
        )
    step_id = fields.get("id", "")
    kept = known[step_id] if step_id else WantedStep("", "")
    check = fields.get("check", kept.check) or ""
    if check:
        check = checked_text(check, "A check")
        if check not in (*KINDS, kept.check):
            RequirementChecker.of(root).scopes(check)  # which refuses a command that is no check
    text = checked_text(fields.get("text", kept.text), "A step", _MAX_STEP_CHARS)
    return WantedStep(text, check, step_id)


def new_task(goal: str, wanted: list[WantedStep]) -> Task:
    """Return a task whose steps are all open."""
    _require_distinct(wanted)
    steps = {f"s{number}": TaskStep(step.text, step.check, "open") for number, step in enumerate(wanted, 1)}
    return Task(goal=goal, order=list(steps), steps=steps)


def has_plan(task: Task, wanted: list[WantedStep]) -> bool:
    """Say whether a task's plan has just these texts and checks, in this order."""
    return wanted == [WantedStep(step.text, step.check) for step in task.planned.values()]


def replan(task: Task, wanted: list[WantedStep], reason: str) -> Patch:
    """Return the patch that makes `wanted` the task's plan."""
    _require_distinct(wanted)
    plan = _by_id(task, wanted)
    patch = []
    for step_id, step in plan.items():
        old = task.steps.get(step_id)
        new = replace(old, text=step.text, check=step.check) if old else TaskStep(step.text, step.check, "open")
        if new != old:
            patch.append(setting(f"/steps/{step_id}", new))
    for step_id, old in task.steps.items():
        is_dropped = step_id in task.order and step_id not in plan
        has_other_check = step_id in plan and plan[step_id].check != old.check
        if is_dropped or has_other_check:
            patch += _waive_check(step_id, old, reason)
    patch.append(setting("/order", list(plan)))
    return patch


def skip(task: Task, step_ids: Iterable[str], reason: str) -> Patch:
    """Return the patch that marks steps as skipped."""
    patch = []
    for step_id in step_ids:
        if task.step(step_id).status == "done" or not reason.strip():
            raise ValidationError(f"Only an open step can be skipped, and that needs a reason ({step_id}).")
        patch.append(setting(f"/steps/{step_id}/status", "skipped"))
        patch.append(setting(f"/steps/{step_id}/waived", checked_text(reason, "The reason")))
    return patch


def _fields_of_text(given: str, *, may_be_id: bool) -> Json:
    text, mark, check = given.partition(_CHECK_MARK)
    is_id = may_be_id and _STEP_ID.fullmatch(text)
    fields = {"id" if is_id else "text": text}
    if mark:
        fields["check"] = check
    return fields


def _require_distinct(steps: list[WantedStep]) -> None:
    if not 0 < len(steps) <= MAX_STEPS or len({step.text for step in steps}) < len(steps):
        raise ValidationError(f"A task needs 1 to {MAX_STEPS} steps, no two alike.")


def _by_id(task: Task, wanted: list[WantedStep]) -> dict[str, WantedStep]:
    """Key the steps by their ids, giving each new one an id that the task has never used."""
    plan = {}
    used_ids = len(task.steps)
    for step in wanted:
        if not step.id:
            used_ids += 1
        plan[step.id or f"s{used_ids}"] = step
    if len(plan) < len(wanted):
        raise ValidationError("A step is in the plan twice.")
    return plan


def _waive_check(step_id: str, step: TaskStep, reason: str) -> Patch:
    """Return the patch for a step that is dropped from the plan, or whose check is changed."""
    if step.status == "done":
        raise ValidationError(f"{step_id} is done, so it and its check stay in the plan. List its id.")
    if step.status == "skipped" or not step.check:
        return []
    if not reason.strip():
        raise ValidationError(
            f"That drops the check `{step.check}` of {step_id}. Give a reason, which is shown with the task."
        )
    return [setting(f"/steps/{step_id}/waived", checked_text(f"`{step.check}`: {reason}", "The reason"))]
