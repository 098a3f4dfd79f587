"""The ledger's report, for people."""

from collections.abc import Iterator

from stillgreen.ledger import scores
from stillgreen.ledger.scores import LedgerRow
from stillgreen.ledger.summary import Idle, LedgerReport
from stillgreen.util.format import amount, plural

_SHOWN_ROWS = 12
_FEW_RUNS = 10
_NAME_WIDTH = 37
_FOOTNOTE_MARK = " *"
_REASONS = {
    scores.OFFERS_NOT_RECORDED: "what was offered is not recorded",
    scores.USE_NOT_OBSERVABLE: "use cannot be observed",
    scores.USE_REDACTED: "redaction hid what was used",
    scores.SOME_OFFERS_REDACTED: "redaction hid some of what was offered",
}


def ledger_lines(report: LedgerReport, *, everything: bool) -> list[str]:
    """Return the report's lines. Unless `everything` is wanted, each table is cut short."""
    if not report.rows:
        return ["No run with a model call was found. Name a transcript or a folder."]
    most = None if everything else _SHOWN_ROWS
    lines = [f"{plural(report.runs_recorded, 'run')}. Tokens are estimates, summed over all requests, cached or not."]
    if report.idle:
        lines += ["", "Offered and never used"]
    for idle in report.idle[:most]:
        lines += _idle_lines(idle)
    tables = _tables(report.rows, everything=everything)
    for title, rows in tables.items():
        if rows:
            heading = f"{title:50}{'Tokens':>8}{'Offered':>9}{'Used':>7}{'Per offer':>11}{'Of runs':>9}"
            lines += ["", heading, *map(_row_line, rows[:most])]

    lines.append("")
    if any(line.endswith(_FOOTNOTE_MARK) for line in lines):
        lines.append("* Also used in runs that record no offers. Those uses are not in the rate per offer.")
    if report.idle and report.runs_recorded < _FEW_RUNS:
        lines.append("These are few runs. Gather more before you remove anything.")
    lines += _basis_lines(report)
    longest = max(len(report.idle), *map(len, tables.values()))
    if not everything and longest > _SHOWN_ROWS:
        lines.append("Add --all to see every row.")
    return lines


def _idle_lines(idle: Idle) -> Iterator[str]:
    yield f"  {amount(idle.tokens):>7} tokens in {plural(idle.runs, 'run'):8} {idle.kind} {idle.id}"
    for host, setting in idle.removal.items():
        opening, *rest = setting.split("\n")
        yield f"  {'':26} to remove, in {host}, {opening}"
        yield from (f"  {'':28} {line}" for line in rest)


def _tables(rows: list[LedgerRow], *, everything: bool) -> dict[str, list[LedgerRow]]:
    unmetered = [row for row in rows if row.unmetered]
    unmetered.sort(key=lambda row: (-(row.tokens or 0), -(row.used or 0)))
    tables = {"Offered and used": [row for row in rows if row.used and not row.unmetered], "Not metered": unmetered}
    if everything:
        tables["All that went unused"] = [row for row in rows if row.used == 0]
    return tables


def _row_line(row: LedgerRow) -> str:
    name = row.id if len(row.id) <= _NAME_WIDTH else "…" + row.id[1 - _NAME_WIDTH :]
    counts = f"{amount(row.tokens):>8}{_figure(row.offered, ','):>9}{_figure(row.used, ','):>7}"
    rates = f"{_figure(row.earn_rate, '.1%'):>11}{_figure(row.earn_rate_per_run, '.0%'):>9}"
    has_unmetered_uses = not row.unmetered and (row.used or 0) > row.metered_uses
    mark = _FOOTNOTE_MARK if has_unmetered_uses else ""
    return f"  {row.kind:10}{name:38}{counts}{rates}{mark}"


def _figure(value: float | None, form: str) -> str:
    return "n/a" if value is None else format(value, form)


def _basis_lines(report: LedgerReport) -> Iterator[str]:
    for kind, reasons in report.basis.items():
        told = [f"in {plural(runs, 'run')} {_REASONS[name]}" for name, runs in reasons.items() if name in _REASONS]
        if told:
            yield f"Of {kind}s, {', and '.join(told)}."
