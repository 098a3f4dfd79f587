"""Moves runs between stores, and saves what can be read of a damaged one."""

import os
import shutil
import time
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct, convert, json
from msgspec import ValidationError as WrongShape

from stillgreen.core.skill_runs import FINISHED, Observation, Operation, Origin, SkillEvent
from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError, StorageError, ValidationError
from stillgreen.store.artifacts import Artifacts
from stillgreen.store.database import Database, open_database
from stillgreen.store.runs import RunLog

EXPORT_FORMAT = 1


class _Artifact(Struct):
    text: str
    label: str
    origin: Origin


class RunExport(Struct, kw_only=True):
    format: int = EXPORT_FORMAT
    run_id: str
    events: list[SkillEvent]
    #: Unredacted, so that the run resumes exactly.
    observations: list[Observation]
    pending: Operation | None
    artifacts: list[_Artifact]


class Recovery(Struct):
    #: Where the damaged store now is.
    kept: str
    whole: list[str] = []
    #: These lost their later events. They are abandoned, since what was lost may have been an effect.
    cut_short: list[str] = []
    lost: list[str] = []
    artifacts: int = 0


def export_run(log: RunLog, run_id: str) -> Json:
    run, artifacts = log.get(run_id), Artifacts(log.db)
    events = log.events(run_id, 0, run.sequence)
    mentioned = json.encode((events, run.state)).decode()
    rows = [row for row in artifacts.list(limit=10**9) if row["run"] == run_id or row["id"][:16] in mentioned]
    texts = [_Artifact(artifacts._whole(row["id"])[1], row["label"], row["origin"]) for row in rows]
    export = RunExport(
        run_id=run_id, events=events, observations=run.observations, pending=run.pending, artifacts=texts
    )
    document: Json = json.decode(json.encode(export))
    return document | {"digest": _digest(document)}


def read_export(document: Any) -> RunExport:
    if isinstance(document, dict) and isinstance(document.get("format"), int) and document["format"] > EXPORT_FORMAT:
        raise ValidationError("This export is from a newer stillgreen. Upgrade to import it.")
    try:
        export = convert(document, RunExport)
    except WrongShape as error:
        raise ValidationError(f"This is not an export of a run: {error}.") from None
    if document.get("digest") != _digest(document) or not export.events or export.events[0].kind != "created":
        raise ValidationError("This export has been altered or cut short. Export the run again.")
    return export


def import_run(log: RunLog, export: RunExport) -> None:
    for artifact in export.artifacts:
        Artifacts(log.db).put(artifact.text, label=artifact.label, run=export.run_id, origin=artifact.origin)
    log.create(export.run_id, export.events, (export.observations, export.pending))


def recover(location: str, into: str | None) -> Recovery:
    """Without `into`, the file is set aside and a new one takes its place."""
    if "://" in location and not into:
        raise ValidationError("Name a store to recover into with --into. The damaged one is left as it is.")
    if "://" not in location and not os.path.isfile(location):
        raise ValidationError(f"There is no store at {location}.")
    if not into and not os.path.exists(f"{os.path.realpath(location)}.lock"):
        raise ValidationError(f"{location} was never used as a store here. Name a new one with --into.")
    found = Recovery(location if into else f"{location}.damaged-{time.time_ns()}")
    for suffix in ("-wal", "-shm", "") if not into else ():
        with suppress(FileNotFoundError):
            os.replace(location + suffix, found.kept + suffix)
    with closing(open_database(into or location)) as target, TemporaryDirectory() as scratch:
        source = found.kept
        if "://" not in source:  # even to open it could change it
            source = os.path.join(scratch, "copy")
            for suffix in ("", "-wal"):
                with suppress(FileNotFoundError):
                    shutil.copyfile(found.kept + suffix, source + suffix)
        try:
            with closing(open_database(source)) as opened:
                found.kept = opened.name if opened.is_remote else found.kept
                _salvage(opened, target, found)
        except StorageError:
            if "://" in source:  # a server may only be down, while such a file is past reading
                raise
    return found


def _salvage(source: Database, target: Database, found: Recovery) -> None:
    def listed(column: str, table: str) -> list[Any]:
        """A row at a time, so that a bad page costs only what comes after it."""
        values: list[Any] = []
        query = f"SELECT min({column}) FROM {table} WHERE {column} > ?"
        with suppress(StorageError):
            while (
                value := source.transact(lambda: source.execute(query, values[-1:] or [""]), write=False)[0][0]
            ) is not None:
                values.append(value)
        return values

    old, new = RunLog(source), RunLog(target)
    for name in listed("id", "artifacts"):
        with suppress(InputError):
            facts, text = Artifacts(source)._whole(name)
            Artifacts(target).put(text, label=facts["label"], run=facts["run"], origin=facts["origin"])
            found.artifacts += 1
    for uid in dict.fromkeys(listed("uid", "runs") + listed("uid", "run_events")):
        name = f"recovered-{uid}"
        try:
            name = old.run_of(f"{uid}00000000")
            run = old.get(name)
            new.create(name, old.events(name), (run.observations, run.pending))
            found.whole.append(name)
        except InputError:
            events = _readable(old, uid)
            ending = [SkillEvent("abandoned", reason="Its later events were lost. Look at what it did, and fork it.")]
            with suppress(InputError):
                if events:
                    new.create(name, events + ending * (events[-1].kind not in FINISHED))
            (found.cut_short if events else found.lost).append(name)


def _readable(log: RunLog, uid: str) -> list[SkillEvent]:
    events: list[SkillEvent] = []
    digest = b""
    with suppress(StorageError):
        while True:
            read_next = partial(log.sound_events, uid, len(events), digest, len(events) + 1)
            more, digest = log.db.transact(read_next, write=False)
            if not more:
                break
            events += more
    return events


def _digest(document: Json) -> str:
    return sha256(
        json.encode({key: value for key, value in document.items() if key != "digest"}, order="sorted")
    ).hexdigest()
