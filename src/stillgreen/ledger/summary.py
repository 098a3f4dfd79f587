"""Sums entries up into a report: which tools, servers, skills and instructions cost tokens and are never used."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from stillgreen.core.events import PieceKind
from stillgreen.hosts.offers import server_of
from stillgreen.hosts.recordings import removal
from stillgreen.hosts.registry import HOSTS
from stillgreen.ledger.scores import KINDS, Imported, LedgerEntry, LedgerRow, rows_of


class Idle(Struct, frozen=True):
    """Something that was offered and never used. `kind` may also be "server", for all that an MCP server brings."""

    kind: str
    id: str
    tokens: int
    runs: int
    #: For each host, the setting that would remove it.
    removal: dict[str, str]


class LedgerReport(Struct, frozen=True):
    """What `ledger` shows."""

    rows: list[LedgerRow]
    idle: list[Idle]
    runs: list[dict[str, Any]]
    runs_recorded: int
    #: For each kind, in how many runs it could not be metered; and how often for each reason.
    unmetered: dict[PieceKind, int]
    basis: dict[PieceKind, dict[str, int]]
    problems: list[str]


def summarise(
    entries: Sequence[LedgerEntry], imports: Sequence[Imported] = (), problems: Sequence[str] = ()
) -> LedgerReport:
    """Sum up our own entries and whatever was imported."""
    rows = rows_of(entries, imports)
    return LedgerReport(
        rows=rows,
        idle=_idle(rows),
        runs=[_describe_run(entry) for entry in entries],
        runs_recorded=len(entries) + sum(imported.runs for imported in imports),
        unmetered={kind: sum(kind in entry.unmetered for entry in entries) for kind in KINDS},
        basis={kind: _count_reasons(entries, kind) for kind in KINDS},
        problems=list(problems),
    )


def _describe_run(entry: LedgerEntry) -> dict[str, Any]:
    return {
        "run": entry.run,
        "calls": entry.calls,
        "outcomes": entry.outcomes,
        "basis": entry.basis,
        "unmetered": entry.unmetered,
    }


def _count_reasons(entries: Sequence[LedgerEntry], kind: PieceKind) -> dict[str, int]:
    return dict(Counter(reason for entry in entries for reason in entry.basis.get(kind, ())))


def _idle(rows: list[LedgerRow]) -> list[Idle]:
    """List what was never used, the dearest first."""
    idle = []
    for (kind, name), members in _removable_groups(rows).items():
        tokens = sum(row.tokens or 0 for row in members)
        is_metered = any(row.metered_offers for row in members)
        if tokens and is_metered and not _any_used(members):
            runs = max(row.runs_seen for row in members)
            idle.append(Idle(kind=kind, id=name, tokens=tokens, runs=runs, removal=_removals(kind, name, members)))
    return sorted(idle, key=lambda each: (-each.tokens, each.id))


def _removable_groups(rows: list[LedgerRow]) -> dict[tuple[str, str], list[LedgerRow]]:
    """An MCP server goes as a whole if none of it is used. Otherwise its tools stand or fall alone."""
    groups: dict[tuple[str, str], list[LedgerRow]] = {}
    for row in rows:
        server = server_of(row.kind, row.id)
        key = ("server", server) if server else (row.kind, row.id)
        groups.setdefault(key, []).append(row)
    for (kind, name), members in list(groups.items()):
        if kind == "server" and _any_used(members):
            del groups[kind, name]
            groups |= {(row.kind, row.id): [row] for row in members}
    return groups


def _any_used(rows: list[LedgerRow]) -> bool:
    return any(row.used for row in rows)


def _removals(kind: str, name: str, members: list[LedgerRow]) -> dict[str, str]:
    hosts = {host for row in members for host in row.hosts if host in HOSTS}
    settings = {host: removal(host, kind, name) for host in sorted(hosts)}
    return {host: setting for host, setting in settings.items() if setting}
