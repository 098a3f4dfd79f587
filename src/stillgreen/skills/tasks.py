"""Work in several steps, whose milestones rest on checks that were observed. A task is a run of a built-in skill."""

import re
import time
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from typing import Any

from stillgreen.core.checks.scope import KINDS
from stillgreen.core.skill_runs import FINISHED, TASK, SkillEvent, SkillRun
from stillgreen.core.state_patch import Json, Patch, validated_json
from stillgreen.errors import ConflictError, NotFoundError, ValidationError
from stillgreen.skills import rules
from stillgreen.skills.definition import MAX_DOCUMENT_BYTES, Limits, Skill
from stillgreen.skills.evidence import RequirementChecker
from stillgreen.skills.store import Store
from stillgreen.util.redact import redact
from stillgreen.util.times import iso_time

MAX_STEPS = 200
_MAX_TEXT, _MAX_CITED = 2000, 16
#: "TEXT", "TEXT :: CHECK", or a dict with `text` and `check`. In a plan, an `id` may take the place of the text.
Step = str | Json


@cache
def _task_skill() -> Skill:
    texts = {"type": "array", "items": {"type": "string", "maxLength": _MAX_TEXT}, "maxItems": 64}
    schema = {"type": "object", "properties": {"blockers": texts, "notes": texts}, "required": ["blockers", "notes"]}
    start = {"goal": "", "order": [], "steps": {}, "blockers": [], "notes": []}
    instructions = "Work through the steps. Each is recorded by a checkpoint; a patch may change /blockers and /notes."
    return Skill(TASK, instructions, schema, start, limits=Limits(state_bytes=MAX_DOCUMENT_BYTES))


class Tasks:
    """Each method returns the task's summary. `task` may be left out while `owner` has just one that is open."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store, self._owner = store, owner

    def start(self, goal: str, steps: Iterable[Step] = (), *, task: str | None = None, take_over: bool = False) -> Json:
        """Start the task, or resume the one with this goal. A step's `check` is a kind of check, or a command."""
        goal, wanted = _text(goal, "The goal"), [self._step(step) for step in steps]
        words = re.findall("[a-z0-9]+", goal.lower())[:3]
        task = task or "-".join([*(word[:12] for word in words), sha256(goal.encode()).hexdigest()[:6]])
        try:
            run = self._find(task)
        except NotFoundError:
            state = _task_skill().initial_state | {"goal": goal}
            state["steps"] = {f"s{n}": step | {"status": "open"} for n, step in enumerate(_distinct(wanted), 1)}
            state["order"] = list(state["steps"])
            return self._summary(
                rules.announce(self._store._create(task, _task_skill(), self._owner, None, state), self._store.project)
            )
        plans = (run.state, self._store._log.as_of(task, 1).state)
        if run.state["goal"] != goal or (wanted and all(wanted != _outline(plan) for plan in plans)):
            raise ConflictError(
                f"The task {task} has another goal or plan. Leave out the steps to resume it, then edit its plan."
            )
        if run.owner != self._owner and run.status not in FINISHED:
            if not take_over:
                raise ConflictError(
                    f"The task {task} belongs to {run.owner}. If they have stopped, start it with take_over."
                )
            self._store.handoff(task, run.owner, run.revision, self._owner)
        return self.show(task)

    def find(self, text: str = "", *, limit: int = 20) -> list[Json]:
        """Newest first. Every word of `text` is in a task's id or goal."""
        rows = self._store._log.rows(text=text, skill=TASK, limit=limit)
        return [self._summary(self._store._log.get(row.run_id)) for row in rows]

    def show(self, task: str | None = None) -> Json:
        """The summary, and for each step whether its evidence still holds."""
        run = self._find(task)
        evidence = (
            RequirementChecker.of(self._store.project)
            if any(step["check"] for step in run.state["steps"].values())
            else None
        )
        steps = []
        for name in run.state["order"]:
            step, stale = run.state["steps"][name], ""
            if step["status"] == "done" and run.status not in FINISHED:
                proof = evidence.proof(step["check"]) if evidence and step["check"] else []
                changed = rules.changed_pins(step["milestone"], self._store.project)
                stale = proof if isinstance(proof, str) else (f"{', '.join(changed)} changed" if changed else "")
            steps.append({"id": name, **validated_json(step, "A step"), "stale": stale or None})
        return self._summary(run) | {
            "steps": steps,
            "blockers": [*run.state["blockers"]],
            "notes": [*run.state["notes"]],
        }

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
        run, store = self._find(task), self._store
        names, artifacts, files = (
            [given] if isinstance(given, str) else list(given) for given in (steps, artifacts, files)
        )
        if max(len(artifacts), len(files)) > _MAX_CITED:
            raise ValidationError(f"A checkpoint cites at most {_MAX_CITED} artifacts and {_MAX_CITED} files.")
        milestone = {"summary": _text(summary, "The summary"), "time": iso_time(time.time() * 1000)}
        pins = {pattern: self._pin(pattern) for pattern in files}
        cited = [store.artifacts._whole(name)[0]["id"] for name in artifacts]
        cited += [store.artifacts.put(evidence, label=milestone["summary"], run=run.id)] if evidence else []

        def decide(run: SkillRun) -> SkillEvent:
            patch: Patch = []
            for name in names or [_next_step(run.state) or _no_step_left(run)]:
                step = _named(run, name)
                if step["status"] == "done" and not reason.strip():
                    raise ConflictError(f"{name} has its checkpoint. To replace it, give a reason.")
                checks = RequirementChecker.of(store.project).cite(step["check"], name) if step["check"] else []
                record: Json = milestone | {"trust": "observed" if checks else "agent_reported", "checks": checks}
                record |= {"artifacts": cited, "files": pins} | (
                    {"reason": _text(reason, "The reason")} if reason else {}
                )
                patch.append(_set(f"/steps/{name}", step | {"status": "done", "milestone": record}))
            return SkillEvent("updated", patch=patch)

        return self._summary(store._write(run.id, self._owner, None, decide))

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
        """`steps` is the new plan in order: the ids of steps to keep, and new or reworded steps.

        To drop, skip or change the check of a step that has one needs a `reason`, and is impossible once it is done.
        """
        run = self._find(task)
        wanted = None if steps is None else [self._step(step, run.state["steps"]) for step in steps]

        def decide(run: SkillRun) -> SkillEvent:
            patch = [] if wanted is None else _replanned(run, wanted, reason)
            for name in [skip] if isinstance(skip, str) else skip:
                if _named(run, name)["status"] == "done" or not reason.strip():
                    raise ValidationError(f"Only an open step can be skipped, and that needs a reason ({name}).")
                patch += [
                    _set(f"/steps/{name}/status", "skipped"),
                    _set(f"/steps/{name}/waived", _text(reason, "The reason")),
                ]
            patch += [{"op": "append", "path": "/notes", "value": _text(note, "The note")}] if note else []
            patch += [] if blockers is None else [_set("/blockers", [_text(text, "A blocker") for text in blockers])]
            return SkillEvent("updated", patch=patch)

        return self.show(self._store._write(run.id, self._owner, None, decide).id)

    def complete(self, task: str | None = None) -> Json:
        """Raises UnmetError, saying what to run, unless every required check is green now and nothing is blocked."""
        run = self._find(task)
        if run.status != "completed":
            run = self._store._write(run.id, self._owner, None, SkillEvent("completed"))
        return self._summary(run)

    def cancel(self, reason: str, *, task: str | None = None) -> Json:
        event = SkillEvent("abandoned", reason=_text(reason, "The reason"))
        return self._summary(self._store._write(self._find(task).id, self._owner, None, event))

    def handoff(self, to: str, *, task: str | None = None) -> Json:
        run = self._find(task)
        self._store.handoff(run.id, self._owner, run.revision, to)
        return self.show(run.id)

    def _find(self, task: str | None) -> SkillRun:
        if not task:
            rows = self._store._log.rows(skill=TASK, unfinished=True, limit=1000)
            names = [row.run_id for row in rows if row.owner == self._owner] or [row.run_id for row in rows]
            if len(names) != 1:
                raise NotFoundError(
                    f"Name the task: {', '.join(names[:8])}." if names else "No task is open. Start one."
                )
        run = self._store._log.get(task or names[0])
        if run.skill["name"] != TASK:
            raise ConflictError(f"{run.id} is a run of the skill {run.skill['name']}, and no task.")
        return run

    def _step(self, given: Any, known: Json | None = None) -> Json:
        if isinstance(given, str):
            text, marked, check = given.partition(" :: ")
            given = {"id" if known and re.fullmatch(r"s\d+", text) else "text": text} | (
                {"check": check} if marked else {}
            )
        allowed = {"text", "check", "id"} if known else {"text", "check"}
        if (
            not isinstance(given, dict)
            or not given.keys() <= allowed
            or given.get("id", "") not in ("", *(known or ()))
        ):
            raise ValidationError(
                f"A step is its text, or has {', '.join(sorted(allowed))}. An id must be one of the plan's."
            )
        old = (known or {}).get(given.get("id", ""), {"text": None, "check": ""})
        check = given.get("check", old["check"]) or ""
        check = check and _text(check, "A check")
        if check and check not in (*KINDS, old["check"]):
            RequirementChecker.of(self._store.project).scopes(check)
        return ({"id": given["id"]} if given.get("id") else {}) | {
            "text": _text(given.get("text", old["text"]), "A step", 300),
            "check": check,
        }

    def _pin(self, pattern: str) -> str | None:
        digest = rules.pin(self._store.project, _text(pattern, "A file's path", 500))
        if digest is None and pattern not in RequirementChecker.of(self._store.project).state.session.changed_files:
            raise ValidationError(f"Nothing is at {pattern}, and it was not seen to be deleted. Check its spelling.")
        return digest

    def _summary(self, run: SkillRun) -> Json:
        steps, following = run.state["steps"], _next_step(run.state)
        return {
            "task": run.id,
            "goal": run.state["goal"],
            "status": run.status if run.status in FINISHED else "open",
            "owner": run.owner,
            "revision": run.revision,
            "done": sum(steps[name]["status"] == "done" for name in run.state["order"]),
            "total": sum(steps[name]["status"] != "skipped" for name in run.state["order"]),
            "next": following
            and {"id": following, "text": steps[following]["text"], "check": steps[following]["check"]},
            "waived": {name: step["waived"] for name, step in steps.items() if "waived" in step},
        }


def _replanned(run: SkillRun, wanted: list[Json], reason: str) -> Patch:
    """A step that is dropped stays in the state, so that its id is never given to another."""
    known, order, patch = run.state["steps"], list[str](), list[Json]()
    for step in _distinct(wanted):
        name = step.get("id") or f"s{len(known) + sum(name not in known for name in order) + 1}"
        order.append(name)
        new = known.get(name, {"status": "open"}) | {"text": step["text"], "check": step["check"]}
        patch += [_set(f"/steps/{name}", new)] if new != known.get(name) else []
    if len(set(order)) < len(order):
        raise ValidationError("A step is in the plan twice.")
    checks = {name: step["check"] for name, step in zip(order, wanted, strict=True)}
    for name in (name for name in known if name in run.state["order"] or name in order):
        old = known[name]
        if old["status"] == "done" and checks.get(name) != old["check"]:
            raise ValidationError(f"{name} is done, so it and its check stay in the plan. List its id.")
        if old["check"] and checks.get(name) != old["check"] and old["status"] == "open":
            if not reason.strip():
                raise ValidationError(
                    f"That drops the check `{old['check']}` of {name}. Give a reason, which is shown with the task."
                )
            patch.append(_set(f"/steps/{name}/waived", _text(f"`{old['check']}`: {reason}", "The reason")))
    return [*patch, _set("/order", order)]


def _outline(state: Json) -> list[Json]:
    return [{key: state["steps"][name][key] for key in ("text", "check")} for name in state["order"]]


def _distinct(steps: list[Json]) -> list[Json]:
    if not 0 < len(steps) <= MAX_STEPS or len({step["text"] for step in steps}) < len(steps):
        raise ValidationError(f"A task needs 1 to {MAX_STEPS} steps, no two alike.")
    return steps


def _next_step(state: Json) -> str | None:
    return next((name for name in state["order"] if state["steps"][name]["status"] == "open"), None)


def _no_step_left(run: SkillRun) -> str:
    raise ConflictError(f"Every step of {run.id} has its checkpoint. Complete the task, or name the step to replace.")


def _named(run: SkillRun, name: str) -> Json:
    if name not in run.state["order"]:
        raise NotFoundError(f"The task has no step {name[:80]!r}. Its steps are {', '.join(run.state['order'])}.")
    return dict(run.state["steps"][name])


def _set(path: str, value: object) -> Json:
    return {"op": "set", "path": path, "value": value}


def _text(value: object, what: str, most: int = _MAX_TEXT) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > most:
        raise ValidationError(f"{what} must be text of 1 to {most:,} characters.")
    return redact(validated_json(value.strip(), what))
