"""Many sessions in one table, with those that need attention on top."""

from collections import Counter
from typing import get_args

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stillgreen.cli.render.style import describe_tokens, lines, local_time, plain, section, show, word
from stillgreen.core.session import ClaimStatus
from stillgreen.reports.audit import Audit
from stillgreen.reports.session import SessionReport
from stillgreen.util.format import plural, short_id

SHOWN_SESSIONS = 20
SHOWN_CLAIMS = 10
_ROOMY_WIDTH = 110
_STYLES = {
    "passed and current": "green",
    "partial": "cyan",
    "passed, now stale": "yellow",
    "failed": "red",
    "unknown": "dim",
}
_NAMES = {"passed": "passed and current", "stale": "passed, now stale", "running": "unknown"}
_CLAIM_STATUSES: tuple[ClaimStatus, ...] = get_args(ClaimStatus)


def show_overview(out: Console, result: Audit, *, everything: bool) -> None:
    ranked = sorted(result.sessions, key=_urgency, reverse=True)
    shown = ranked if everything else ranked[:SHOWN_SESSIONS]
    marks = dict(zip(_STYLES, "✓½~✗?" if out.encoding.startswith("utf") else "+%~x?", strict=True))
    show(out, _table(shown, marks, roomy=out.width >= _ROOMY_WIDTH))
    if len(shown) < len(ranked):
        calmer = sum(bool(_attention(session)) for session in ranked[len(shown) :])
        out.print(
            Text(
                f"… and {len(ranked) - len(shown):,} more, {calmer:,} needing attention. Add --all to see them.",
                "dim",
            )
        )
    out.print(Text("   ".join(f"{mark} {standing}" for standing, mark in marks.items()), "dim"))

    # A fork repeats its parent's claims.
    claims = {
        (c.timestamp or s.path, c.kind, c.text, c.why): (s, c) for s in ranked for c in reversed(s.claims)
    }.values()
    flagged = [
        [plain(short_id(s.id)), word(c.status), lines(plain(f"“{c.text}”", most=160), plain(c.why, "dim", 240))]
        for s, c in claims
        if c.flagged
    ]
    rows = flagged if everything else flagged[:SHOWN_CLAIMS]
    section(out, "Flagged claims" + (f" ({len(rows)} of {len(flagged):,})" if len(rows) < len(flagged) else ""), rows)

    statuses = Counter(claim.status for _, claim in claims)
    verdicts = Counter(run.verdict for session in ranked for run in session.check_runs)
    totals = {
        "Sessions": f"{len(ranked):,}, {sum(bool(_attention(session)) for session in ranked):,} needing attention",
        "Claims": ", ".join(f"{statuses[status]:,} {status}" for status in _CLAIM_STATUSES if statuses[status])
        or "none",
        "Check runs": ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common()) or "none",
        "Tokens": describe_tokens(result.totals.tokens),
    }
    if skipped := sum(session.skipped_lines for session in ranked):
        totals["Skipped"] = plural(skipped, "unreadable line")
    section(out, "Totals", [[Text(name, "dim"), Text(value)] for name, value in totals.items()])
    out.print()
    out.print(plain(f"For one session's story, add --session {short_id(ranked[0].id)}", "dim"))


def _urgency(session: SessionReport) -> tuple[bool, bool, bool, str]:
    return (bool(session.flagged_claims), bool(session.blockers), bool(_attention(session)), session.ended or "")


def _attention(session: SessionReport) -> list[Text]:
    statuses = Counter("flagged" if claim.flags else claim.status for claim in session.flagged_claims)
    notes = [
        Text(plural(count, f"{status} claim"), "red" if status == "contradicted" else "yellow")
        for status, count in statuses.items()
    ]
    if session.blockers:
        notes.append(Text(plural(len(session.blockers), "blocker"), "red"))
    if not notes and any(check.tests_before for check in session.checks):
        notes.append(Text("fewer tests", "yellow"))
    return notes


def _table(sessions: list[SessionReport], marks: dict[str, str], *, roomy: bool) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in ("Session", "Host", "Project", "Last active")[: 4 if roomy else 3]:
        table.add_column(name, no_wrap=True, max_width=24 if roomy else 14)
    table.add_column("Changed", justify="right", no_wrap=True)
    table.add_column("Checks", no_wrap=roomy)
    table.add_column("Attention")
    for session in sessions:
        cells = [plain(short_id(session.id)), Text(session.host), plain(session.project.rpartition("/")[2])]
        cells += [Text(local_time(session.ended, "%Y-%m-%d %H:%M"))] if roomy else []
        table.add_row(
            *cells,
            Text(f"{len(session.changed_files):,}"),
            _checks(session, marks),
            Text(", ").join(_attention(session)),
        )
    return table


def _checks(session: SessionReport, marks: dict[str, str]) -> Text:
    named = {kind.replace("typecheck", "types"): _NAMES.get(word, word) for kind, word in session.standings.items()}
    return Text(" ").join(Text(marks[name] + kind, _STYLES[name]) for kind, name in named.items()) or Text(
        "none", "dim"
    )
