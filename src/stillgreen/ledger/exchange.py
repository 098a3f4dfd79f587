"""Turns our rows into agentfootprint's and back. Each side knows something that the other cannot say."""

from typing import Any

from stillgreen.compat import agentfootprint
from stillgreen.ledger.scores import Imported, LedgerRow
from stillgreen.ledger.summary import LedgerReport


def to_document(report: LedgerReport) -> dict[str, Any]:
    """Return a report in agentfootprint's form. That cannot say "unknown", so what was not metered is left out."""
    rows = [_their_row(row) for row in report.rows if row.used is not None]
    return agentfootprint.write_document(agentfootprint.Document(rows, report.runs_recorded))


def from_document(document: agentfootprint.Document) -> Imported:
    """Return a document's rows as ours."""
    return Imported([_our_row(row) for row in document.rows], document.runs_recorded)


def _their_row(row: LedgerRow) -> agentfootprint.Row:
    metered_tokens = (row.tokens or 0) * row.metered_offers // (row.offered or 1)
    return agentfootprint.Row(
        id=row.id,
        kind=row.kind,
        offered=row.metered_offers,
        used=row.used or 0,
        approx_tokens_spent=metered_tokens,
        used_via=row.used_via,
        runs_seen=min(row.metered_runs, row.runs_seen),
        outcomes=row.outcomes,
    )


def _our_row(given: agentfootprint.Row) -> LedgerRow:
    return LedgerRow(
        kind=given.kind,
        id=given.id,
        offered=given.offered,
        tokens=round(given.approx_tokens_spent),
        used=given.used,
        used_via=given.used_via,
        runs_seen=given.runs_seen,
        outcomes=given.outcomes,
        metered_offers=given.offered,
        metered_uses=given.used if given.offered else 0,
        metered_runs=given.runs_seen,
        # It does not say in how many runs a piece was used, so the most that its counts allow is taken.
        runs_used=min(given.used, given.runs_seen),
        basis=["imported"],
    )
