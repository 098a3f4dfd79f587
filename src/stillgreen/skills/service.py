"""The one write path for runs. The SDK, the command line and MCP all come through here, so its rules hold for all.

- Only a run's owner writes to it, and nobody writes to a run that has ended.
- While an operation is pending, the run takes nothing but that operation's outcome, or a handoff to the queue.
- Every state that is stored fits the skill's schema and limits, and so does any that a pending patch would give.
- A run is completed only if the evidence allows it at that moment.

Each rule is checked within the transaction that stores the event, on the run as it is there.
"""

import secrets
from collections.abc import Callable
from functools import reduce
from typing import Any

from msgspec import UNSET, json

from stillgreen.core.skill_runs import (
    FINISHED,
    REASON_CHARS,
    TASK,
    Origin,
    SkillEvent,
    SkillRun,
    advance,
    is_task,
    latest_observation,
    plan_of,
    sequence_of_operation,
)
from stillgreen.core.state_patch import Json, patched, validated_json
from stillgreen.errors import ConflictError, NotFoundError, OperationUncertain, ValidationError
from stillgreen.skills.completion import require_finished
from stillgreen.skills.definition import SMALLEST_LIMIT, Skill
from stillgreen.skills.observations import set_aside
from stillgreen.skills.tasks import rules as task_rules
from stillgreen.store.runs import transfer
from stillgreen.store.runs.artifacts import ArtifactTable
from stillgreen.store.runs.database import Database
from stillgreen.store.runs.log import QUEUE, Decide, RunLog
from stillgreen.util.redact import excerpt, redact_json

_MAX_NAME_CHARS = 128
_UID_BYTES = 12
_CACHED_SKILLS = 64
#: How many events after an operation's intent are searched for its result.
_OPERATION_SPAN = 200


class RunService:
    """The runs and artifacts in one database. `project` is the worktree whose checks are their evidence."""

    def __init__(self, database: Database, project: str) -> None:
        self.log = RunLog(database)
        self.artifacts = ArtifactTable(database)
        self.project = project
        self._skills: dict[str, Skill] = {}

    def skill_of(self, run: SkillRun) -> Skill:
        """Return the skill that a run was created with."""
        skill = self._skills.get(run.uid)
        if skill is None:
            skill = Skill.from_dict(run.skill)
            if len(self._skills) >= _CACHED_SKILLS:
                self._skills.clear()
            self._skills[run.uid] = skill
        return skill

    def create(self, run_id: str, skill: Skill, owner: str, observation: Any, state: Json | None = None) -> SkillRun:
        """Start a run from `state`, or from the skill's initial state."""
        has_plan = bool(state and state.get("order"))
        if skill.name == TASK and not has_plan:
            raise ValidationError(f"{TASK} is the name of the built-in skill. Tasks are started with `Tasks.start`.")
        if state is not None:
            skill.check_state(state)
        run_id = checked_name(run_id)
        observation = validated_json(observation, "The observation")
        event = SkillEvent(
            "created",
            skill=skill.to_dict(),
            state=state,
            observation=self._fitted(run_id, observation, skill, "agent_reported"),
            uid=secrets.token_hex(_UID_BYTES),
            owner=checked_name(owner, "An owner"),
        )
        return self.log.create(run_id, [event])

    def fork(self, run: SkillRun, new_id: str, owner: str) -> SkillRun:
        """Start a new run from the state and the latest observation of `run`."""
        if run.pending:
            raise OperationUncertain(f"At event {run.sequence} an operation is under way. Fork before or after it.")
        return self.create(new_id, self.skill_of(run), owner, latest_observation(run), run.state)

    def import_run(self, document: Json) -> SkillRun:
        """Add an exported run, provided that its events make a run that fits its skill."""
        export = transfer.read_export(document)
        try:
            run = reduce(advance, export.events, SkillRun(checked_name(export.run_id)))
            Skill.from_dict(run.skill).check_state(run.state)
            plan_of(run)  # which every report will ask for
        except (LookupError, TypeError, AttributeError):
            raise ValidationError("The events of this export do not make a run. Export it again.") from None
        transfer.import_run(self.log, export)
        run = self.log.get(run.id)
        self.announce(run)
        return run

    def write(self, run_id: str, owner: str, revision: int | None, event: SkillEvent) -> SkillRun:
        """Store an event from a run's owner or its model. With a `revision`, the run must still be at that."""

        def decide(run: SkillRun) -> SkillEvent:
            _require_turn(run, owner, revision)
            _require_answer(run, event)
            if is_task(run):
                task_rules.require_free_fields([*event.facts, *event.patch])
            self._require_valid_outcome(run, event)
            return event

        return self._change(run_id, decide)

    def edit_task(self, run_id: str, owner: str, make_event: Callable[[SkillRun], SkillEvent]) -> SkillRun:
        """Store the event that a task's own method makes of it. Unlike any other, it may change the task's steps."""

        def decide(run: SkillRun) -> SkillEvent:
            _require_turn(run, owner, None)
            event = make_event(run)
            _require_answer(run, event)
            self._require_valid_outcome(run, event)
            return event

        return self._change(run_id, decide)

    def reject(self, run: SkillRun, event: SkillEvent) -> SkillRun:
        """Put an invalid decision on record, which changes nothing but the run's cost."""

        def decide(latest: SkillRun) -> SkillEvent:
            _require_turn(latest, run.owner, run.revision)
            return event

        return self.log.change(run.id, decide)

    def handoff(self, run_id: str, owner: str, revision: int, target: str) -> SkillRun:
        """Pass a run to `target`. One with a pending operation can go only to the queue, where a worker settles it."""

        def decide(run: SkillRun) -> SkillEvent:
            _require_turn(run, owner, revision, may_be_pending=target == QUEUE)
            return SkillEvent("handoff", owner=checked_name(target, "An owner"))

        return self._change(run_id, decide)

    def record_result(
        self, run_id: str, operation: str, owner: str, *, ok: bool, observation: Any, origin: Origin, reconcile: bool
    ) -> SkillRun:
        """End a pending operation. To give the same result again changes nothing, and to give another is refused."""
        observation = self.observed(run_id, observation, origin)
        is_repeat = False

        def decide(run: SkillRun) -> SkillEvent | None:
            nonlocal is_repeat
            require_owner(run, owner)
            is_repeat = not _is_pending(run, operation)
            if is_repeat:
                return None
            if run.status == "unknown" and not reconcile:
                raise unsettled(run)
            return SkillEvent("reconciled" if reconcile else "result", ok=ok, observation=observation, origin=origin)

        run = self.log.change(run_id, decide)
        if is_repeat:
            _, result = self.operation_events(run_id, operation)
            if not result or result.ok != ok or redact_json(result.observation) != redact_json(observation):
                raise ConflictError(f"The operation {operation} already has another result.")
        return run

    def mark_unknown(self, run_id: str, operation: str, owner: str, reason: str) -> SkillRun:
        """Record that nobody knows how a pending operation ended, so that it must be reconciled."""

        def decide(run: SkillRun) -> SkillEvent | None:
            require_owner(run, owner)
            if not _is_pending(run, operation):
                raise ConflictError(f"The operation {operation} has its result already.")
            if run.status == "unknown":
                return None
            return SkillEvent("unknown", reason=excerpt(reason, REASON_CHARS))

        return self.log.change(run_id, decide)

    def operation_events(self, run_id: str, operation: str) -> tuple[SkillEvent, SkillEvent | None]:
        """Return the event that reserved an operation, and that of its result if it has one."""
        sequence = sequence_of_operation(operation)
        events = self.log.events(run_id, sequence - 1, _OPERATION_SPAN) if sequence else []
        if not events or events[0].kind != "reserved":
            raise NotFoundError(f"The run {run_id!r} has no operation {operation}.")
        result = next((event for event in events if event.ok is not None), None)
        return events[0], result

    def delete(self, run_id: str) -> None:
        """Delete a run that has ended."""
        if self.log.get(run_id).status not in FINISHED:
            raise ConflictError(f"The run {run_id!r} is still open. Only a finished or abandoned run can be deleted.")
        self.log.delete(run_id)

    def observed(self, run_id: str, observation: Any, origin: Origin) -> Any:
        """Return an observation as the run can hold it: checked, and set aside in an artifact if it is too large."""
        observation = validated_json(observation, "The observation")
        if len(json.encode(observation)) <= SMALLEST_LIMIT:  # so there is no need to look up the run's own limit
            return observation
        return self._fitted(run_id, observation, self.skill_of(self.log.get(run_id)), origin)

    def announce(self, run: SkillRun) -> None:
        """Tell the worktree's journal of a run as it now stands, if it is a task."""
        if is_task(run):
            task_rules.announce(run, self.project)

    def _fitted(self, run_id: str, observation: Any, skill: Skill, origin: Origin) -> Any:
        room = skill.limits.observation_bytes
        if len(json.encode(observation)) <= room:
            return observation
        return set_aside(self.artifacts, observation, room=room, run_id=run_id, origin=origin)

    def _change(self, run_id: str, decide: Decide) -> SkillRun:
        run = self.log.change(checked_name(run_id), decide)
        self.announce(run)
        return run

    def _require_valid_outcome(self, run: SkillRun, event: SkillEvent) -> None:
        skill = self.skill_of(run)
        after_facts = patched(run.state, event.facts)
        if event.facts:  # they are kept even if the action fails, so they must hold without the patch
            skill.check_state(after_facts, "The state after `facts`")
        state = patched(after_facts, event.patch)
        skill.check_state(state)
        if event.kind == "completed":
            require_finished(skill, state, self.project, self.artifacts)


def checked_name(name: object, what: str = "An id") -> str:
    """Return an id or an owner's name, if it is fit to be stored and shown."""
    if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME_CHARS or not name.isprintable():
        raise ValidationError(f"{what} must be 1 to {_MAX_NAME_CHARS} printable characters.")
    return name


def require_owner(run: SkillRun, owner: str) -> None:
    """Raise ConflictError unless the run belongs to `owner`."""
    if run.owner != owner:
        raise ConflictError(f"{run.id!r} belongs to {run.owner!r}, not to {owner!r}. Have it handed off first.")


def unsettled(run: SkillRun) -> OperationUncertain:
    """Make the error for a run that cannot go on until its pending operation has a result."""
    assert run.pending
    if run.status == "unknown":
        condition = f"has an unknown outcome ({run.reason})"
        remedy = "record its result with reconcile"
    else:
        condition = "has no result yet"
        remedy = "record its result"
    return OperationUncertain(
        f"The operation {run.pending.id} ({run.pending.action['name']}) {condition}. Do not repeat it. "
        f"Look at what it did, and {remedy}, as with `stillgreen run result`."
    )


def _is_pending(run: SkillRun, operation: str) -> bool:
    return run.pending is not None and run.pending.id == operation


def _require_turn(run: SkillRun, owner: str, revision: int | None, *, may_be_pending: bool = False) -> None:
    require_owner(run, owner)
    if run.status in FINISHED:
        raise ConflictError(f"{run.id!r} is {run.status}, and cannot change.")
    if run.pending and not may_be_pending:
        raise unsettled(run)
    # False equals 0, but is no revision.
    if revision is not None and (type(revision) is not int or revision != run.revision):
        raise ConflictError(f"{run.id!r} is at revision {run.revision}, not {revision!r}. Read it again, and retry.")


def _require_answer(run: SkillRun, event: SkillEvent) -> None:
    """A run that has asked a question can only be answered, or given up."""
    if run.status == "waiting" and event.observation is UNSET and event.kind != "abandoned":
        raise ConflictError(f"The run {run.id!r} waits for an answer to: {run.reason}")
