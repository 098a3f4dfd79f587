"""Keeps each run as a chain of hashed events, so that bytes which have been altered or lost are noticed.

These hold after every transaction:

- An event's digest covers its body and the digest of the event before it.
- The `head` in a run's row covers the last event's digest and the row's `exact` column. The row's status and owner
  are those that the events give.
- A run has at most one checkpoint, which spares a reader the events before it. Its seal covers its body and the digest
  of the event at which it was made.
- Observations and actions are redacted in events and checkpoints. What a run needs of them to resume exactly is in
  `exact`, and only for as long as the run needs it.

Every method here must be called within a transaction, bar `remember`.
"""

import time
from functools import reduce
from hashlib import sha256
from typing import NamedTuple

from msgspec import UNSET, json
from msgspec.structs import replace

from stillgreen.core.skill_runs import FINISHED, Observation, Operation, SkillEvent, SkillRun, advance
from stillgreen.errors import NotFoundError
from stillgreen.store.runs.database import Database, damaged
from stillgreen.util.redact import may_hold_secret, redact_json

#: A run's observations and its pending operation, as they were before redaction.
Exact = tuple[list[Observation], Operation | None]
#: What the first event's digest is chained to.
NO_DIGEST = b""
_CHECKPOINT_EVERY = 256
_CACHED_RUNS = 64
_DIGEST_BYTES = 16
_EVENT = json.Decoder(SkillEvent)


class Tip(NamedTuple):
    """A run as of some event, and the digest of that event."""

    run: SkillRun
    digest: bytes = NO_DIGEST


class StoredRow(NamedTuple):
    """The columns of a run's row that its chain is held against."""

    uid: str
    sequence: int
    head: bytes
    exact: bytes
    status: str
    owner: str


_ROW_TYPES = (str, int, bytes, bytes, str, str)


class Chains:
    """Reads and extends the chains in one database."""

    def __init__(self, database: Database) -> None:
        self._db = database
        #: The latest tip that was seen of each run.
        self._cache: dict[str, Tip] = {}

    def row(self, run_id: str, *, hold: bool = False) -> StoredRow:
        """Return a run's row. With `hold`, no other writer can have it until the transaction ends."""
        ending = self._db.for_update if hold else ""
        statement = f"SELECT uid, sequence, head, exact, status, owner FROM runs WHERE id = ?{ending}"
        rows = self._db.execute(statement, (run_id,))
        if not rows:
            raise NotFoundError(
                f"There is no run or task {run_id[:130]!r}. `stillgreen run list` shows those that exist."
            )
        if tuple(map(type, rows[0])) != _ROW_TYPES:
            raise damaged(self._db.name, f"the row of the run {run_id!r} has been altered")
        return StoredRow(*rows[0])

    def load(self, run_id: str, *, hold: bool = False) -> Tip:
        """Return a run as it is now, reading only the events that have not been seen. `hold` is as for `row`."""
        row = self.row(run_id, hold=hold)
        tip = self._cache.get(run_id) or Tip(SkillRun(run_id))
        is_same_run = tip.run.uid == row.uid
        unseen = row.sequence - tip.run.sequence
        if is_same_run and unseen == 0 and _link(tip.digest, row.exact) == row.head:
            return tip
        if not (is_same_run and 0 < unseen < _CHECKPOINT_EVERY):
            tip = self._checkpoint(run_id, row.uid)

        events, digest = self.read(run_id, row.uid, after=tip.run.sequence, digest=tip.digest, last=row.sequence)
        run = reduce(advance, events, tip.run)
        matches_row = _link(digest, row.exact) == row.head and run.status == row.status and run.owner == row.owner
        if not matches_row:
            raise damaged(self._db.name, f"the run {run_id!r} does not match its events")
        if row.exact:
            run = with_exact(run, json.decode(row.exact, type=Exact))
        tip = Tip(run, digest)
        self.remember(tip)
        return tip

    def read(
        self, run_id: str, uid: str, *, after: int, digest: bytes | None, last: int
    ) -> tuple[list[SkillEvent], bytes]:
        """Return what `read_sound` does, but raise StorageError if the chain breaks before event `last`."""
        events, digest = self.read_sound(uid, after=after, digest=digest, last=last)
        if len(events) < last - after:
            broken = after + len(events) + 1
            raise damaged(self._db.name, f"event {broken} of the run {run_id!r} is altered or missing")
        return events, digest

    def read_sound(self, uid: str, *, after: int, digest: bytes | None, last: int) -> tuple[list[SkillEvent], bytes]:
        """Return the events from `after` + 1 to `last` as far as the chain holds, and the digest of the last of them.

        `digest` is that of event `after`, or None to take the stored one on trust.
        """
        first = after if digest is None else after + 1
        statement = "SELECT digest, body FROM run_events WHERE uid = ? AND sequence BETWEEN ? AND ? ORDER BY sequence"
        rows = self._db.execute(statement, (uid, first, last))
        if digest is None:
            digest = rows.pop(0)[0] if rows else NO_DIGEST
        events = []
        for stored_digest, body in rows:
            if not _is_link(digest, body, stored_digest):
                break
            digest = stored_digest
            events.append(_EVENT.decode(body))
        return events, digest or NO_DIGEST

    def contains(self, tip: Tip) -> bool:
        """Say whether the event that led to `tip` is in the database, waiting for any writer that holds its run."""
        self.row(tip.run.id, hold=True)
        statement = "SELECT 1 FROM run_events WHERE uid = ? AND sequence = ? AND digest = ?"
        return bool(self._db.execute(statement, (tip.run.uid, tip.run.sequence, tip.digest)))

    def append(self, tip: Tip, event: SkillEvent) -> Tip:
        """Store an event after `tip`, setting its `time` and `sensitive`. The caller must then `save` the new tip."""
        event.time = event.time or time.time_ns() // 10**6
        stored = _redacted_event(event)
        event.sensitive = stored.sensitive
        run = advance(tip.run, event)
        body = json.encode(stored)
        digest = _link(tip.digest, body)
        self._db.execute("INSERT INTO run_events VALUES (?, ?, ?, ?)", (run.uid, run.sequence, digest, body))
        if run.sequence % _CHECKPOINT_EVERY == 0:
            self._write_checkpoint(run, digest)
        return Tip(run, digest)

    def save(self, tip: Tip) -> None:
        """Bring a run's row up to `tip`. A run that has ended loses all that was kept unredacted for it."""
        run = tip.run
        exact = b""
        if run.status in FINISHED:
            self._db.execute("UPDATE artifacts SET exact = NULL WHERE run = ? AND exact IS NOT NULL", (run.id,))
        elif any(part and part.sensitive for part in (*run.observations, run.pending)):
            exact = json.encode((run.observations, run.pending))
        head = _link(tip.digest, exact)
        self._db.execute(
            "UPDATE runs SET status = ?, owner = ?, revision = ?, sequence = ?, updated = ?, head = ?, exact = ? "
            "WHERE id = ?",
            (run.status, run.owner, run.revision, run.sequence, run.updated, head, exact, run.id),
        )

    def remember(self, tip: Tip) -> None:
        """Keep a tip that is known to be committed, so that the next `load` starts from it."""
        # Threads share the cache, and to clear it is a single step that cannot collide with another's.
        if len(self._cache) >= _CACHED_RUNS and tip.run.id not in self._cache:
            self._cache.clear()
        self._cache[tip.run.id] = tip

    def _checkpoint(self, run_id: str, uid: str) -> Tip:
        """Return the run's checkpoint, or the run before its first event if it has none."""
        rows = self._db.execute("SELECT digest, seal, body FROM checkpoints WHERE uid = ?", (uid,))
        if not rows:
            return Tip(SkillRun(run_id))
        digest, seal, body = rows[0]
        if not _is_link(digest, body, seal):
            raise damaged(self._db.name, f"the checkpoint of the run {run_id!r} has been altered")
        return Tip(json.decode(body, type=SkillRun), digest)

    def _write_checkpoint(self, run: SkillRun, digest: bytes) -> None:
        body = json.encode(_redacted_run(run))
        seal = _link(digest, body)
        self._db.execute("DELETE FROM checkpoints WHERE uid = ?", (run.uid,))
        self._db.execute("INSERT INTO checkpoints VALUES (?, ?, ?, ?)", (run.uid, digest, seal, body))


def with_exact(run: SkillRun, exact: Exact) -> SkillRun:
    """Return a run that was folded from redacted events, with what was redacted put back."""
    observations, pending = exact
    return replace(run, observations=observations, pending=pending)


def _link(before: bytes, body: bytes) -> bytes:
    return sha256(before + body).digest()[:_DIGEST_BYTES]


def _is_link(before: object, body: object, digest: object) -> bool:
    """A damaged column may hold a value of any type."""
    return type(before) is bytes and type(body) is bytes and _link(before, body) == digest


def _redacted_event(event: SkillEvent) -> SkillEvent:
    observation = None if event.observation is UNSET else event.observation
    if not may_hold_secret(json.encode((event.action, observation)).decode()):
        return event
    redacted = replace(event, observation=redact_json(event.observation), action=redact_json(event.action))
    redacted.sensitive = event.sensitive or redacted != event
    return redacted


def _redacted_run(run: SkillRun) -> SkillRun:
    observations = [
        replace(observation, value=redact_json(observation.value), action=redact_json(observation.action))
        for observation in run.observations
    ]
    pending = replace(run.pending, action=redact_json(run.pending.action)) if run.pending else None
    return replace(run, observations=observations, pending=pending)
