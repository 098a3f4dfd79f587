"""What one change to a plan amounts to. These definitions are Reasonix's schema 1, and must not change."""

from collections.abc import Sequence
from typing import Literal

from stillgreen.core.events import PlanStep

PlanVerdict = Literal["unchanged", "replan", "regression", "terminal", "advance", "rewrite"]
ADVANCES = ("advance", "terminal")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def identity(step: PlanStep) -> str:
    """An id and a text are never the same, even if they read alike."""
    return (
        f"id {step.id.strip()}" if step.id.strip() else "text " + "".join(step.text.translate(_NARROW).split()).lower()
    )


def classify(before: Sequence[PlanStep], after: Sequence[PlanStep]) -> PlanVerdict:
    old, new = in_serial_form(before), in_serial_form(after)
    names = {identity(step) for step, _ in new}
    was_done, is_done = ({identity(step) for step, status in steps if status == "completed"} for steps in (old, new))
    if names != {identity(step) for step, _ in old}:
        return "replan"
    if not was_done <= is_done:
        return "regression"
    if is_done != was_done:
        return "terminal" if is_done == names else "advance"
    shown = [[(step.text, step.label, status) for step, status in steps] for steps in (old, new)]
    return "unchanged" if shown[0] == shown[1] else "rewrite"


def in_serial_form(steps: Sequence[PlanStep]) -> list[tuple[PlanStep, str]]:
    """Each step with the status that it has if the work is done strictly in order. Skipped steps are left out."""
    units: list[list[PlanStep]] = []
    for step in (step for step in steps if step.status != "skipped"):
        if step.level == 1 and units and units[-1][0].level == 0:
            units[-1].append(step)
        else:
            units.append([step])
    serial, is_behind = list[tuple[PlanStep, str]](), False
    for head, *parts in units:
        done = [step.status.strip() == "completed" for step in parts]
        if is_behind or (all(done) and head.status.strip() == "completed"):
            statuses = ["pending" if is_behind else "completed"] * (1 + len(parts))
        elif all(done):
            statuses, is_behind = ["in_progress"] + ["completed"] * len(parts), True
        else:
            at, is_behind = done.index(False), True
            statuses = ["pending", *["completed"] * at, "in_progress", *["pending"] * (len(parts) - at - 1)]
        serial += zip((head, *parts), statuses, strict=True)
    return serial
