"""The log of skill runs. Each method is one transaction, and holds no rule about what a run may do.

A transaction whose connection is lost is run again, perhaps after its commit went through. So every write first looks
for its own earlier attempt.

The log is also the workers' queue. A run's claim expiry (the column `lease`) is the time from which a worker may claim
it: 0 while it waits in the queue, a later time while a worker holds it, and NULL if it is not for workers.
"""

from collections.abc import Callable, Iterable
from functools import reduce

from msgspec import Struct

from stillgreen.core.skill_runs import FINISHED, SkillEvent, SkillRun, advance, uid_of_operation
from stillgreen.errors import ConflictError, NotFoundError
from stillgreen.store.runs.chains import NO_DIGEST, Chains, Exact, Tip, with_exact
from stillgreen.store.runs.database import NO_LIMIT, Database, commit, query
from stillgreen.util.redact import excerpt

#: The owner of a run that any worker may claim.
QUEUE = "queue"
#: Makes the next event of a run as it is, or returns None to leave the run alone.
Decide = Callable[[SkillRun], SkillEvent | None]
_CLAIMABLE_AT_ONCE = 0
_ENDS_A_CLAIM = ("handoff", "asked", *FINISHED)
_GOAL_CHARS = 2000


class RunRow(Struct, frozen=True):
    """What a list shows of a run."""

    run_id: str
    skill: str
    goal: str
    status: str
    owner: str
    revision: int
    #: In milliseconds since the epoch.
    updated: int


class RunLog:
    """The runs in one database."""

    def __init__(self, database: Database) -> None:
        self.db = database
        self._chains = Chains(database)

    def get(self, run_id: str) -> SkillRun:
        """Return a run as it is now."""
        return self.db.transact(lambda: self._chains.load(run_id).run, write=False)

    def events(self, run_id: str, after: int = 0, limit: int = NO_LIMIT) -> list[SkillEvent]:
        """Return a run's events, which are numbered from 1, starting with the one that follows `after`."""

        def read() -> list[SkillEvent]:
            row = self._chains.row(run_id)
            last = min(row.sequence, after + limit)
            digest = None if after else NO_DIGEST
            events, _ = self._chains.read(run_id, row.uid, after=after, digest=digest, last=last)
            return events

        return self.db.transact(read, write=False)

    def as_of(self, run_id: str, sequence: int) -> SkillRun:
        """Return a run as it was after the event numbered `sequence`."""
        events = self.events(run_id, 0, sequence)
        if not 0 < sequence <= len(events):
            raise NotFoundError(f"The run {run_id!r} has no event {sequence}. `stillgreen run events` lists them.")
        return reduce(advance, events, SkillRun(run_id))

    def rows(self, *, text: str = "", skill: str = "", unfinished: bool = False, limit: int = 100) -> list[RunRow]:
        """List runs, newest first, whose id or goal has every word of `text`."""
        words = text.lower().split()
        conditions = ["1 = 1"]
        values = []
        if skill:
            conditions.append("skill = ?")
            values.append(skill)
        if unfinished:
            conditions.append(f"status NOT IN {FINISHED}")
        # Words are matched here and not by the database, which must then give all its rows.
        most = NO_LIMIT if words else max(0, min(int(limit), NO_LIMIT))
        statement = (
            "SELECT id, skill, goal, status, owner, revision, updated FROM runs "
            f"WHERE {' AND '.join(conditions)} ORDER BY updated DESC, id LIMIT {most}"
        )
        rows = [RunRow(*columns) for columns in query(self.db, statement, values)]
        matching = [row for row in rows if all(word in f"{row.run_id} {row.goal}".lower() for word in words)]
        return matching[:limit]

    def id_of(self, uid: str) -> str | None:
        """Return the id of the run with this uid, if there is one."""
        rows = query(self.db, "SELECT id FROM runs WHERE uid = ?", (uid,))
        return str(rows[0][0]) if rows else None

    def run_of(self, operation_id: str) -> str:
        """Return the id of the run that an operation belongs to."""
        run_id = self.id_of(uid_of_operation(operation_id))
        if run_id is None:
            raise NotFoundError(
                f"There is no operation {operation_id[:80]!r}. `stillgreen run show` names the pending one."
            )
        return run_id

    def create(self, run_id: str, events: Iterable[SkillEvent], exact: Exact | None = None) -> SkillRun:
        """Add a run that consists of `events`. `exact` is for events that have been redacted already."""
        events = list(events)
        uid = events[0].uid
        attempts = 0

        def insert() -> Tip:
            nonlocal attempts
            attempts += 1
            statement = "INSERT INTO runs (id, uid) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1"
            if self.db.execute(statement, (run_id, uid)):
                return self._fill(run_id, events, exact)
            if attempts > 1:
                existing = self._chains.load(run_id)
                if existing.run.uid == uid:
                    return existing
            raise ConflictError(f"The run {run_id!r} exists already. Resume it, or choose another id.")

        tip = self.db.transact(insert, write=True)
        self._chains.remember(tip)
        return tip.run

    def change(self, run_id: str, decide: Decide) -> SkillRun:
        """Append the event that `decide` makes of the run as it is, with every other writer held off."""
        run = self._change(lambda: run_id, decide)
        assert run is not None
        return run

    def delete(self, run_id: str) -> None:
        """Delete a run, with its events and its checkpoint."""

        def delete_rows() -> None:
            uid = self._chains.row(run_id, hold=True).uid
            for table in ("run_events", "checkpoints", "runs"):
                self.db.execute(f"DELETE FROM {table} WHERE uid = ?", (uid,))

        self.db.transact(delete_rows, write=True)

    def claim(self, worker: str, seconds: float, skills: list[str] | None) -> SkillRun | None:
        """Give `worker` a queued run, of `skills` or of any, for `seconds`. Return None if none is free.

        Each claim makes a new owner, which is the fence: no earlier holder can write again.
        """

        def pick() -> str | None:
            rows = self.db.execute(
                f"SELECT id FROM runs WHERE lease < {self.db.now}{_of_skills(skills)} "
                f"ORDER BY lease LIMIT 1{self.db.skip_locked}",
                skills or (),
            )
            return str(rows[0][0]) if rows else None

        def take(run: SkillRun) -> SkillEvent:
            return SkillEvent("handoff", owner=f"{worker}#{run.sequence + 1}")

        return self._change(pick, take, claim_seconds=seconds)

    def renew(self, run_id: str, owner: str, seconds: float) -> bool:
        """Make a claim last until `seconds` from now. Return False if `owner` has lost the run."""
        return self._move_claim_expiry(run_id, owner, self._time_after(seconds))

    def release(self, run_id: str, owner: str) -> None:
        """End a claim without offering the run to other workers."""
        self._move_claim_expiry(run_id, owner, "NULL")

    def queued(self, skills: list[str] | None) -> int:
        """Count the runs that wait for a worker, or are held by one."""
        statement = f"SELECT count(*) FROM runs WHERE lease IS NOT NULL{_of_skills(skills)}"
        return int(query(self.db, statement, skills or ())[0][0])

    def _fill(self, run_id: str, events: list[SkillEvent], exact: Exact | None) -> Tip:
        """Write the events of a run whose row has just been inserted."""
        run, digest = reduce(self._chains.append, events, Tip(SkillRun(run_id)))
        if exact:
            run = with_exact(run, exact)
        tip = Tip(run, digest)
        self._chains.save(tip)
        is_queued = run.owner == QUEUE and run.status not in FINISHED
        claim_expiry = _CLAIMABLE_AT_ONCE if is_queued else None
        self.db.execute(
            "UPDATE runs SET skill = ?, goal = ?, lease = ? WHERE id = ?",
            (run.skill["name"], _listed_goal(run), claim_expiry, run_id),
        )
        return tip

    def _change(
        self, pick: Callable[[], str | None], decide: Decide, claim_seconds: float | None = None
    ) -> SkillRun | None:
        """Append an event to the run that `pick` names, if it names one."""
        attempted: Tip | None = None

        def write() -> Tip | None:
            nonlocal attempted
            if attempted and self._chains.contains(attempted):
                return attempted
            run_id = pick()
            if run_id is None:
                return None
            tip = self._chains.load(run_id, hold=True)
            event = decide(tip.run)
            if event is None:
                return tip
            attempted = self._chains.append(tip, event)
            self._chains.save(attempted)
            if claim_seconds is not None:
                self.db.execute(f"UPDATE runs SET lease = {self._time_after(claim_seconds)} WHERE id = ?", (run_id,))
            elif event.kind in _ENDS_A_CLAIM:
                claim_expiry = _CLAIMABLE_AT_ONCE if event.owner == QUEUE else None
                self.db.execute("UPDATE runs SET lease = ? WHERE id = ?", (claim_expiry, run_id))
            return attempted

        tip = self.db.transact(write, write=True)
        if tip is None:
            return None
        self._chains.remember(tip)
        return tip.run

    def _move_claim_expiry(self, run_id: str, owner: str, expiry_sql: str) -> bool:
        statement = f"UPDATE runs SET lease = {expiry_sql} WHERE id = ? AND owner = ? AND lease IS NOT NULL RETURNING 1"
        return bool(commit(self.db, statement, (run_id, owner)))

    def _time_after(self, seconds: float) -> str:
        """Return, as SQL, the time that is `seconds` from now by the database's clock."""
        return f"{self.db.now} + {int(seconds * 1000)}"


def _of_skills(skills: list[str] | None) -> str:
    """Return the condition that narrows a query to `skills`, which are then its values."""
    if not skills:
        return ""
    marks = ", ".join("?" * len(skills))
    return f" AND skill IN ({marks})"


def _listed_goal(run: SkillRun) -> str:
    goal = run.state.get("goal")
    if not isinstance(goal, str):
        return ""
    return excerpt(goal, _GOAL_CHARS).replace("\0", "")  # PostgreSQL's text cannot hold that character
