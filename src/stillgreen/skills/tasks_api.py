"""The public face of tasks: plain arguments in, and plain dicts out. Their records and rules are in `tasks`."""

import re
import time
from collections.abc import Iterable

from msgspec import to_builtins
from msgspec.structs import replace

from stillgreen.core.checks.records import Check
from stillgreen.core.skill_runs import FINISHED, TASK, SkillEvent, SkillRun, is_task
from stillgreen.core.state_patch import Json, Patch
from stillgreen.errors import ConflictError, NotFoundError, ValidationError
from stillgreen.skills.definition import as_list
from stillgreen.skills.evidence import RequirementChecker
from stillgreen.skills.store import Store
from stillgreen.skills.tasks import planning
from stillgreen.skills.tasks.pins import changed_pins, pin
from stillgreen.skills.tasks.records import (
    CitedCheck,
    Milestone,
    Task,
    TaskStep,
    checked_text,
    read_task,
    setting,
    task_skill,
)
from stillgreen.sources.worktrees import Current, current
from stillgreen.util.digests import digest_of
from stillgreen.util.times import iso_time

#: "TEXT", "TEXT :: CHECK", or a dict with `text` and `check`. In a plan, an `id` may take the place of the text.
Step = str | Json
_MAX_CITED = 16
_MAX_PATH_CHARS = 500
_MAX_OPEN_TASKS = 1000


class Tasks:
    """The tasks in a store, as `owner` works on them.

    Each method returns the task's summary. `task` may be left out while `owner` has just one that is open.
    """

    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._service = store.service
        self._root = store.project
        self._owner = owner

    def start(self, goal: str, steps: Iterable[Step] = (), *, task: str | None = None, take_over: bool = False) -> Json:
        """Start the task, or resume the one with this goal. A step's `check` is a kind of check, or a command."""
        goal = checked_text(goal, "The goal")
        wanted = [planning.read_step(step, {}, self._root) for step in steps]
        task_id = task or _id_for(goal)
        try:
            run = self._find(task_id)
        except NotFoundError:
            state = to_builtins(planning.new_task(goal, wanted))
            run = self._service.create(task_id, task_skill(), self._owner, None, state)
            self._service.announce(run)
            return _summary(run)
        self._require_same_task(run, goal, wanted)
        if run.owner != self._owner and run.status not in FINISHED:
            if not take_over:
                raise ConflictError(
                    f"The task {task_id} belongs to {run.owner}. If they have stopped, start it with take_over."
                )
            self._service.handoff(task_id, run.owner, run.revision, self._owner)
        return self.show(task_id)

    def find(self, text: str = "", *, limit: int = 20) -> list[Json]:
        """List tasks, newest first, whose id or goal has every word of `text`."""
        log = self._service.log
        return [_summary(log.get(row.run_id)) for row in log.rows(text=text, skill=TASK, limit=limit)]

    def show(self, task: str | None = None) -> Json:
        """Return the summary, and for each step whether its evidence still holds. With none open, show the latest."""
        log = self._service.log
        if not task and not log.rows(skill=TASK, unfinished=True, limit=1):
            task = next((row.run_id for row in log.rows(skill=TASK, limit=1)), None)
        return show_task(self._find(task), self._root)

    def checkpoint(
        self,
        summary: str,
        *,
        task: str | None = None,
        steps: Iterable[str] = (),
        evidence: str = "",
        artifacts: Iterable[str] = (),
        files: Iterable[str] = (),
        reason: str = "",
    ) -> Json:
        """Record `steps`, or the next one, as done. A step with a check needs that to be passed and current.

        `evidence` is a text and `artifacts` are ids; both are kept as agent-reported, and meet no check. `files` are
        paths, folders or globs that must then stay as they are. To record a step again needs a `reason`.
        """
        task_id = self._find(task).id
        step_ids = as_list(steps)
        reported = self._reported_milestone(task_id, summary, evidence, as_list(artifacts), as_list(files))

        def make_event(run: SkillRun) -> SkillEvent:
            state = read_task(run.state)
            chosen = step_ids or state.open_steps[:1]
            if not chosen:
                raise ConflictError(
                    f"Every step of {run.id} has its checkpoint. Complete the task, or name the step to replace."
                )
            patch = [self._mark_done(state, step_id, reported, reason) for step_id in chosen]
            return SkillEvent("updated", patch=patch)

        return _summary(self._service.edit_task(task_id, self._owner, make_event))

    def plan(
        self,
        steps: Iterable[Step] | None = None,
        *,
        task: str | None = None,
        skip: Iterable[str] = (),
        reason: str = "",
        note: str = "",
        blockers: Iterable[str] | None = None,
    ) -> Json:
        """Edit a task. `steps` is the new plan in order: the ids of steps to keep, and new or reworded steps.

        To drop, skip or change the check of a step that has one needs a `reason`, and is impossible once it is done.
        """
        found = self._find(task)
        known = read_task(found.state).steps
        wanted = None if steps is None else [planning.read_step(step, known, self._root) for step in steps]
        # They are listed here, since a transaction may be run twice and an iterator can be read only once.
        skipped = as_list(skip)
        listed_blockers = None if blockers is None else list(blockers)

        def make_event(run: SkillRun) -> SkillEvent:
            state = read_task(run.state)
            patch: Patch = []
            if wanted is not None:
                patch += planning.replan(state, wanted, reason)
            patch += planning.skip(state, skipped, reason)
            if note:
                patch.append({"op": "append", "path": "/notes", "value": checked_text(note, "The note")})
            if listed_blockers is not None:
                patch.append(setting("/blockers", [checked_text(text, "A blocker") for text in listed_blockers]))
            return SkillEvent("updated", patch=patch)

        self._service.edit_task(found.id, self._owner, make_event)
        return self.show(found.id)

    def complete(self, task: str | None = None) -> Json:
        """Complete a task. Raises UnmetError, saying what to run, if a check is not green or anything is blocked."""
        run = self._find(task)
        if run.status != "completed":
            run = self._service.write(run.id, self._owner, None, SkillEvent("completed"))
        return _summary(run)

    def cancel(self, reason: str, *, task: str | None = None) -> Json:
        """End a task without completing it."""
        event = SkillEvent("abandoned", reason=checked_text(reason, "The reason"))
        return _summary(self._service.write(self._find(task).id, self._owner, None, event))

    def handoff(self, to: str, *, task: str | None = None) -> Json:
        """Pass a task to the owner `to`."""
        run = self._find(task)
        self._service.handoff(run.id, self._owner, run.revision, to)
        return self.show(run.id)

    def _find(self, task_id: str | None) -> SkillRun:
        run = self._service.log.get(task_id or self._only_open_task())
        if not is_task(run):
            raise ConflictError(f"{run.id} is a run of the skill {run.skill['name']}, and no task.")
        return run

    def _only_open_task(self) -> str:
        """Return the id of the owner's one open task; or, if the owner has none, of the store's."""
        rows = self._service.log.rows(skill=TASK, unfinished=True, limit=_MAX_OPEN_TASKS)
        own = [row for row in rows if row.owner == self._owner]
        task_ids = [row.run_id for row in own or rows]
        if not task_ids:
            raise NotFoundError("No task is open. Start one.")
        if len(task_ids) > 1:
            raise NotFoundError(f"Name the task: {', '.join(task_ids[:8])}.")
        return task_ids[0]

    def _require_same_task(self, run: SkillRun, goal: str, wanted: list[planning.WantedStep]) -> None:
        """A task is resumed with no steps, with those that it has now, or with those that it was started with."""
        now = read_task(run.state)
        at_first = read_task(self._service.log.as_of(run.id, 1).state)
        is_same_plan = not wanted or planning.has_plan(now, wanted) or planning.has_plan(at_first, wanted)
        if now.goal != goal or not is_same_plan:
            raise ConflictError(
                f"The task {run.id} has another goal or plan. Leave out the steps to resume it, then edit its plan."
            )

    def _reported_milestone(
        self, task_id: str, summary: str, evidence: str, artifacts: list[str], files: list[str]
    ) -> Milestone:
        """Return a milestone that holds what the agent reports, and no check yet."""
        if max(len(artifacts), len(files)) > _MAX_CITED:
            raise ValidationError(f"A checkpoint cites at most {_MAX_CITED} artifacts and {_MAX_CITED} files.")
        summary = checked_text(summary, "The summary")
        pins = {pattern: self._pin(pattern) for pattern in files}
        cited = []
        for artifact_id in artifacts:
            row, _ = self._service.artifacts.get(artifact_id)
            cited.append(row.id)
        if evidence:
            cited.append(self._store.artifacts.put(evidence, label=summary, run=task_id))
        now = iso_time(time.time() * 1000)
        return Milestone(summary=summary, time=now, trust="agent_reported", checks=[], artifacts=cited, files=pins)

    def _pin(self, pattern: str) -> str | None:
        digest = pin(self._root, checked_text(pattern, "A file's path", _MAX_PATH_CHARS))
        if digest is None and pattern not in RequirementChecker.of(self._root).state.session.changed_files:
            raise ValidationError(f"Nothing is at {pattern}, and it was not seen to be deleted. Check its spelling.")
        return digest

    def _mark_done(self, state: Task, step_id: str, milestone: Milestone, reason: str) -> Json:
        """Return the operation that records a step as done. Raises UnmetError if its check is not green."""
        step = state.step(step_id)
        if step.status == "done" and not reason.strip():
            raise ConflictError(f"{step_id} has its checkpoint. To replace it, give a reason.")
        if step.check:
            proof = RequirementChecker.of(self._root, f"{milestone.summary}\n{reason}").require(step.check, step_id)
            milestone = replace(milestone, trust="observed", checks=[_cited(check) for check in proof.checks])
        if reason:
            milestone = replace(milestone, reason=checked_text(reason, "The reason"))
        return setting(f"/steps/{step_id}", replace(step, status="done", milestone=milestone))


def show_task(run: SkillRun, root: str, worktree: Current | None = None) -> Json:
    """Describe a task of the project at `root`, as `Tasks.show` does. With no `worktree`, that is read now."""
    state = read_task(run.state)
    checker = None
    if any(step.check for step in state.steps.values()):
        worktree = worktree or current(root)
        checker = RequirementChecker(worktree.state, worktree.settings, state.account)
    steps = []
    for step_id, step in state.planned.items():
        can_go_stale = step.status == "done" and run.status not in FINISHED
        stale = _why_stale(step, root, checker) if can_go_stale else None
        steps.append({"id": step_id, **to_builtins(step), "stale": stale})
    return _summary(run) | {"steps": steps, "blockers": list(state.blockers), "notes": list(state.notes)}


def _why_stale(step: TaskStep, root: str, checker: RequirementChecker | None) -> str | None:
    if checker and step.check:
        proof = checker.proof(step.check)
        if not proof.is_green:
            return proof.obstacle
    changed = changed_pins(step.milestone, root) if step.milestone else []
    return f"{', '.join(changed)} changed" if changed else None


def _id_for(goal: str) -> str:
    """Make an id that the same goal always gives: its first few words, and the start of its digest."""
    words = [word[:12] for word in re.findall("[a-z0-9]+", goal.lower())[:3]]
    return "-".join([*words, digest_of(goal.encode())[:6]])


def _cited(check: Check) -> CitedCheck:
    counts = check.run.counts
    return CitedCheck(check.run.command, check.event, counts.passed if counts else None)


def _summary(run: SkillRun) -> Json:
    task = read_task(run.state)
    statuses = [step.status for step in task.planned.values()]
    following = None
    if open_steps := task.open_steps:
        step = task.steps[open_steps[0]]
        following = {"id": open_steps[0], "text": step.text, "check": step.check}
    return {
        "task": run.id,
        "goal": task.goal,
        "status": run.status if run.status in FINISHED else "open",
        "owner": run.owner,
        "revision": run.revision,
        "done": statuses.count("done"),
        "total": len(statuses) - statuses.count("skipped"),
        "next": following,
        "waived": {step_id: step.waived for step_id, step in task.steps.items() if step.waived},
    }
