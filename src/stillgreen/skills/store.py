"""The one write path for runs. The SDK, the command line and MCP all come through here, so its rules hold for all."""

import os
import secrets
from collections.abc import Callable
from functools import reduce
from typing import Any, Self, get_args

from msgspec import UNSET, json
from msgspec.structs import asdict, replace

from stillgreen.config import StrPath
from stillgreen.core.skill_runs import FINISHED, TASK, Origin, SkillEvent, SkillRun, advance, operation_id, plan_of
from stillgreen.core.state_patch import Json, Patch, checked, patched, validated_json
from stillgreen.errors import BudgetExceeded, ConflictError, NotFoundError, OperationUncertain, ValidationError
from stillgreen.skills import rules
from stillgreen.skills.definition import Skill
from stillgreen.skills.schemas import as_json
from stillgreen.store import transfer
from stillgreen.store.artifacts import MAX_ARTIFACT_BYTES, Artifacts
from stillgreen.store.database import Database, SQLiteDatabase, open_database, store_location
from stillgreen.store.runs import QUEUE, RunLog, RunRow
from stillgreen.util.locations import project_root
from stillgreen.util.redact import excerpt, redact_json
from stillgreen.util.times import iso_time

MAX_ACTION_BYTES = 32_000
READ_ARTIFACT = "read_artifact"
_CACHED_SKILLS = 64


class Store:
    """Runs and artifacts, as `open_store` or `SQLiteStore` gives them. `project` is the worktree for tasks' checks."""

    def __init__(self, database: Database, project: StrPath = ".") -> None:
        self.artifacts = Artifacts(database)
        self.project = project_root(os.fspath(project))
        self._log = RunLog(database)
        self._skills: dict[str, Skill] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._log.db.close()

    def create(self, run_id: str, skill: Skill, owner: str, observation: Any = None) -> Json:
        """With the owner "queue", any worker may claim it."""
        if not isinstance(skill, Skill):
            raise ValidationError("A run needs a Skill.")
        return view(self._create(run_id, skill, owner, observation))

    def get(self, run_id: str) -> Json:
        return view(self._log.get(_label(run_id)))

    def list_runs(self, limit: int = 100, *, text: str = "", unfinished: bool = False) -> list[Json]:
        """Newest first. Every word of `text` is in a run's id or goal."""
        rows = self._log.rows(text=text, unfinished=unfinished, limit=limit)
        return [
            asdict(row) | {"id": row.run_id, "updated": iso_time(row.updated), "pending": self._pending(row)}
            for row in rows
        ]

    def events(self, run_id: str, after: int = 0, limit: int = 100) -> list[Json]:
        listed, run = [], self._log.get(_label(run_id))
        operation = None
        for number, event in enumerate(self._log.events(_label(run_id), max(after, 0), limit), max(after, 0) + 1):
            payload = {key: value for key, value in as_json(event).items() if key not in ("kind", "time")}
            operation = operation_id(run.uid, number) if event.action else operation
            payload |= {"operation_id": operation} if event.action or event.ok is not None else {}
            payload |= {} if event.ok is None else {"success": event.ok}
            listed.append({"sequence": number, "kind": event.kind, "time": iso_time(event.time), "payload": payload})
        return listed

    def update(
        self, run_id: str, owner: str, revision: int, patch: Patch, observation: Any = None, *, done: bool = False
    ) -> Json:
        """Without an observation, the latest one stays. With one, a run that asked a question has its answer."""
        event = SkillEvent("completed" if done else "updated", patch=checked(patch))
        event.observation = UNSET if observation is None else self._observed(run_id, observation, "agent_reported")
        return view(self._write(run_id, owner, revision, event))

    def reserve(
        self, run_id: str, owner: str, revision: int, action: Json, patch: Patch, *, facts: Patch | None = None
    ) -> Json:
        """Record the intent to act. `patch` takes effect if the action succeeds, and `facts` at once."""
        event = SkillEvent(
            "reserved", patch=checked(patch), facts=checked(facts or [], "`facts`"), action=checked_action(action)
        )
        run = self._write(run_id, owner, revision, event)
        return view(run) | {"operation_id": run.pending and run.pending.id, "run": view(run)}

    def record_result(
        self,
        operation_id: str,
        owner: str,
        success: bool,
        observation: Any,
        *,
        reconcile: bool = False,
        origin: Origin = "agent_reported",
    ) -> Json:
        """`reconcile` says that the outside world was looked at, which an operation marked unknown requires."""
        if not isinstance(success, bool) or origin not in get_args(Origin):
            raise ValidationError("`success` must be True or False, and `origin` agent_reported or runtime_observed.")
        run_id = self._log.run_of(_label(operation_id))
        return view(self._finish(run_id, operation_id, owner, success, observation, origin, reconcile))

    def mark_unknown(self, operation_id: str, owner: str, reason: str) -> Json:
        def decide(run: SkillRun) -> SkillEvent | None:
            require_owner(run, owner)
            if not run.pending or run.pending.id != operation_id:
                raise ConflictError(f"The operation {operation_id} has its result already.")
            return None if run.status == "unknown" else SkillEvent("unknown", reason=excerpt(reason, 2000))

        return view(self._log.change(self._log.run_of(_label(operation_id)), decide))

    def operation(self, operation_id: str) -> Json:
        run_id = self._log.run_of(_label(operation_id))
        start, ending = self._history_of(run_id, operation_id)
        run = self._log.get(run_id)
        status = (
            ("succeeded" if ending.ok else "failed") if ending else "unknown" if run.status == "unknown" else "pending"
        )
        result = ending and {"success": ending.ok, "observation": ending.observation, "origin": ending.origin}
        action = run.pending.action if run.pending and not ending else start.action
        return dict(
            as_json(
                {"operation_id": operation_id, "run_id": run_id, "status": status, "action": action, "result": result}
            )
        )

    def handoff(self, run_id: str, owner: str, revision: int, target: str) -> Json:
        def decide(run: SkillRun) -> SkillEvent:
            _require_turn(run, owner, revision, idle=target != QUEUE)
            return SkillEvent("handoff", owner=_label(target, "An owner"))

        return view(rules.announce(self._log.change(_label(run_id), decide), self.project))

    def cancel(self, run_id: str, owner: str, revision: int, reason: str) -> Json:
        return view(self._write(run_id, owner, revision, SkillEvent("abandoned", reason=excerpt(reason, 2000))))

    def fork(self, run_id: str, new_id: str, owner: str, *, sequence: int | None = None) -> Json:
        """A new run that starts from the state after event `sequence`, or from the latest."""
        run = self._log.get(_label(run_id)) if sequence is None else self._log.as_of(run_id, sequence)
        if run.pending:
            raise OperationUncertain(f"At event {run.sequence} an operation is under way. Fork before or after it.")
        observation = run.observations[-1].value if run.observations else None
        return view(self._create(new_id, self._skill(run), owner, observation, run.state))

    def delete(self, run_id: str) -> None:
        if self._log.get(_label(run_id)).status not in FINISHED:
            raise ConflictError(f"The run {run_id!r} is still open. Only a finished or abandoned run can be deleted.")
        self._log.delete(run_id)

    def export_run(self, run_id: str) -> Json:
        """A document for `import_run`. The run stays here too, so carry on with it in only one place."""
        return transfer.export_run(self._log, _label(run_id))

    def import_run(self, document: Json) -> Json:
        export = transfer.read_export(document)
        try:
            run = reduce(advance, export.events, SkillRun(_label(export.run_id)))
            Skill.from_dict(run.skill)._check_state(run.state)
            plan_of(run)
        except (LookupError, TypeError, AttributeError):
            raise ValidationError("The events of this export do not make a run. Export it again.") from None
        transfer.import_run(self._log, export)
        return view(rules.announce(self._log.get(run.id), self.project))

    def _create(self, run_id: str, skill: Skill, owner: str, observation: Any, state: Json | None = None) -> SkillRun:
        if skill.name == TASK and not (state and state.get("order")):
            raise ValidationError(f"{TASK} is the name of the built-in skill. Tasks are started with `Tasks.start`.")
        if state is not None:
            skill._check_state(state)
        seen = self._fitted(_label(run_id), validated_json(observation, "The observation"), skill, "agent_reported")
        event = SkillEvent("created", skill=skill.to_dict(), state=state, observation=seen, uid=secrets.token_hex(12))
        return self._log.create(run_id, [replace(event, owner=_label(owner, "An owner"))])

    def _pending(self, row: RunRow) -> str | None:
        pending = self._log.get(row.run_id).pending if row.status in ("running", "unknown") else None
        return pending.id if pending else None

    def _skill(self, run: SkillRun) -> Skill:
        if run.uid not in self._skills:
            if len(self._skills) >= _CACHED_SKILLS:
                self._skills.clear()
            self._skills[run.uid] = Skill.from_dict(run.skill)
        return self._skills[run.uid]

    def _write(
        self, run_id: str, owner: str, revision: int | None, event: SkillEvent | Callable[[SkillRun], SkillEvent]
    ) -> SkillRun:
        """Only a task's own methods give a function, which may change more than its notes."""

        def decide(run: SkillRun) -> SkillEvent:
            _require_turn(run, owner, revision)
            made = event if isinstance(event, SkillEvent) else event(run)
            if run.status == "waiting" and made.observation is UNSET and made.kind != "abandoned":
                raise ConflictError(f"The run {run.id!r} waits for an answer to: {run.reason}")
            if made is event:
                rules.require_own_fields(run, [*made.facts, *made.patch])
            skill, learned = self._skill(run), patched(run.state, made.facts)
            if made.facts:
                skill._check_state(learned, "The state after `facts`")
            skill._check_state(state := patched(learned, made.patch))
            if made.kind == "completed":
                rules.require_finished(skill, state, self.project, self.artifacts)
            return made

        return rules.announce(self._log.change(_label(run_id), decide), self.project)

    def _reject(self, run: SkillRun, event: SkillEvent) -> SkillRun:
        """An invalid decision is on record, and changes nothing."""

        def decide(latest: SkillRun) -> SkillEvent:
            _require_turn(latest, run.owner, run.revision)
            return event

        return self._log.change(run.id, decide)

    def _finish(
        self,
        run_id: str,
        operation: str,
        owner: str,
        ok: bool,
        observation: Any,
        origin: Origin,
        reconcile: bool = False,
    ) -> SkillRun:
        seen, is_repeat = self._observed(run_id, observation, origin), False

        def decide(run: SkillRun) -> SkillEvent | None:
            nonlocal is_repeat
            require_owner(run, owner)
            if is_repeat := not (run.pending and run.pending.id == operation):
                return None
            if run.status == "unknown" and not reconcile:
                raise OperationUncertain(uncertain(run))
            return SkillEvent("reconciled" if reconcile else "result", ok=ok, observation=seen, origin=origin)

        run = self._log.change(run_id, decide)
        if is_repeat:
            _, ending = self._history_of(run_id, operation)
            if not ending or ending.ok != ok or ending.observation not in (seen, redact_json(seen)):
                raise ConflictError(f"The operation {operation} already has another result.")
        return run

    def _history_of(self, run_id: str, operation: str) -> tuple[SkillEvent, SkillEvent | None]:
        number = int(operation[-8:], 16) if all(digit in "0123456789abcdef" for digit in operation[-8:]) else 0
        events = self._log.events(run_id, number - 1, 200) if number else []
        if not events or events[0].kind != "reserved":
            raise NotFoundError(f"The run {run_id!r} has no operation {operation}.")
        return events[0], next((event for event in events if event.ok is not None), None)

    def _observed(self, run_id: str, observation: Any, origin: Origin) -> Any:
        observation = validated_json(observation, "The observation")
        is_small = len(json.encode(observation)) <= 256  # which every limit allows
        return (
            observation if is_small else self._fitted(run_id, observation, self._skill(self._log.get(run_id)), origin)
        )

    def _fitted(self, run_id: str, observation: Any, skill: Skill, origin: Origin) -> Any:
        """One that is too large goes to an artifact, and the run gets its ends and the way to read the rest."""
        size, room = len(encoded := json.encode(observation)), skill.limits.observation_bytes
        if size <= room:
            return observation
        text = observation if isinstance(observation, str) else encoded.decode()
        kept = text if size <= MAX_ARTIFACT_BYTES else excerpt(text, MAX_ARTIFACT_BYTES // 10, MAX_ARTIFACT_BYTES // 10)
        name = self.artifacts._put(
            kept if kept.strip() else "(blank)", label="a large observation", run=run_id, origin=origin, keep_exact=True
        )
        shown = min(1500, (room - 230) // 12)
        reader = {"name": READ_ARTIFACT, "arguments": {"id": name[:16], "offset": 0}}
        return {"too_large": size, "excerpt": excerpt(text, max(shown, 1), shown), "read_with": reader}


class SQLiteStore(Store):
    """A store in one file, or with no path in memory. Every write is synced to disk before it returns."""

    def __init__(self, path: StrPath | None = None, *, project: StrPath = ".") -> None:
        super().__init__(SQLiteDatabase(os.fspath(path or ":memory:")), project)


def open_store(location: StrPath | None = None, *, project: StrPath = ".") -> Store:
    """A file or a PostgreSQL URL; by default that in $STILLGREEN_STORE, or else the project's own."""
    return Store(open_database(store_location(location, project_root(os.fspath(project)))), project)


def view(run: SkillRun) -> Json:
    shown = {
        "run_id": run.id,
        "skill": run.skill,
        "state": run.state,
        "observation": run.observations[-1].value if run.observations else None,
        "revision": run.revision,
        "status": run.status,
        "owner": run.owner,
        "pending_operation": run.pending and run.pending.id,
        "reason": run.reason or None,
    }
    return dict(as_json(shown))


def checked_action(action: Any) -> Json:
    if not (
        isinstance(action, dict)
        and action.keys() == {"name", "arguments"}
        and isinstance(action["name"], str)
        and isinstance(action["arguments"], dict)
    ):
        raise ValidationError('An action must be {"name": text, "arguments": object}.')
    copy: Json = validated_json(action, "The action")
    if (size := len(json.encode(copy))) > MAX_ACTION_BYTES:
        raise BudgetExceeded(f"The action is {size:,} bytes, and the limit for one is {MAX_ACTION_BYTES:,}.")
    return copy


def _label(name: object, what: str = "An id") -> str:
    if not isinstance(name, str) or not 0 < len(name) <= 128 or not name.isprintable():
        raise ValidationError(f"{what} must be 1 to 128 printable characters.")
    return name


def require_owner(run: SkillRun, owner: str) -> None:
    if run.owner != owner:
        raise ConflictError(f"{run.id!r} belongs to {run.owner!r}, not to {owner!r}. Have it handed off first.")


def _require_turn(run: SkillRun, owner: str, revision: int | None, *, idle: bool = True) -> None:
    require_owner(run, owner)
    if run.status in FINISHED:
        raise ConflictError(f"{run.id!r} is {run.status}, and cannot change.")
    if run.pending and idle:
        raise OperationUncertain(uncertain(run))
    if revision is not None and revision != run.revision:
        raise ConflictError(f"{run.id!r} is at revision {run.revision}, not {revision}. Read it again, and retry.")


def uncertain(run: SkillRun) -> str:
    assert run.pending
    why, flag = (
        (f"has an unknown outcome ({run.reason})", " with reconcile")
        if run.status == "unknown"
        else ("has no result yet", "")
    )
    return (
        f"The operation {run.pending.id} ({run.pending.action['name']}) {why}. Do not repeat it. "
        f"Look at what it did, and record its result{flag}, as with `stillgreen run result`."
    )
