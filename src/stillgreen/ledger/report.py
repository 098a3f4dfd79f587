"""Which tools, servers, skills and instructions cost tokens and are never used."""

import os
from collections import Counter
from contextlib import suppress
from typing import Any

from msgspec import Struct

from stillgreen.config import Config
from stillgreen.core.events import PieceKind
from stillgreen.core.skill_runs import TASK
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.discover import discover
from stillgreen.hosts.offers import server_of
from stillgreen.ledger import tallies
from stillgreen.ledger.file import Imported, LedgerFile
from stillgreen.ledger.scores import KINDS, LedgerEntry, LedgerRow, rows_of
from stillgreen.reports.audit import find_recordings
from stillgreen.sources.pool import Workers, map_recordings
from stillgreen.sources.skill_runs import reading_runs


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


def read_transcripts(paths: list[str], workers: Workers, config: Config) -> tuple[list[LedgerEntry], list[str]]:
    recordings, problems = find_recordings(paths, [])
    records = map_recordings(tallies.of_recording, recordings, config, workers, problems)
    return list(filter(None, records)), config.warnings + problems


def read_worktree(root: str) -> tuple[list[LedgerEntry], list[str]]:
    """Its sessions, by their transcripts where those are still there, and its runs of skills."""
    from stillgreen.live.sync import tracking

    problems: list[str] = []
    with tracking(root) as tracker:
        tracker.sync()
        book = tracker.journaled
        found = discover(filter(os.path.isfile, tracker.memory.cursors)).recordings
        recordings = {
            f"{each.transcript.host}:{each.transcript.id}": each for each in found if not each.transcript.parent
        }
        others = [session for session in book.sessions() if session not in recordings]
        events = [event for event, _ in book.events()] if others else []
        records = [tallies.of_journal(session, events, book.seen_by(session)) for session in others]
    records += map_recordings(tallies.of_recording, list(recordings.values()), Config(), Workers(1), problems)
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


def report(records: list[LedgerEntry], imports: list[Imported], problems: list[str]) -> LedgerReport:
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
