"""Tallies how often each piece of context was offered to a model, and how often it was used.

The rows and gates build on agentfootprint's. They show correlation only, and what was not observed is None, never 0.
"""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from stillgreen.core.events import Compaction, Event, Offered, PieceKind, ToolCall, Usage, Used

KINDS: tuple[PieceKind, ...] = ("tool", "skill", "injection")
_SKILL_FILE = re.compile(r"([^/\s\"']+)/SKILL\.md")


class Piece(Struct, omit_defaults=True):
    """In one run."""

    kind: PieceKind
    id: str
    offered: int = 0
    tokens: int = 0
    uses: dict[str, int] = {}


class LedgerEntry(Struct, omit_defaults=True):
    run: str
    host: str
    calls: int
    pieces: list[Piece]
    #: For each kind whose counts are not exact, why.
    basis: dict[PieceKind, list[str]] = {}
    outcomes: list[str] = []
    ended: str = ""

    def sees_use(self, kind: PieceKind) -> bool:
        return not {"use-not-observable", "redacted"} & set(self.basis.get(kind, ()))

    @property
    def unmetered(self) -> list[PieceKind]:
        return [kind for kind in KINDS if not self.sees_use(kind) or "offers-not-recorded" in self.basis.get(kind, ())]


class LedgerRow(Struct):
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


class GatePolicy(Struct, frozen=True):
    min_offers: int = 5
    min_runs: int = 3
    floor: float = 0.05
    #: A demoted piece is let into every so many runs, to gather new evidence. None for never.
    parole_every: int | None = 10

    def demotes(self, row: LedgerRow | None) -> bool:
        """Either rate will do, so a tool that is called once in every long run is safe."""
        if row is None or row.metered_offers < self.min_offers or row.metered_runs < self.min_runs:
            return False
        return max(row.earn_rate or 0, row.earn_rate_per_run or 0) < self.floor


class Tally:
    """Folds one run's events. Offers are summed when the context changes, not at every call."""

    def __init__(self) -> None:
        self.calls = 0
        self._pieces: dict[tuple[PieceKind, str], Piece] = {}
        self._groups: dict[str, dict[tuple[PieceKind, str], int]] = {}
        self._lasting: set[str] = set()
        self._basis: dict[PieceKind, set[str]] = {kind: set() for kind in KINDS}
        self._counted = 0
        self._replies: set[str] = set()

    def take(self, event: Event) -> None:
        if type(event) is Usage:
            if not event.agent and event.reply not in self._replies:
                self._replies.add(event.reply)
                self.calls += 1
        elif type(event) is Used:
            self.use(event.kind, event.piece, event.signal)
        elif type(event) is ToolCall:
            if event.action in ("read", "shell") and "SKILL.md" in (text := " ".join((event.command, *event.paths))):
                for name in set(_SKILL_FILE.findall(text)):
                    self.use("skill", name, "skill-read", only_if_offered=True)
        elif type(event) is Offered:
            self._offered(event)
        elif type(event) is Compaction:
            self._settle()
            self._groups = {name: group for name, group in self._groups.items() if name in self._lasting}

    def use(self, kind: PieceKind, name: str, signal: str, *, only_if_offered: bool = False) -> None:
        if "redacted" in name.lower():
            self.note(kind, "redacted")
            return
        if (kind, name) not in self._pieces:  # a call may leave out the namespace or the plugin that its offer has
            longer = [
                other for known, other in self._pieces if known == kind and other.endswith((f"__{name}", f":{name}"))
            ]
            if not longer and (only_if_offered or signal == "slash-command"):
                return
            name = longer[0] if longer else name
        uses = self._piece(kind, name).uses
        uses[signal] = uses.get(signal, 0) + 1

    def note(self, kind: PieceKind, reason: str) -> None:
        self._basis[kind].add(reason)

    def record(self, run: str, host: str, outcomes: list[str], ended: str) -> LedgerEntry | None:
        """None for a run with no model call, which shows nothing."""
        self._settle()
        for kind in KINDS:
            own = [piece for piece in self._pieces.values() if piece.kind == kind]
            if host != "skill" and not any(piece.offered for piece in own):
                self.note(kind, "offers-not-recorded")
            elif any(not piece.offered and piece.uses for piece in own):
                self.note(kind, "some-offers-not-recorded")
        pieces = [piece for piece in self._pieces.values() if piece.offered or piece.uses]
        basis = {kind: sorted(reasons) for kind, reasons in self._basis.items() if reasons}
        return LedgerEntry(run, host, self.calls, pieces, basis, outcomes, ended) if self.calls else None

    def _offered(self, event: Offered) -> None:
        self._settle()
        if event.from_start and event.group not in self._groups:
            self._add({(offer.kind, offer.id): offer.tokens for offer in event.pieces}, self.calls)
        group = {} if event.whole else self._groups.get(event.group, {})
        self._groups[event.group] = group = {
            key: tokens for key, tokens in group.items() if key[1] not in event.withdrawn
        }
        self._lasting |= {event.group} if event.lasting else set()
        for kind, name, tokens in ((offer.kind, offer.id, offer.tokens) for offer in event.pieces):
            if "redacted" in name.lower():
                self.note(kind, "some-offers-redacted")
            else:
                self._piece(kind, name)
                group[kind, name] = tokens + (group.get((kind, name), 0) if event.piles_up else 0)

    def _settle(self) -> None:
        if self.calls > self._counted:
            in_force = Counter[tuple[PieceKind, str]]()
            for group in self._groups.values():
                in_force.update(group)
            self._add(in_force, self.calls - self._counted)
            self._counted = self.calls

    def _add(self, in_force: dict[tuple[PieceKind, str], int], calls: int) -> None:
        for key, tokens in in_force.items():
            piece = self._piece(*key)
            piece.offered, piece.tokens = min(piece.offered + calls, self.calls), piece.tokens + calls * tokens

    def _piece(self, kind: PieceKind, name: str) -> Piece:
        return self._pieces.get((kind, name)) or self._pieces.setdefault((kind, name), Piece(kind, name))


def rows_of(records: Iterable[LedgerEntry], imported: Iterable[LedgerRow] = ()) -> list[LedgerRow]:
    """Those that earn least come first, the dearest of them ahead; those with no rate come last."""
    rows: dict[tuple[str, str], LedgerRow] = {}
    for part in (*imported, *(_row(record, piece) for record in records for piece in record.pieces)):
        row = rows.get((part.kind, part.id)) or rows.setdefault((part.kind, part.id), LedgerRow(part.kind, part.id))
        for name in (
            "offered",
            "tokens",
            "used",
            "runs_seen",
            "metered_offers",
            "metered_uses",
            "metered_runs",
            "runs_used",
        ):
            if (count := getattr(part, name)) is not None:
                setattr(row, name, (getattr(row, name) or 0) + count)
        for total, counts in ((row.used_via, part.used_via), (row.outcomes, part.outcomes)):
            for name, count in counts.items():
                total[name] = total.get(name, 0) + count
        row.basis += [reason for reason in part.basis if reason not in row.basis]
        row.hosts += [host for host in part.hosts if host not in row.hosts]
    for row in rows.values():
        row.unmetered = not row.metered_offers
        row.earn_rate = row.metered_uses / row.metered_offers if row.metered_offers else None
        row.earn_rate_per_run = row.runs_used / row.metered_runs if row.metered_runs and row.metered_offers else None
    return sorted(
        rows.values(), key=lambda row: (row.unmetered, row.earn_rate or 0, -(row.tokens or 0), row.kind, row.id)
    )


def _row(record: LedgerEntry, piece: Piece) -> LedgerRow:
    uses, sees_use = sum(piece.uses.values()), record.sees_use(piece.kind)
    row = LedgerRow(
        piece.kind, piece.id, used=uses if sees_use or uses else None, used_via=piece.uses, hosts=[record.host]
    )
    row.basis = [reason for reason in record.basis.get(piece.kind, ()) if not reason.startswith("some-")]
    if not piece.offered:
        row.basis = sorted({*row.basis, "offers-not-recorded"})
        row.metered_runs = row.runs_used = 1  # it was used, so the run had it
        return row
    row.offered, row.tokens, row.runs_seen, row.outcomes = (
        piece.offered,
        piece.tokens,
        1,
        dict.fromkeys(record.outcomes, 1),
    )
    if sees_use:
        row.metered_offers, row.metered_uses, row.metered_runs, row.runs_used = piece.offered, uses, 1, int(uses > 0)
    return row
