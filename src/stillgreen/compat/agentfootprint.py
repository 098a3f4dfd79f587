"""Version 1 of agentfootprint's ledger, read and written."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, json

from stillgreen.core.events import PieceKind
from stillgreen.errors import InputError
from stillgreen.ledger.file import Imported
from stillgreen.ledger.report import LedgerReport
from stillgreen.ledger.scores import LedgerRow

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
        given.used if given.offered else 0,
        given.runs_seen,
    )
    row.runs_used, row.basis = min(given.used, given.runs_seen), ["imported"]
    return row


def _digest(document: _Theirs) -> str:
    rows = sorted(document.rows, key=lambda row: (row.kind, row.id))
    return sha256(json.encode((rows, document.runs_recorded), order="sorted")).hexdigest()


def read_document(document: object) -> tuple[str, Imported]:
    """With a digest that does not depend on the order of its rows or keys."""
    if not isinstance(document, Mapping) or document.get("version") not in (1, "1"):
        raise InputError("This is not a context ledger of version 1.")
    try:
        theirs = convert(document, _Theirs, strict=False)
    except ValidationError as error:
        raise InputError(f"This ledger cannot be imported: {error}.") from None
    return _digest(theirs), Imported(list(map(_from_theirs, theirs.rows)), theirs.runs_recorded)
