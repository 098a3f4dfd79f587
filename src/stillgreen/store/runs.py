"""Runs as chains of hashed events, so that bytes which have been altered or lost are noticed.

Observations and past actions are stored redacted. What a run needs of them to resume exactly is kept beside its row,
and only for as long as it needs it.
"""

import time
from collections.abc import Callable, Iterable
from functools import reduce
from hashlib import sha256
from typing import Any

from msgspec import UNSET, Struct, json
from msgspec.structs import replace

from stillgreen.core.skill_runs import FINISHED, Observation, Operation, SkillEvent, SkillRun, advance
from stillgreen.errors import ConflictError, NotFoundError
from stillgreen.store.database import Database, damaged
from stillgreen.util.redact import excerpt, may_hold_secret, redact_json

#: The owner of a run that any worker may claim.
QUEUE = "queue"
_CHECKPOINT_EVERY = 256
_CACHED_RUNS = 64
_DIGEST_BYTES = 16
_EVENT = json.Decoder(SkillEvent)
_Exact = tuple[list[Observation], Operation | None]


class RunRow(Struct, frozen=True):
    run_id: str
    skill: str
    goal: str
    status: str
    owner: str
    revision: int
    updated: int


def _chain(before: bytes, body: bytes) -> bytes:
    return sha256(before + body).digest()[:_DIGEST_BYTES]


class RunLog:
    def __init__(self, database: Database) -> None:
        self.db = database
        #: The latest state seen of each run, with the digest of its last event.
        self._cache: dict[str, tuple[SkillRun, bytes]] = {}

    def get(self, run_id: str) -> SkillRun:
        return self.db.transact(lambda: self._load(run_id, "")[0], write=False)

    def create(self, run_id: str, events: Iterable[SkillEvent], exact: _Exact | None = None) -> SkillRun:
        """`exact` is for events that have been redacted already."""
        events, attempts = list(events), 0

        def work() -> tuple[SkillRun, bytes]:
            nonlocal attempts
            attempts += 1
            row = (run_id, events[0].uid)
            if not self.db.execute("INSERT INTO runs (id, uid) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1", row):
                if attempts > 1 and (found := self._load(run_id, ""))[0].uid == events[0].uid:
                    return found
                raise ConflictError(f"The run {run_id!r} exists already. Resume it, or choose another id.")
            run, digest = SkillRun(run_id), b""
            for event in events:
                run, digest = self._append(run, digest, event)
            if exact:
                run = replace(run, observations=exact[0], pending=exact[1])
            self._save(run, digest)
            goal = excerpt(run.state["goal"], 2000).replace("\0", "") if isinstance(run.state.get("goal"), str) else ""
            facts = (run.skill["name"], goal, 0 if run.owner == QUEUE and run.status not in FINISHED else None, run_id)
            self.db.execute("UPDATE runs SET skill = ?, goal = ?, lease = ? WHERE id = ?", facts)
            return run, digest

        return self._remember(*self.db.transact(work, write=True))

    def change(self, run_id: str, decide: Callable[[SkillRun], SkillEvent | None]) -> SkillRun:
        """Append the event that `decide` makes of the run as it is, with every other writer held off."""
        return self._change(lambda: run_id, decide) or self.get(run_id)

    def claim(self, worker: str, seconds: float, skills: list[str] | None) -> SkillRun | None:
        """Each claim makes a new owner, which is the fence: no earlier holder can write again."""
        db = self.db

        def pick() -> str | None:
            wanted = f" AND skill IN ({', '.join('?' * len(skills))})" if skills else ""
            query = f"SELECT id FROM runs WHERE lease < {db.now}{wanted} ORDER BY lease LIMIT 1{db.skip_locked}"
            return next((str(name) for (name,) in db.execute(query, skills or ())), None)

        def take(run: SkillRun) -> SkillEvent:
            return SkillEvent("handoff", owner=f"{worker}#{run.sequence + 1}")

        return self._change(pick, take, seconds)

    def renew(self, run_id: str, owner: str, seconds: float | None) -> bool:
        """None ends the lease without offering the run to others. False if `owner` has lost the run."""
        until = "NULL" if seconds is None else f"{self.db.now} + {int(seconds * 1000)}"
        statement = f"UPDATE runs SET lease = {until} WHERE id = ? AND owner = ? AND lease IS NOT NULL RETURNING 1"
        return bool(self.db.transact(lambda: self.db.execute(statement, (run_id, owner)), write=True))

    def queued(self, skills: list[str] | None) -> int:
        """How many runs wait for a worker, or are held by one."""
        wanted = f" AND skill IN ({', '.join('?' * len(skills))})" if skills else ""
        query = f"SELECT count(*) FROM runs WHERE lease IS NOT NULL{wanted}"
        return int(self.db.transact(lambda: self.db.execute(query, skills or ()), write=False)[0][0])

    def events(self, run_id: str, after: int = 0, limit: int = 2**31) -> list[SkillEvent]:
        """Those numbered from `after` + 1."""

        def work() -> list[SkillEvent]:
            uid, sequence, *_ = self._row(run_id, "")
            return self._read(run_id, uid, after, None if after else b"", min(sequence, after + limit))[0]

        return self.db.transact(work, write=False)

    def as_of(self, run_id: str, sequence: int) -> SkillRun:
        events = self.events(run_id, 0, sequence)
        if not 0 < sequence <= len(events):
            raise NotFoundError(f"The run {run_id!r} has no event {sequence}. `stillgreen run events` lists them.")
        return reduce(advance, events, SkillRun(run_id))

    def rows(self, *, text: str = "", skill: str = "", unfinished: bool = False, limit: int = 100) -> list[RunRow]:
        """Newest first. Every word of `text` is in the id or the goal."""
        words = text.lower().split()
        tests = (["skill = ?"] if skill else []) + ([f"status NOT IN {FINISHED}"] if unfinished else []) or ["1 = 1"]
        query = f"SELECT id, skill, goal, status, owner, revision, updated FROM runs WHERE {' AND '.join(tests)} "
        query += f"ORDER BY updated DESC, id LIMIT {2**31 if words else max(0, min(int(limit), 2**31))}"
        found = self.db.transact(lambda: self.db.execute(query, ([skill] if skill else [])), write=False)
        return [RunRow(*row) for row in found if all(word in f"{row[0]} {row[2]}".lower() for word in words)][:limit]

    def run_of(self, operation: str) -> str:
        found = self.db.transact(
            lambda: self.db.execute("SELECT id FROM runs WHERE uid = ?", (operation[:-8],)), write=False
        )
        if not found:
            raise NotFoundError(
                f"There is no operation {operation[:80]!r}. `stillgreen run show` names the pending one."
            )
        return str(found[0][0])

    def delete(self, run_id: str) -> None:
        def work() -> None:
            uid, *_ = self._row(run_id, self.db.for_update)
            for table in ("run_events", "checkpoints", "runs"):
                self.db.execute(f"DELETE FROM {table} WHERE uid = ?", (uid,))

        self.db.transact(work, write=True)

    def _change(
        self,
        pick: Callable[[], str | None],
        decide: Callable[[SkillRun], SkillEvent | None],
        lease: float | None = None,
    ) -> SkillRun | None:
        tried: tuple[SkillRun, bytes] | None = None

        def work() -> tuple[SkillRun, bytes] | None:
            nonlocal tried
            # The connection was lost, perhaps after the commit had gone through.
            query = "SELECT 1 FROM run_events WHERE uid = ? AND sequence = ? AND digest = ?"
            if (
                tried
                and self._row(tried[0].id, self.db.for_update)
                and self.db.execute(query, (tried[0].uid, tried[0].sequence, tried[1]))
            ):
                return tried
            if (run_id := pick()) is None:
                return None
            run, digest = self._load(run_id, self.db.for_update)
            if (event := decide(run)) is None:
                return run, digest
            run, digest = tried = self._append(run, digest, event)
            self._save(run, digest)
            if lease is not None:
                self.db.execute(f"UPDATE runs SET lease = {self.db.now} + ? WHERE id = ?", (int(lease * 1000), run_id))
            elif event.kind in ("handoff", "asked", *FINISHED):
                self.db.execute("UPDATE runs SET lease = ? WHERE id = ?", (0 if event.owner == QUEUE else None, run_id))
            return tried

        done = self.db.transact(work, write=True)
        return self._remember(*done) if done else None

    def _append(self, run: SkillRun, digest: bytes, event: SkillEvent) -> tuple[SkillRun, bytes]:
        event.time = event.time or time.time_ns() // 10**6
        stored = event
        if may_hold_secret(
            json.encode((event.action, None if event.observation is UNSET else event.observation)).decode()
        ):
            stored = replace(event, observation=redact_json(event.observation), action=redact_json(event.action))
            event.sensitive = stored.sensitive = event.sensitive or stored != event
        run, body = advance(run, event), json.encode(stored)
        digest = _chain(digest, body)
        self.db.execute("INSERT INTO run_events VALUES (?, ?, ?, ?)", (run.uid, run.sequence, digest, body))
        if run.sequence % _CHECKPOINT_EVERY == 0:
            seen = [replace(o, value=redact_json(o.value), action=redact_json(o.action)) for o in run.observations]
            pending = run.pending and replace(run.pending, action=redact_json(run.pending.action))
            body = json.encode(replace(run, observations=seen, pending=pending))
            self.db.execute("DELETE FROM checkpoints WHERE uid = ?", (run.uid,))
            self.db.execute(
                "INSERT INTO checkpoints VALUES (?, ?, ?, ?)", (run.uid, digest, _chain(digest, body), body)
            )
        return run, digest

    def _save(self, run: SkillRun, digest: bytes) -> None:
        is_needed = run.status not in FINISHED and any(
            part and part.sensitive for part in (*run.observations, run.pending)
        )
        if run.status in FINISHED:
            self.db.execute("UPDATE artifacts SET exact = NULL WHERE run = ? AND exact IS NOT NULL", (run.id,))
        exact = json.encode((run.observations, run.pending)) if is_needed else b""
        self.db.execute(
            "UPDATE runs SET status = ?, owner = ?, revision = ?, sequence = ?, updated = ?, head = ?, exact = ? "
            "WHERE id = ?",
            (run.status, run.owner, run.revision, run.sequence, run.updated, _chain(digest, exact), exact, run.id),
        )

    def _row(self, run_id: str, hold: str) -> Any:
        rows = self.db.execute(
            f"SELECT uid, sequence, head, exact, status, owner FROM runs WHERE id = ?{hold}", (run_id,)
        )
        if not rows:
            raise NotFoundError(
                f"There is no run or task {run_id[:130]!r}. `stillgreen run list` shows those that exist."
            )
        if tuple(map(type, rows[0])) != (str, int, bytes, bytes, str, str):
            raise damaged(self.db.name, f"the row of the run {run_id!r} has been altered")
        return rows[0]

    def _load(self, run_id: str, hold: str) -> tuple[SkillRun, bytes]:
        uid, sequence, head, exact, status, owner = self._row(run_id, hold)
        run, digest = self._cache.get(run_id) or (SkillRun(run_id), b"")
        if (run.uid, run.sequence) == (uid, sequence) and _chain(digest, exact) == head:
            return run, digest
        if run.uid != uid or not 0 < sequence - run.sequence < _CHECKPOINT_EVERY:
            run, digest = self._checkpoint(run_id, uid)
        events, digest = self._read(run_id, uid, run.sequence, digest, sequence)
        run = reduce(advance, events, run)
        if (_chain(digest, exact), run.status, run.owner) != (head, status, owner):
            raise damaged(self.db.name, f"the run {run_id!r} does not match its events")
        if exact:
            observations, pending = json.decode(exact, type=_Exact)
            run = replace(run, observations=observations, pending=pending)
        self._remember(run, digest)
        return run, digest

    def _checkpoint(self, run_id: str, uid: str) -> tuple[SkillRun, bytes]:
        for digest, seal, body in self.db.execute("SELECT digest, seal, body FROM checkpoints WHERE uid = ?", (uid,)):
            if type(digest) is not bytes or type(body) is not bytes or _chain(digest, body) != seal:
                raise damaged(self.db.name, f"the checkpoint of the run {run_id!r} has been altered")
            return json.decode(body, type=SkillRun), digest
        return SkillRun(run_id), b""

    def _read(
        self, run_id: str, uid: str, after: int, digest: bytes | None, last: int
    ) -> tuple[list[SkillEvent], bytes]:
        """`digest` is that of event `after`, or None to take the stored one on trust."""
        events, digest = self.sound_events(uid, after, digest, last)
        if len(events) < last - after:
            raise damaged(self.db.name, f"event {after + len(events) + 1} of the run {run_id!r} is altered or missing")
        return events, digest

    def sound_events(self, uid: str, after: int, digest: bytes | None, last: int) -> tuple[list[SkillEvent], bytes]:
        """As far as the chain holds."""
        query = "SELECT digest, body FROM run_events WHERE uid = ? AND sequence BETWEEN ? AND ? ORDER BY sequence"
        rows, events = self.db.execute(query, (uid, after + (digest is not None), last)), []
        if digest is None:
            digest = rows.pop(0)[0] if rows else b""
        for stored, body in rows:
            if type(body) is not bytes or type(digest) is not bytes or _chain(digest, body) != stored:
                break
            digest = stored
            events.append(_EVENT.decode(body))
        return events, digest or b""

    def _remember(self, run: SkillRun, digest: bytes) -> SkillRun:
        if len(self._cache) >= _CACHED_RUNS and run.id not in self._cache:
            self._cache.clear()
        self._cache[run.id] = (run, digest)
        return run
