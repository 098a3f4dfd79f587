"""The public face of a store: plain arguments in, and plain dicts out. The rules are those of `service`."""

import os
from typing import Any, Self, get_args

from msgspec.structs import asdict

from stillgreen.config import StrPath
from stillgreen.core import skill_runs
from stillgreen.core.skill_runs import REASON_CHARS, Origin, SkillEvent, SkillRun, latest_observation
from stillgreen.core.state_patch import Json, Patch, checked
from stillgreen.errors import ValidationError
from stillgreen.skills.definition import Skill
from stillgreen.skills.protocol import checked_action
from stillgreen.skills.schemas import as_json
from stillgreen.skills.service import RunService, checked_name
from stillgreen.store.runs import RunLog, RunRow, open_database, store_location, transfer
from stillgreen.store.runs.artifacts import DEFAULT_WINDOW_CHARS, ArtifactTable
from stillgreen.store.runs.database import Database
from stillgreen.store.runs.sqlite import IN_MEMORY, SQLiteDatabase
from stillgreen.util.locations import project_root
from stillgreen.util.redact import excerpt, redact_json
from stillgreen.util.times import iso_time


class Artifacts:
    """Texts, such as logs, that are redacted and kept under their SHA-256. An `id` may be cut to 8 digits or more."""

    def __init__(self, table: ArtifactTable) -> None:
        self._table = table

    def put(self, text: str, *, label: str = "", run: str = "", origin: Origin = "agent_reported") -> str:
        """Keep a text, and return its id."""
        return self._table.put(text, label=label, run=run, origin=origin)

    def read(self, id: str, offset: int = 0, length: int = DEFAULT_WINDOW_CHARS) -> Json:
        """Return an artifact with a window of its characters, and the offset of the next window."""
        return self._table.window(id, offset, length)

    def list(self, run: str = "", limit: int = 100) -> list[Json]:
        """List the artifacts of `run`, or all of them, newest first."""
        return [asdict(row) for row in self._table.rows(run, limit)]

    def delete(self, id: str) -> None:
        """Delete an artifact."""
        self._table.delete(id)


class Store:
    """Runs and artifacts, as `open_store` or `SQLiteStore` gives them. `project` is the worktree for tasks' checks.

    A method that changes a run returns the run as `get` does. One that takes a `revision` refuses unless the run is
    still at that revision.
    """

    def __init__(self, database: Database, project: StrPath = ".") -> None:
        self.project = project_root(os.fspath(project))
        #: For the rest of stillgreen. It is no part of the public API.
        self.service = RunService(database, self.project)
        self.artifacts = Artifacts(self.service.artifacts)
        self._log: RunLog = self.service.log

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection to the database."""
        self._log.db.close()

    def create(self, run_id: str, skill: Skill, owner: str, observation: Any = None) -> Json:
        """Start a run of `skill`. With the owner "queue", any worker may claim it."""
        if not isinstance(skill, Skill):
            raise ValidationError("A run needs a Skill.")
        return run_view(self.service.create(run_id, skill, owner, observation))

    def get(self, run_id: str) -> Json:
        """Return a copy of a run: its skill, state, latest observation, revision, status and owner."""
        return run_view(self._log.get(checked_name(run_id)))

    def list_runs(self, limit: int = 100, *, text: str = "", unfinished: bool = False) -> list[Json]:
        """List runs, newest first, whose id or goal has every word of `text`."""
        return [self._row_view(row) for row in self._log.rows(text=text, unfinished=unfinished, limit=limit)]

    def events(self, run_id: str, after: int = 0, limit: int = 100) -> list[Json]:
        """List a run's events, which are numbered from 1, starting with the one that follows `after`."""
        uid = self._log.get(checked_name(run_id)).uid
        after = max(after, 0)
        views = []
        operation = None
        for sequence, event in enumerate(self._log.events(run_id, after, limit), after + 1):
            if event.action:
                operation = skill_runs.operation_id(uid, sequence)
            views.append(_event_view(event, sequence, operation))
        return views

    def update(
        self, run_id: str, owner: str, revision: int, patch: Patch, observation: Any = None, *, done: bool = False
    ) -> Json:
        """Patch a run's state, and with `done` complete the run.

        Without an observation, the latest one stays. With one, a run that asked a question has its answer.
        """
        event = SkillEvent("completed" if done else "updated", patch=checked(patch))
        if observation is not None:
            event.observation = self.service.observed(run_id, observation, "agent_reported")
        return run_view(self.service.write(run_id, owner, revision, event))

    def reserve(
        self, run_id: str, owner: str, revision: int, action: Json, patch: Patch, *, facts: Patch | None = None
    ) -> Json:
        """Record the intent to act. `patch` takes effect if the action succeeds, and `facts` at once."""
        event = SkillEvent(
            "reserved", patch=checked(patch), facts=checked(facts or [], "`facts`"), action=checked_action(action)
        )
        run = self.service.write(run_id, owner, revision, event)
        return run_view(run) | {"operation_id": _pending_id(run), "run": run_view(run)}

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
        """Record how an operation ended.

        `reconcile` says that the outside world was looked at, which an operation marked unknown requires.
        """
        if not isinstance(success, bool) or origin not in get_args(Origin):
            raise ValidationError("`success` must be True or False, and `origin` agent_reported or runtime_observed.")
        run_id = self._log.run_of(checked_name(operation_id))
        run = self.service.record_result(
            run_id, operation_id, owner, ok=success, observation=observation, origin=origin, reconcile=reconcile
        )
        return run_view(run)

    def mark_unknown(self, operation_id: str, owner: str, reason: str) -> Json:
        """Record that an operation's outcome is not known. The run then waits until it is reconciled."""
        run_id = self._log.run_of(checked_name(operation_id))
        return run_view(self.service.mark_unknown(run_id, operation_id, owner, reason))

    def operation(self, operation_id: str) -> Json:
        """Return an operation's action, its status and, once it has one, its result."""
        run_id = self._log.run_of(checked_name(operation_id))
        intent, ending = self.service.operation_events(run_id, operation_id)
        view: Json = {"operation_id": operation_id, "run_id": run_id}
        if ending:
            view["status"] = "succeeded" if ending.ok else "failed"
            view["action"] = redact_json(intent.action)
            view["result"] = {
                "success": ending.ok,
                "observation": redact_json(ending.observation),
                "origin": ending.origin,
            }
        else:
            run = self._log.get(run_id)
            view["status"] = "unknown" if run.status == "unknown" else "pending"
            view["action"] = run.pending.action if run.pending else intent.action  # the run's copy is not redacted
            view["result"] = None
        return dict(as_json(view))

    def handoff(self, run_id: str, owner: str, revision: int, target: str) -> Json:
        """Pass a run to the owner `target`."""
        return run_view(self.service.handoff(run_id, owner, revision, target))

    def cancel(self, run_id: str, owner: str, revision: int, reason: str) -> Json:
        """End a run without completing it."""
        event = SkillEvent("abandoned", reason=excerpt(reason, REASON_CHARS))
        return run_view(self.service.write(run_id, owner, revision, event))

    def fork(self, run_id: str, new_id: str, owner: str, *, sequence: int | None = None) -> Json:
        """Start a new run from the state after event `sequence`, or from the latest."""
        run = self._log.get(checked_name(run_id)) if sequence is None else self._log.as_of(run_id, sequence)
        return run_view(self.service.fork(run, new_id, owner))

    def delete(self, run_id: str) -> None:
        """Delete a run that has ended, with its events."""
        self.service.delete(checked_name(run_id))

    def export_run(self, run_id: str) -> Json:
        """Return a document for `import_run`. The run stays here too, so carry on with it in only one place."""
        return transfer.export_run(self._log, checked_name(run_id))

    def import_run(self, document: Json) -> Json:
        """Add the run, and the artifacts, in a document that `export_run` made."""
        return run_view(self.service.import_run(document))

    def _row_view(self, row: RunRow) -> Json:
        has_operation = row.status in ("running", "unknown")
        pending = _pending_id(self._log.get(row.run_id)) if has_operation else None
        return asdict(row) | {"id": row.run_id, "updated": iso_time(row.updated), "pending": pending}


class SQLiteStore(Store):
    """A store in one file, or with no path in memory. Every write is synced to disk before it returns."""

    def __init__(self, path: StrPath | None = None, *, project: StrPath = ".") -> None:
        super().__init__(SQLiteDatabase(os.fspath(path or IN_MEMORY)), project)


def open_store(location: StrPath | None = None, *, project: StrPath = ".") -> Store:
    """Open a file or a PostgreSQL URL; by default that in $STILLGREEN_STORE, or else the project's own."""
    root = project_root(os.fspath(project))
    return Store(open_database(store_location(location, root)), project)


def run_view(run: SkillRun) -> Json:
    """Return a run as the public API gives it, in a copy that the caller may change."""
    view = {
        "run_id": run.id,
        "skill": run.skill,
        "state": run.state,
        "observation": latest_observation(run),
        "revision": run.revision,
        "status": run.status,
        "owner": run.owner,
        "pending_operation": _pending_id(run),
        "reason": run.reason or None,
    }
    return dict(as_json(view))


def _event_view(event: SkillEvent, sequence: int, operation: str | None) -> Json:
    payload = {key: value for key, value in as_json(event).items() if key not in ("kind", "time")}
    for key in payload.keys() & {"action", "observation"}:  # an older release's rules caught less
        payload[key] = redact_json(payload[key])
    is_result = event.ok is not None
    if event.action or is_result:
        payload["operation_id"] = operation
    if is_result:
        payload["success"] = event.ok
    return {"sequence": sequence, "kind": event.kind, "time": iso_time(event.time), "payload": payload}


def _pending_id(run: SkillRun) -> str | None:
    return run.pending.id if run.pending else None
