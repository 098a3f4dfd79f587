"""The ledger's records: an entry for each run, and the rows that sum them up.

The rows and gates build on agentfootprint's. They show correlation only, and what was not observed is None, never 0.
Entries, and imported rows, are stored under these fields' names.
"""

from collections.abc import Iterable
from itertools import chain

from msgspec import Struct

from stillgreen.core.events import PieceKind

KINDS: tuple[PieceKind, ...] = ("tool", "skill", "injection")

#: Why the counts of a kind are not exact. These concern all its pieces in a run.
OFFERS_NOT_RECORDED = "offers-not-recorded"
USE_NOT_OBSERVABLE = "use-not-observable"
USE_REDACTED = "redacted"
#: These concern only some, so they are not passed on to each row.
SOME_OFFERS_NOT_RECORDED = "some-offers-not-recorded"
SOME_OFFERS_REDACTED = "some-offers-redacted"

_SUMMED = ("offered", "tokens", "used", "runs_seen", "metered_offers", "metered_uses", "metered_runs", "runs_used")


class Piece(Struct, omit_defaults=True):
    """One piece of context in one run."""

    kind: PieceKind
    id: str
    #: In how many model calls.
    offered: int = 0
    tokens: int = 0
    #: By the signal that showed each use.
    uses: dict[str, int] = {}


class LedgerEntry(Struct, omit_defaults=True):
    """One run: a session, or a run of a skill."""

    run: str
    host: str
    calls: int
    pieces: list[Piece]
    #: For each kind whose counts are not exact, why.
    basis: dict[PieceKind, list[str]] = {}
    outcomes: list[str] = []
    ended: str = ""

    def sees_use(self, kind: PieceKind) -> bool:
        """Say whether a use of a piece of this kind would have shown."""
        reasons = self.basis.get(kind, ())
        return USE_NOT_OBSERVABLE not in reasons and USE_REDACTED not in reasons

    def sees_offers(self, kind: PieceKind) -> bool:
        """Say whether the run recorded which pieces of this kind it offered."""
        return OFFERS_NOT_RECORDED not in self.basis.get(kind, ())

    @property
    def unmetered(self) -> list[PieceKind]:
        """List the kinds for which the run gives no rate."""
        return [kind for kind in KINDS if not (self.sees_use(kind) and self.sees_offers(kind))]


class LedgerRow(Struct):
    """One piece of context over all runs."""

    kind: PieceKind
    id: str
    #: None if no run recorded that it was offered.
    offered: int | None = None
    tokens: int | None = None
    #: None if no run could have shown a use of it.
    used: int | None = None
    used_via: dict[str, int] = {}
    runs_seen: int = 0
    outcomes: dict[str, int] = {}
    #: These four give the rates: offers and uses where a run shows both, and runs that are known to have had it.
    metered_offers: int = 0
    metered_uses: int = 0
    metered_runs: int = 0
    runs_used: int = 0
    earn_rate: float | None = None
    earn_rate_per_run: float | None = None
    basis: list[str] = []
    unmetered: bool = True
    hosts: list[str] = []


class Imported(Struct):
    """Another ledger's rows, which come with no entries."""

    rows: list[LedgerRow]
    runs: int


class GatePolicy(Struct, frozen=True):
    """When a piece has had its chance, and has not earned its tokens."""

    min_offers: int = 5
    min_runs: int = 3
    floor: float = 0.05
    #: A demoted piece is let into every so many runs, to gather new evidence. None for never.
    parole_every: int | None = 10

    def demotes(self, row: LedgerRow | None) -> bool:
        """Say whether a piece is demoted. Either rate saves it, so a tool called once in every long run is safe."""
        if row is None or row.metered_offers < self.min_offers or row.metered_runs < self.min_runs:
            return False
        return max(row.earn_rate or 0, row.earn_rate_per_run or 0) < self.floor

    def paroles(self, demotions: int) -> bool:
        """Say whether a piece is let in all the same, in the run that demotes it for the `demotions`th time."""
        if not self.parole_every:
            return False
        return demotions % self.parole_every == 0


def rows_of(entries: Iterable[LedgerEntry], imports: Iterable[Imported] = ()) -> list[LedgerRow]:
    """Sum up each piece. Those that earn least come first, the dearest of them ahead; those with no rate come last."""
    imported = (row for each in imports for row in each.rows)
    recorded = (_row_in_one_run(entry, piece) for entry in entries for piece in entry.pieces)
    rows: dict[tuple[str, str], LedgerRow] = {}
    for part in chain(imported, recorded):
        key = (part.kind, part.id)
        if key not in rows:
            rows[key] = LedgerRow(part.kind, part.id)
        _add(rows[key], part)
    for row in rows.values():
        _set_rates(row)
    return sorted(rows.values(), key=_rank)


def _row_in_one_run(entry: LedgerEntry, piece: Piece) -> LedgerRow:
    uses = sum(piece.uses.values())
    sees_use = entry.sees_use(piece.kind)
    reasons = entry.basis.get(piece.kind, ())
    row = LedgerRow(
        kind=piece.kind,
        id=piece.id,
        used=uses if sees_use or uses else None,
        used_via=piece.uses,
        basis=[reason for reason in reasons if reason not in (SOME_OFFERS_NOT_RECORDED, SOME_OFFERS_REDACTED)],
        hosts=[entry.host],
    )
    if not piece.offered:
        row.basis = sorted({*row.basis, OFFERS_NOT_RECORDED})
        row.metered_runs = 1  # it was used, so the run had it
        row.runs_used = 1
        return row
    row.offered = piece.offered
    row.tokens = piece.tokens
    row.runs_seen = 1
    row.outcomes = dict.fromkeys(entry.outcomes, 1)
    if sees_use:
        row.metered_offers = piece.offered
        row.metered_uses = uses
        row.metered_runs = 1
        row.runs_used = 1 if uses else 0
    return row


def _add(total: LedgerRow, part: LedgerRow) -> None:
    for name in _SUMMED:
        count = getattr(part, name)
        if count is not None:
            setattr(total, name, (getattr(total, name) or 0) + count)
    _add_counts(total.used_via, part.used_via)
    _add_counts(total.outcomes, part.outcomes)
    total.basis += [reason for reason in part.basis if reason not in total.basis]
    total.hosts += [host for host in part.hosts if host not in total.hosts]


def _add_counts(total: dict[str, int], counts: dict[str, int]) -> None:
    for name, count in counts.items():
        total[name] = total.get(name, 0) + count


def _set_rates(row: LedgerRow) -> None:
    row.unmetered = not row.metered_offers
    if row.unmetered:
        return
    row.earn_rate = row.metered_uses / row.metered_offers
    if row.metered_runs:
        row.earn_rate_per_run = row.runs_used / row.metered_runs


def _rank(row: LedgerRow) -> tuple[bool, float, int, str, str]:
    return row.unmetered, row.earn_rate or 0, -(row.tokens or 0), row.kind, row.id
