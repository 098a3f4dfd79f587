"""Counts, from one run's events, how often each piece of context was offered and how often it was used.

A piece is offered once for each model call during which it is in force. Pieces are in force by groups, which `Offered`
events change. There may be hundreds of pieces and thousands of calls, so the calls are only counted, and are booked to
the pieces in force just before each change, and at the end.
"""

import re
from collections import Counter

from stillgreen.core.events import Compaction, Event, Offered, PieceKind, ToolCall, Usage, Used
from stillgreen.ledger.scores import (
    KINDS,
    OFFERS_NOT_RECORDED,
    SOME_OFFERS_NOT_RECORDED,
    SOME_OFFERS_REDACTED,
    USE_REDACTED,
    LedgerEntry,
    Piece,
)

#: It stands where a host's name does, for a run of a skill. Such a run records every offer.
SKILL_HOST = "skill"
_SKILL_FILE = re.compile(r"([^/\s\"']+)/SKILL\.md")
#: These are a use only of something that was offered: not every such file or command is a skill.
_WEAK_SIGNALS = ("skill-read", "slash-command")

_Key = tuple[PieceKind, str]


class Tally:
    """The ledger's one collector, whichever source the events come from."""

    def __init__(self) -> None:
        self._pieces: dict[_Key, Piece] = {}
        #: For each group, the tokens of its pieces that are in force.
        self._groups: dict[str, dict[_Key, int]] = {}
        #: The groups that outlast a compaction.
        self._lasting: set[str] = set()
        self._basis: dict[PieceKind, set[str]] = {kind: set() for kind in KINDS}
        #: One for each model call.
        self._replies: set[str] = set()
        self._booked_calls = 0

    def take(self, event: Event) -> None:
        """Count one event. A call must still have its text."""
        if type(event) is Usage:
            if not event.agent:
                self._replies.add(event.reply)
        elif type(event) is Used:
            self._use(event.kind, event.piece, event.signal)
        elif type(event) is ToolCall:
            self._take_call(event)
        elif type(event) is Offered:
            self._take_offer(event)
        elif type(event) is Compaction:
            self._book_calls()
            self._groups = {name: group for name, group in self._groups.items() if name in self._lasting}

    def note(self, kind: PieceKind, reason: str) -> None:
        """Note a reason why the counts of a kind are not exact."""
        self._basis[kind].add(reason)

    def entry(self, *, run: str, host: str, outcome: str, ended: str) -> LedgerEntry | None:
        """Return the run's entry; None for a run with no model call, which shows nothing."""
        if not self._replies:
            return None
        self._book_calls()
        for kind in KINDS:
            own = [piece for piece in self._pieces.values() if piece.kind == kind]
            if host != SKILL_HOST and not any(piece.offered for piece in own):
                self.note(kind, OFFERS_NOT_RECORDED)
            elif any(piece.uses and not piece.offered for piece in own):
                self.note(kind, SOME_OFFERS_NOT_RECORDED)
        return LedgerEntry(
            run=run,
            host=host,
            calls=len(self._replies),
            pieces=[piece for piece in self._pieces.values() if piece.offered or piece.uses],
            basis={kind: sorted(reasons) for kind, reasons in self._basis.items() if reasons},
            outcomes=[outcome],
            ended=ended,
        )

    def _take_call(self, call: ToolCall) -> None:
        """To read a skill's file is to use the skill."""
        if call.action not in ("read", "shell"):
            return
        text = " ".join((call.command, *call.paths))
        if "SKILL.md" in text:
            for name in set(_SKILL_FILE.findall(text)):
                self._use("skill", name, "skill-read")

    def _use(self, kind: PieceKind, name: str, signal: str) -> None:
        if _is_redacted(name):
            self.note(kind, USE_REDACTED)
            return
        known = self._known_name(kind, name)
        if known is None and signal in _WEAK_SIGNALS:
            return
        uses = self._piece(kind, known or name).uses
        uses[signal] = uses.get(signal, 0) + 1

    def _known_name(self, kind: PieceKind, name: str) -> str | None:
        """A call may leave out the namespace or the plugin that its offer has."""
        if (kind, name) in self._pieces:
            return name
        endings = (f"__{name}", f":{name}")
        for other_kind, other in self._pieces:
            if other_kind == kind and other.endswith(endings):
                return other
        return None

    def _take_offer(self, event: Offered) -> None:
        self._book_calls()
        if event.from_start and event.group not in self._groups:
            self._book({(offer.kind, offer.id): offer.tokens for offer in event.pieces}, len(self._replies))
        earlier = {} if event.whole else self._groups.get(event.group, {})
        group = {(kind, name): tokens for (kind, name), tokens in earlier.items() if name not in event.withdrawn}
        for offer in event.pieces:
            if _is_redacted(offer.id):
                self.note(offer.kind, SOME_OFFERS_REDACTED)
                continue
            self._piece(offer.kind, offer.id)  # so that a use can find it, even before any call is booked
            already = group.get((offer.kind, offer.id), 0) if event.piles_up else 0
            group[offer.kind, offer.id] = already + offer.tokens
        self._groups[event.group] = group
        if event.lasting:
            self._lasting.add(event.group)

    def _book_calls(self) -> None:
        """Book the calls since the last booking to the pieces that are in force."""
        calls = len(self._replies) - self._booked_calls
        if not calls:
            return
        in_force: Counter[_Key] = Counter()
        for group in self._groups.values():
            in_force.update(group)
        self._book(in_force, calls)
        self._booked_calls += calls

    def _book(self, in_force: dict[_Key, int], calls: int) -> None:
        for (kind, name), tokens in in_force.items():
            piece = self._piece(kind, name)
            piece.offered = min(piece.offered + calls, len(self._replies))
            piece.tokens += calls * tokens

    def _piece(self, kind: PieceKind, name: str) -> Piece:
        if (kind, name) not in self._pieces:
            self._pieces[kind, name] = Piece(kind, name)
        return self._pieces[kind, name]


def _is_redacted(name: str) -> bool:
    return "redacted" in name.lower()
