"""What a run must show before it may finish, and what of a task's state is its own to keep."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest, sha256

from stillgreen.core.events import TaskUpdate
from stillgreen.core.skill_runs import FINISHED, TASK, SkillRun, plan_of
from stillgreen.core.state_patch import Json, Patch
from stillgreen.errors import InputError, UnmetError, ValidationError
from stillgreen.skills.definition import Skill
from stillgreen.store.artifacts import Artifacts
from stillgreen.util.redact import excerpt

MAX_PINNED_FILES = 2000
_FREE_FIELDS = ("blockers", "notes")


def require_own_fields(run: SkillRun, patch: Patch) -> None:
    if run.skill["name"] == TASK and any(step["path"].split("/")[1] not in _FREE_FIELDS for step in patch):
        raise ValidationError("A patch can change only a task's /blockers and /notes. Use its checkpoint or plan.")


def require_finished(skill: Skill, state: Json, root: str, artifacts: Artifacts) -> None:
    marks = state.get("steps")
    left = [
        s["id"] for s in skill.steps if not isinstance(marks, dict) or marks.get(s["id"]) not in ("done", "skipped")
    ]
    unmet = [f"set /steps/{name} to done, or to skipped" for name in left[:8]]
    if skill.name == TASK:
        unmet += task_gaps(state, root, artifacts)
    elif skill.checks:
        unmet += _unproved(root, dict.fromkeys(skill.checks, "the skill"))
    if unmet:
        more = f"; and {len(unmet) - 8} more" if len(unmet) > 8 else ""
        raise UnmetError(f"It cannot be completed yet: {'; '.join(unmet[:8])}{more}.")


def task_gaps(state: Json, root: str, artifacts: Artifacts) -> Iterator[str]:
    """A step with no check and no pinned file is history, which later work cannot make stale."""
    steps = {name: state["steps"][name] for name in state["order"]}
    if left := [name for name, step in steps.items() if step["status"] == "open"]:
        yield f"{', '.join(left)} {'has' if len(left) == 1 else 'have'} no checkpoint"
    if all(step["status"] == "skipped" for step in steps.values()):
        yield "no step was done"
    yield from (f"the blocker {text[:200]!r} is still listed" for text in state["blockers"])
    done = {name: step for name, step in steps.items() if step["status"] == "done"}
    yield from _unproved(root, {step["check"]: name for name, step in done.items() if step["check"]})
    for name, step in done.items():
        if changed := changed_pins(step["milestone"], root):
            yield f"{', '.join(changed[:3])} changed since {name}, so check it and checkpoint it again"
        for cited in step["milestone"]["artifacts"]:
            try:
                artifacts._within_transaction(cited)
            except InputError:
                yield f"the artifact {cited[:12]} of {name} is missing or altered, so checkpoint it again"


def changed_pins(milestone: Json, root: str) -> list[str]:
    return [pattern for pattern, digest in milestone["files"].items() if pin(root, pattern) != digest]


def pin(root: str, pattern: str) -> str | None:
    """One digest for a file, a folder or a glob within the project. None if there is nothing there."""
    full = os.path.join(root, pattern)
    wanted = f"{glob.escape(full)}/**" if os.path.isdir(full) else os.path.join(glob.escape(root), pattern)
    paths = [full] if os.path.isfile(full) else sorted(filter(os.path.isfile, glob.iglob(wanted, recursive=True)))
    paths = [path for path in paths if "__pycache__" not in path]
    if len(paths) > MAX_PINNED_FILES:
        raise ValidationError(
            f"{pattern} has more than {MAX_PINNED_FILES:,} files. Name fewer, or give the step a check."
        )
    whole = sha256()
    if not all(os.path.realpath(path).startswith(os.path.join(root, "")) for path in (full, *paths)):
        raise ValidationError(f"{pattern} is not within the project, as written or through a link.")
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            whole.update(os.fsencode(os.path.relpath(path, root)) + file_digest(file, "sha256").digest())
    return whole.hexdigest()[:24] if paths else None


def announce(run: SkillRun, root: str) -> SkillRun:
    """Tell the worktree's journal of a task, for briefs and reports. The store has the truth, so this may fail."""
    if run.skill["name"] == TASK:
        from stillgreen.live.manual import note_task

        with suppress(InputError):
            note_task(
                root,
                TaskUpdate(run.id, excerpt(run.state["goal"], 300), run.owner, plan_of(run), run.status in FINISHED),
            )
    return run


def _unproved(root: str, needs: dict[str, str]) -> Iterator[str]:
    """`needs` says who needs each check."""
    from stillgreen.skills.evidence import RequirementChecker  # a plain run is spared the tracker

    evidence = RequirementChecker.of(root)
    proofs = {check: evidence.proof(check) for check in needs}
    gaps = [
        f"{needs[check]} needs `{check}`, but {why}{evidence.hint()}"
        for check, why in proofs.items()
        if isinstance(why, str)
    ]
    yield from gaps
    for blocker in evidence.state.worktree.blockers.values():
        if f"`{blocker.run.command}` failed" not in " ".join(gaps):
            yield f"`{blocker.run.command}` failed ({blocker.event}), so mend that and run it again"
