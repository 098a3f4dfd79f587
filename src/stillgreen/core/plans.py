"""What one change to a plan amounts to. These definitions are Reasonix's schema 1, and must not change."""

from collections.abc import Sequence
from typing import Literal

from stillgreen.core.events import PlanStep

PlanVerdict = Literal["unchanged", "replan", "regression", "terminal", "advance", "rewrite"]
ADVANCES = ("advance", "terminal")
#: Each step, with its status in serial form.
SerialPlan = list[tuple[PlanStep, str]]
_FULL_WIDTH_TO_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def identity(step: PlanStep) -> str:
    """Return what a step is known by: its id, or else its text. An id and a text are never the same."""
    if step.id.strip():
        return f"id {step.id.strip()}"
    return "text " + "".join(step.text.translate(_FULL_WIDTH_TO_ASCII).split()).lower()


def classify(before: Sequence[PlanStep], after: Sequence[PlanStep]) -> PlanVerdict:
    """Say what the change from one plan to the next amounts to."""
    old = in_serial_form(before)
    new = in_serial_form(after)
    names = {identity(step) for step, _ in new}
    if names != {identity(step) for step, _ in old}:
        return "replan"
    was_done = _completed(old)
    is_done = _completed(new)
    if not was_done <= is_done:
        return "regression"
    if is_done != was_done:
        return "terminal" if is_done == names else "advance"
    return "unchanged" if _as_shown(old) == _as_shown(new) else "rewrite"


def in_serial_form(steps: Sequence[PlanStep]) -> SerialPlan:
    """Give each step the status that it has if the work is done strictly in order. Skipped steps are left out."""
    serial: SerialPlan = []
    is_reached = True
    for group in _with_their_parts(steps):
        statuses = _statuses_in_order(group) if is_reached else ["pending"] * len(group)
        serial += zip(group, statuses, strict=True)
        is_reached = statuses[0] == "completed"
    return serial


def _with_their_parts(steps: Sequence[PlanStep]) -> list[list[PlanStep]]:
    """Group each step with the parts of it that follow."""
    groups: list[list[PlanStep]] = []
    for step in steps:
        if step.status == "skipped":
            continue
        if step.level == 1 and groups and groups[-1][0].level == 0:
            groups[-1].append(step)
        else:
            groups.append([step])
    return groups


def _statuses_in_order(group: list[PlanStep]) -> list[str]:
    """The parts come before the step itself, so the earliest that is not done is the one in progress."""
    head, *parts = group
    done = [part.status.strip() == "completed" for part in parts]
    if all(done):
        own = "completed" if head.status.strip() == "completed" else "in_progress"
        return [own] + ["completed"] * len(parts)
    current = done.index(False)
    waiting = len(parts) - current - 1
    return ["pending"] + ["completed"] * current + ["in_progress"] + ["pending"] * waiting


def _completed(plan: SerialPlan) -> set[str]:
    return {identity(step) for step, status in plan if status == "completed"}


def _as_shown(plan: SerialPlan) -> list[tuple[str, str, str]]:
    return [(step.text, step.label, status) for step, status in plan]
