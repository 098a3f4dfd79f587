"""Which tools, servers, skills and instructions cost tokens and are never used; and gates that leave those out."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, json

from stillgreen.config import Config, StrPath
from stillgreen.core.errors import InputError
from stillgreen.core.events import PieceKind
from stillgreen.core.ledger import KINDS, GatePolicy, LedgerRow, RunRecord, rows_of
from stillgreen.core.runs import TASK
from stillgreen.hosts import HOSTS
from stillgreen.hosts.discover import discover
from stillgreen.hosts.offers import server_of
from stillgreen.places import project_root
from stillgreen.reports import tallies
from stillgreen.reports.audit import find_recordings
from stillgreen.reports.pool import Workers, map_recordings
from stillgreen.reports.runs import reading_runs
from stillgreen.store.ledger import Imported, LedgerFile

_DEMOTED_SCORE = 0.25
_Count = Annotated[int, Meta(ge=0, le=2**53)]


class _TheirRow(Struct, rename="camel"):
    id: Annotated[str, Meta(min_length=1)]
    kind: PieceKind
    offered: _Count
    used: _Count
    approx_tokens_spent: Annotated[float, Meta(ge=0, le=2**53)] = 0
    used_via: dict[str, _Count] = {}
    runs_seen: _Count = 0
    outcomes: dict[str, _Count] = {}


class _Theirs(Struct, rename="camel"):
    rows: list[_TheirRow]
    runs_recorded: _Count = 0


class Idle(Struct, frozen=True):
    """Something that was offered and never used. `kind` may also be "server", for all that an MCP server brings."""

    kind: str
    id: str
    tokens: int
    runs: int
    #: For each host, the setting that would remove it.
    removal: dict[str, str]


class LedgerReport(Struct, frozen=True):
    rows: list[LedgerRow]
    idle: list[Idle]
    runs: list[dict[str, Any]]
    runs_recorded: int
    #: For each kind, in how many runs it could not be metered; and how often for each reason.
    unmetered: dict[PieceKind, int]
    basis: dict[PieceKind, dict[str, int]]
    problems: list[str]


class Ledger:
    """Kept in `folder`, or else with the data of `project`. Recording, labelling and importing are idempotent."""

    def __init__(self, folder: StrPath | None = None, *, project: StrPath = ".") -> None:
        self._file = (
            LedgerFile(os.fspath(folder)) if folder else LedgerFile.of_project(project_root(os.fspath(project)))
        )

    def record(self, *paths: StrPath) -> list[str]:
        """Record transcripts, or folders of them. Returns the names of their runs."""
        records, _ = read_transcripts([os.fspath(path) for path in paths], Workers(1))
        self._file.put(records)
        return [record.run for record in records]

    def record_run(self, store: Any, run_id: str) -> str | None:
        """Record a skill's run from its Store. Returns its name here; None if no model was called."""
        record = tallies.of_run(run_id, store._log.events(run_id))
        self._file.put([record] if record else [])
        return record.run if record else None

    def label(self, label: str, run: str | None = None) -> str:
        """Add an outcome to the run whose name contains `run`, or to the latest. Returns its name."""
        names = [record.run for record in self._file.read()[0]]
        chosen = (
            [name for name in names if name == run] or [name for name in names if run in name] if run else names[-1:]
        )
        if len(chosen) != 1 or not label.strip():
            raise InputError(
                f"A label needs a text and one recorded run, and {len(chosen)} match. `ledger --json` lists them."
            )
        self._file.label(chosen[0], label.strip())
        return chosen[0]

    def rows(self) -> list[LedgerRow]:
        return report(*self._file.read(), []).rows

    def export_json(self) -> dict[str, Any]:
        document = as_agentfootprint(report(*self._file.read(), []))
        self._file.note_export(_digest(convert(document, _Theirs)))
        return document

    def import_json(self, document: Mapping[str, Any]) -> bool:
        """Add agentfootprint's version 1. False if this very document has been added, or came from here."""
        if not isinstance(document, Mapping) or document.get("version") != 1:
            raise InputError("This is not a context ledger of version 1.")
        try:
            theirs = convert(document, _Theirs)
        except ValidationError as error:
            raise InputError(f"This ledger cannot be imported: {error}.") from None
        return self._file.add_import(
            _digest(theirs), Imported(list(map(_from_theirs, theirs.rows)), theirs.runs_recorded)
        )

    def gate(
        self, *, min_offers: int = 5, min_runs: int = 3, floor: float = 0.05, parole_every: int | None = 10
    ) -> "Gate":
        return Gate(self, GatePolicy(min_offers, min_runs, floor, parole_every))


class Gate:
    """Says what a run goes without. For one `run` the answers never change, so its prompt cache survives."""

    def __init__(self, ledger: Ledger, policy: GatePolicy) -> None:
        self.ledger, self._policy = ledger, policy

    def __call__(self, kind: str, id: str, run: str) -> bool:
        return (kind, id) not in self.ledger._file.demoted(self._policy, run)

    def tools(self, names: Iterable[str], run: str) -> list[str]:
        demoted = self.ledger._file.demoted(self._policy, run)
        return [name for name in names if ("tool", name) not in demoted]

    def skills(self, scores: Mapping[str, float], run: str) -> dict[str, float]:
        """Relevance, a softmax of the scores, best first. A demoted skill loses three quarters, but stays."""
        demoted = self.ledger._file.demoted(self._policy, run)
        kept = {
            n: s - abs(s) * (1 - _DEMOTED_SCORE) * (("skill", n) in demoted)
            for n, s in scores.items()
            if math.isfinite(s)
        }
        weights = {
            name: math.exp(kept[name] - max(kept.values())) for name in sorted(kept, key=lambda name: -kept[name])
        }
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def read_transcripts(paths: list[str], workers: Workers) -> tuple[list[RunRecord], list[str]]:
    (recordings, problems), config = find_recordings(paths, []), Config()
    records = map_recordings(tallies.of_recording, recordings, config, workers, problems)
    return list(filter(None, records)), config.warnings + problems


def read_worktree(root: str) -> tuple[list[RunRecord], list[str]]:
    """Its sessions, by their transcripts where those are still there, and its runs of skills."""
    from stillgreen.tracker.live import tracking

    problems: list[str] = []
    with tracking(root) as tracker:
        tracker.sync()
        book, paths = (
            tracker.book,
            tallies.transcripts_by_session({p: c.session for p, c in tracker.memory.cursors.items()}),
        )
        events = [event for event, _ in book.events()] if set(book.sessions()) - paths.keys() else []
        records = [tallies.of_journal(s, events, book.seen_by(s)) for s in book.sessions() if s not in paths]
    records += map_recordings(tallies.of_recording, discover(paths.values()).recordings, Config(), Workers(1), problems)
    with suppress(InputError), reading_runs(root) as log:
        records += [tallies.of_run(row.run_id, log.events(row.run_id)) for row in log.rows() if row.skill != TASK]
    return list(filter(None, records)), problems


def of_project(root: str, *, keep: bool) -> LedgerReport:
    file, (fresh, problems) = LedgerFile.of_project(root), read_worktree(root)
    # What was recorded from a transcript is not given up for the little that the journal has.
    richer = {record.run for record in file.read()[0] if "offers-not-recorded" not in record.basis.get("tool", ())}
    fresh = [r for r in fresh if r.run not in richer or "offers-not-recorded" not in r.basis.get("tool", ())]
    if keep:
        file.put(fresh)
    return report(*file.read(fresh), problems)


def report(records: list[RunRecord], imports: list[Imported], problems: list[str]) -> LedgerReport:
    rows = rows_of(records, [row for each in imports for row in each.rows])
    runs = [
        {"run": r.run, "calls": r.calls, "outcomes": r.outcomes, "basis": r.basis, "unmetered": r.unmetered}
        for r in records
    ]
    unmetered = {kind: sum(kind in record.unmetered for record in records) for kind in KINDS}
    basis = {
        kind: dict(Counter(reason for record in records for reason in record.basis.get(kind, ()))) for kind in KINDS
    }
    return LedgerReport(
        rows, _idle(rows), runs, len(records) + sum(each.runs for each in imports), unmetered, basis, problems
    )


def as_agentfootprint(found: LedgerReport) -> dict[str, Any]:
    """Its form cannot say "unknown", so offers whose use could not be seen are left out."""
    rows = [
        {
            "id": row.id,
            "kind": row.kind,
            "offered": row.metered_offers,
            "approxTokensSpent": (row.tokens or 0) * row.metered_offers // (row.offered or 1),
            "used": row.used,
            "usedVia": row.used_via,
            "runsSeen": min(row.metered_runs, row.runs_seen),
            "outcomes": row.outcomes,
            "earnRate": row.used / row.metered_offers if row.metered_offers else 0,
        }
        for row in found.rows
        if row.used is not None
    ]
    return {"version": 1, "rows": rows, "runsRecorded": found.runs_recorded}


def _from_theirs(given: _TheirRow) -> LedgerRow:
    """It does not say in how many runs a piece was used, so the most that its counts allow is taken."""
    row = LedgerRow(
        given.kind,
        given.id,
        given.offered,
        round(given.approx_tokens_spent),
        given.used,
        given.used_via,
        given.runs_seen,
        given.outcomes,
    )
    row.metered_offers, row.metered_uses, row.metered_runs = (
        given.offered,
        given.used * bool(given.offered),
        given.runs_seen,
    )
    row.runs_used, row.basis = min(given.used, given.runs_seen), ["imported"]
    return row


def _idle(rows: list[LedgerRow]) -> list[Idle]:
    groups: dict[tuple[str, str], list[LedgerRow]] = {}
    for row in rows:
        server = server_of(row.kind, row.id)
        groups.setdefault(("server", server) if server else (row.kind, row.id), []).append(row)
    for (kind, name), members in list(groups.items()):
        if kind == "server" and any(row.used for row in members):  # then its tools stand or fall alone
            del groups[kind, name]
            groups |= {(row.kind, row.id): [row] for row in members}
    idle = []
    for (kind, name), members in groups.items():
        tokens = sum(row.tokens or 0 for row in members)
        if tokens and any(row.metered_offers for row in members) and not any(row.used for row in members):
            hosts = sorted({host for row in members for host in row.hosts if host in HOSTS})
            removal = {host: setting for host in hosts if (setting := HOSTS[host].part("offers").removal(kind, name))}
            idle.append(Idle(kind, name, tokens, max(row.runs_seen for row in members), removal))
    return sorted(idle, key=lambda each: (-each.tokens, each.id))


def _digest(document: _Theirs) -> str:
    rows = sorted(document.rows, key=lambda row: (row.kind, row.id))
    return sha256(json.encode((rows, document.runs_recorded), order="sorted")).hexdigest()
