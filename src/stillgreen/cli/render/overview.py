"""Many sessions in one table, with those that need attention on top."""

from collections import Counter
from typing import NamedTuple, get_args

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stillgreen.cli.render.style import (
    DATE_AND_TIME,
    counted_title,
    describe_tokens,
    lines,
    local_time,
    plain,
    section,
    show,
    word,
)
from stillgreen.cli.render.wording import short_kind
from stillgreen.core.events import Tokens
from stillgreen.core.session import Claim, ClaimStatus
from stillgreen.reports.attention import concerns_of
from stillgreen.reports.audit import Audit
from stillgreen.reports.session import SessionReport
from stillgreen.util.format import plural, short_id

SHOWN_SESSIONS = 20
SHOWN_CLAIMS = 10
_ROOMY_WIDTH = 110
_CLAIM_STATUSES: tuple[ClaimStatus, ...] = get_args(ClaimStatus)


class _Mark(NamedTuple):
    """How a standing is shown."""

    meaning: str
    style: str
    symbol: str
    ascii_symbol: str

    def symbol_on(self, out: Console) -> str:
        return self.symbol if out.encoding.startswith("utf") else self.ascii_symbol


_MARKS = {
    "passed": _Mark("passed and current", "green", symbol="✓", ascii_symbol="+"),
    "partial": _Mark("partial", "cyan", symbol="½", ascii_symbol="%"),
    "stale": _Mark("passed, now stale", "yellow", symbol="~", ascii_symbol="~"),
    "failed": _Mark("failed", "red", symbol="✗", ascii_symbol="x"),
    "unknown": _Mark("unknown", "dim", symbol="?", ascii_symbol="?"),
}


def show_overview(out: Console, result: Audit, *, everything: bool) -> None:
    """Print the sessions, their flagged claims and the totals. Unless `everything`, each list is cut short."""
    ranked = sorted(result.sessions, key=_urgency, reverse=True)
    _show_sessions(out, ranked, everything=everything)
    claims = _distinct_claims(ranked)
    flagged = [_claim_row(session, claim) for session, claim in claims if claim.flagged]
    rows = flagged if everything else flagged[:SHOWN_CLAIMS]
    section(out, counted_title("Flagged claims", len(rows), len(flagged)), rows)
    totals = _totals(ranked, [claim for _, claim in claims], result.totals.tokens)
    section(out, "Totals", [[Text(name, "dim"), Text(value)] for name, value in totals.items()])
    out.print()
    out.print(plain(f"For one session's story, add --session {short_id(ranked[0].id)}", "dim"))


def _show_sessions(out: Console, ranked: list[SessionReport], *, everything: bool) -> None:
    shown = ranked if everything else ranked[:SHOWN_SESSIONS]
    show(out, _table(out, shown))
    if rest := ranked[len(shown) :]:
        more = f"… and {len(rest):,} more, {_count_needing_attention(rest):,} needing attention. Add --all to see them."
        out.print(Text(more, "dim"))
    legend = "   ".join(f"{mark.symbol_on(out)} {mark.meaning}" for mark in _MARKS.values())
    out.print(Text(legend, "dim"))


def _distinct_claims(sessions: list[SessionReport]) -> list[tuple[SessionReport, Claim]]:
    """List each claim once, with a session that made it. A fork repeats its parent's claims."""
    distinct = {}
    for session in sessions:
        for claim in reversed(session.claims):
            identity = (claim.timestamp or session.path, claim.kind, claim.text, claim.why)
            distinct[identity] = (session, claim)
    return list(distinct.values())


def _claim_row(session: SessionReport, claim: Claim) -> list[Text]:
    detail = lines(plain(f"“{claim.text}”", most=160), plain(claim.why, "dim", most=240))
    return [plain(short_id(session.id)), word(claim.status), detail]


def _totals(sessions: list[SessionReport], claims: list[Claim], tokens: Tokens) -> dict[str, str]:
    statuses = Counter(claim.status for claim in claims)
    claim_counts = [f"{statuses[status]:,} {status}" for status in _CLAIM_STATUSES if statuses[status]]
    verdicts = Counter(run.verdict if run.ran else "not run" for session in sessions for run in session.check_runs)
    run_counts = [f"{count:,} {verdict}" for verdict, count in verdicts.most_common()]
    totals = {
        "Sessions": f"{len(sessions):,}, {_count_needing_attention(sessions):,} needing attention",
        "Claims": ", ".join(claim_counts) or "none",
        "Check runs": ", ".join(run_counts) or "none",
        "Tokens": describe_tokens(tokens),
    }
    if skipped := sum(session.skipped_lines for session in sessions):
        totals["Skipped"] = plural(skipped, "unreadable line")
    return totals


def _urgency(session: SessionReport) -> tuple[bool, bool, bool, str]:
    return (bool(session.flagged_claims), bool(session.blockers), bool(_attention(session)), session.ended or "")


def _count_needing_attention(sessions: list[SessionReport]) -> int:
    return sum(bool(_attention(session)) for session in sessions)


def _attention(session: SessionReport) -> list[Text]:
    """List the reasons to look at a session."""
    return [Text(concern.title, "red" if concern.is_grave else "yellow") for concern in concerns_of(session)]


def _table(out: Console, sessions: list[SessionReport]) -> Table:
    is_roomy = out.width >= _ROOMY_WIDTH
    names = ["Session", "Host", "Project"]
    if is_roomy:
        names.append("Last active")
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in names:
        table.add_column(name, no_wrap=True, max_width=24 if is_roomy else 14)
    table.add_column("Changed", justify="right", no_wrap=True)
    table.add_column("Checks", no_wrap=is_roomy)
    table.add_column("Attention")
    for session in sessions:
        cells = [plain(short_id(session.id)), Text(session.host), plain(session.project.rpartition("/")[2])]
        if is_roomy:
            cells.append(Text(local_time(session.ended, DATE_AND_TIME)))
        cells.append(Text(f"{len(session.changed_files):,}"))
        cells.append(_checks(out, session))
        cells.append(Text(", ").join(_attention(session)))
        table.add_row(*cells)
    return table


def _checks(out: Console, session: SessionReport) -> Text:
    marked = []
    for kind, standing in session.standings.items():
        mark = _MARKS["unknown" if standing == "running" else standing]
        marked.append(Text(mark.symbol_on(out) + short_kind(kind), mark.style))
    return Text(" ").join(marked) or Text("none", "dim")
