"""Finds damage in a store of runs, and saves what can still be read. Three things hold:

1. The damaged store's content is never changed. A file is at most renamed, and is read through a copy.
2. A run's events are saved only up to the first that is altered or unreadable, so its digests still form a chain.
3. A run that lost events cannot go on, since one of them may have been an effect. Unless it had ended, it is abandoned.
"""

import os
import shutil
import time
from contextlib import closing, suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct

from stillgreen.core.skill_runs import FINISHED, SkillEvent
from stillgreen.errors import InputError, StorageError, ValidationError
from stillgreen.store.locks import FileLock
from stillgreen.store.runs.artifacts import ArtifactTable
from stillgreen.store.runs.chains import NO_DIGEST, Chains
from stillgreen.store.runs.database import NO_LIMIT, WAIT_SECONDS, Database, query
from stillgreen.store.runs.log import RunLog
from stillgreen.store.runs.opening import is_url, open_database
from stillgreen.store.runs.sqlite import lock_path


class Recovery(Struct):
    """What became of each run of a damaged store."""

    #: Where the damaged store now is.
    kept: str
    whole: list[str] = []
    #: These lost their later events. They are abandoned, since what was lost may have been an effect.
    cut_short: list[str] = []
    lost: list[str] = []
    #: How many were saved.
    artifacts: int = 0


def verify(log: RunLog) -> int:
    """Read every event and artifact, which checks its digest, and return the number of runs. Raises StorageError."""
    runs = log.rows(limit=NO_LIMIT)
    for run in runs:
        log.get(run.run_id)
        log.events(run.run_id)
    artifacts = ArtifactTable(log.db)
    for artifact in artifacts.rows():
        artifacts.get(artifact.id)
    return len(runs)


def recover(location: str, into: str | None) -> Recovery:
    """Copy what is sound to the store `into`. Without one, the file is set aside and a new one takes its place."""
    _require_recoverable(location, into)
    recovery = Recovery(kept=location if into else _set_aside(location))
    with closing(open_database(into or location)) as target:
        if is_url(location):
            with closing(open_database(location)) as source:
                recovery.kept = source.name
                _salvage(source, target, recovery)
        else:
            _salvage_file(recovery.kept, target, recovery)
    return recovery


def _require_recoverable(location: str, into: str | None) -> None:
    if is_url(location):
        if not into:
            raise ValidationError("Name a store to recover into with --into. The damaged one is left as it is.")
    elif not os.path.isfile(location):
        raise ValidationError(f"There is no store at {location}.")
    elif not into and not os.path.exists(lock_path(location)):
        raise ValidationError(f"{location} was never used as a store here. Name a new one with --into.")


def _set_aside(path: str) -> str:
    """Rename a store's files, and return its new path. A write that is under way ends before that."""
    kept = f"{path}.damaged-{time.time_ns()}"
    try:
        with closing(FileLock(lock_path(path), WAIT_SECONDS)) as lock, lock:
            for suffix in ("-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    os.replace(path + suffix, kept + suffix)
    except OSError as error:
        raise StorageError(f"The store {path} cannot be set aside: {error.strerror or error}.") from None
    return kept


def _salvage_file(path: str, target: Database, recovery: Recovery) -> None:
    """Work on a copy, since even to open the file could change it."""
    with TemporaryDirectory() as scratch:
        copy = os.path.join(scratch, "copy")
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(path + suffix, copy + suffix)
        # A server that cannot be opened may only be down, while such a file is past reading.
        with suppress(StorageError), closing(open_database(copy)) as source:
            _salvage(source, target, recovery)


def _salvage(source: Database, target: Database, recovery: Recovery) -> None:
    for artifact_id in _readable_values(source, "artifacts", "id"):
        with suppress(InputError):
            row, text = ArtifactTable(source).get(artifact_id)
            ArtifactTable(target).put(text, label=row.label, run=row.run, origin=row.origin)
            recovery.artifacts += 1
    old = RunLog(source)
    new = RunLog(target)
    uids = _readable_values(source, "runs", "uid") + _readable_values(source, "run_events", "uid")
    for uid in dict.fromkeys(uids):
        _salvage_run(uid, old, new, recovery)


def _salvage_run(uid: str, old: RunLog, new: RunLog, recovery: Recovery) -> None:
    run_id = f"recovered-{uid}"  # for a run whose row is lost
    with suppress(InputError):
        run_id = old.id_of(uid) or run_id
        run = old.get(run_id)
        new.create(run_id, old.events(run_id), (run.observations, run.pending))
        recovery.whole.append(run_id)
        return

    events = _readable_events(old.db, uid)
    if not events:
        recovery.lost.append(run_id)
        return
    if events[-1].kind not in FINISHED:
        events.append(SkillEvent("abandoned", reason="Its later events were lost. Look at what it did, and fork it."))
    with suppress(InputError):
        new.create(run_id, events)
    recovery.cut_short.append(run_id)


def _readable_values(database: Database, table: str, column: str) -> list[Any]:
    """List a column's distinct values one query at a time, so that a bad page costs only what comes after it."""
    statement = f"SELECT min({column}) FROM {table} WHERE {column} > ?"
    values = []
    with suppress(StorageError):
        value = query(database, statement, [""])[0][0]
        while value is not None:
            values.append(value)
            value = query(database, statement, [value])[0][0]
    return values


def _readable_events(database: Database, uid: str) -> list[SkillEvent]:
    """Read a run's events one at a time, up to the first that is altered or cannot be read."""
    chains = Chains(database)
    events: list[SkillEvent] = []
    digest = NO_DIGEST
    with suppress(StorageError):
        while True:
            read_next = partial(chains.read_sound, uid, after=len(events), digest=digest, last=len(events) + 1)
            following, digest = database.transact(read_next, write=False)
            if not following:
                break
            events += following
    return events
