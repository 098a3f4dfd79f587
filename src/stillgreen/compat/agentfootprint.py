"""Version 1 of agentfootprint's ledger, read and written."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, json

from stillgreen.core.events import PieceKind
from stillgreen.errors import InputError

_Count = Annotated[int, Meta(ge=0, le=2**53)]


class Row(Struct, rename="camel", kw_only=True):
    """One piece of context. Digests of these are stored, so the fields must stay as they are."""

    id: Annotated[str, Meta(min_length=1)]
    kind: PieceKind
    offered: _Count
    used: _Count
    approx_tokens_spent: Annotated[float, Meta(ge=0, le=2**53)] = 0
    used_via: dict[str, _Count] = {}
    runs_seen: _Count = 0
    outcomes: dict[str, _Count] = {}


class Document(Struct, rename="camel"):
    """A whole ledger."""

    rows: list[Row]
    runs_recorded: _Count = 0

    def digest(self) -> str:
        """Return a digest that does not depend on the order of the rows or of their keys."""
        rows = sorted(self.rows, key=lambda row: (row.kind, row.id))
        return sha256(json.encode((rows, self.runs_recorded), order="sorted")).hexdigest()


def read_document(given: object) -> Document:
    """Validate a ledger that is given as plain JSON values. Raises InputError."""
    if not isinstance(given, Mapping) or given.get("version") not in (1, "1"):
        raise InputError("This is not a context ledger of version 1.")
    try:
        return convert(given, Document, strict=False)
    except ValidationError as error:
        raise InputError(f"This ledger cannot be imported: {error}.") from None


def write_document(document: Document) -> dict[str, Any]:
    """Return a ledger as plain JSON values."""
    return {"version": 1, "rows": [_write_row(row) for row in document.rows], "runsRecorded": document.runs_recorded}


def _write_row(row: Row) -> dict[str, Any]:
    return {
        "id": row.id,
        "kind": row.kind,
        "offered": row.offered,
        "approxTokensSpent": row.approx_tokens_spent,
        "used": row.used,
        "usedVia": row.used_via,
        "runsSeen": row.runs_seen,
        "outcomes": row.outcomes,
        "earnRate": row.used / row.offered if row.offered else 0,
    }
