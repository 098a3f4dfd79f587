"""One session, told for a person."""

from itertools import groupby
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from stillgreen.cli.render.style import (
    DATE_AND_TIME,
    counted_title,
    describe_tokens,
    lines,
    local_time,
    plain,
    section,
    word,
)
from stillgreen.cli.render.wording import check_notes
from stillgreen.core.session import Claim
from stillgreen.reports.counts import describe_counts
from stillgreen.reports.failures import FailureReport, tally
from stillgreen.reports.session import BlockerReport, CheckReport, CheckRunReport, SessionReport, StateReport
from stillgreen.util.format import listing, plural

_Row = TypeVar("_Row")

SHOWN_ROWS = 12
_RESOLUTIONS = {
    "passed": "cleared by a pass",
    "test_file_deleted": "retired: its test file was deleted",
    "formatted": "cleared by the formatter",
    "dismissed": "dismissed",
    "succeeded": "cleared when the same call succeeded",
    "advised": "cleared on the advisor's word",
}
_PLACES = {"message": "", "commit": " in a commit message", "pull_request": " in a pull request"}


def tell_session(out: Console, session: SessionReport, *, everything: bool) -> None:
    """Print a session's heading, its state and its runs. Unless `everything`, each list is cut short."""
    out.print(plain(f"{session.host} session {session.id}", "bold"))
    out.print(plain(_byline(session), "dim"))
    tell_state(out, session, everything=everything)
    runs = _latest(session.check_runs, everything)
    section(out, counted_title("Runs", len(runs), len(session.check_runs)), [_run(run) for run in runs])
    longest = max(len(session.check_runs), len(session.checks), len(session.claims), len(session.changed_files))
    has_more = longest > SHOWN_ROWS or any(check.superseded for check in session.checks)
    if has_more and not everything:
        out.print(Text("\nAdd --all to see every row.", "dim"))


def tell_state(out: Console, state: StateReport, *, everything: bool) -> None:
    """Print the task, claims, blockers, checks and changed files. Unless `everything`, each list is cut short."""
    section(out, "Task", _task(state))

    recent_claims = _latest(state.claims, everything)
    claims = [claim for claim in state.claims if claim.flagged or claim in recent_claims]
    section(out, counted_title("Claims", len(claims), len(state.claims)), _claims(claims))

    section(out, "Blockers", [_blocker(blocker) for blocker in state.blockers])
    section(out, f"Failures: {tally(state.failures)}", _failures(state.failures, everything))
    section(out, "Notes", _notes(state, everything))

    telling = [check for check in state.checks if everything or not check.superseded]
    checks = [_check(check) for check in _latest(telling, everything)]
    section(out, counted_title("Checks", len(checks), len(state.checks)), checks or [[Text("none was run", "dim")]])

    closed = [blocker for blocker in state.closed_blockers if everything or blocker.resolution == "test_file_deleted"]
    section(out, "Closed blockers", [_closed(blocker) for blocker in closed])

    paths = state.changed_files if everything else state.changed_files[:SHOWN_ROWS]
    files = [[Text(state.file_events[path], "dim"), plain(path)] for path in paths]
    section(out, counted_title("Changed files", len(files), len(state.changed_files)), files or [[Text("none", "dim")]])


def _latest(rows: list[_Row], everything: bool) -> list[_Row]:
    return rows if everything else rows[-SHOWN_ROWS:]


def _byline(session: SessionReport) -> str:
    span = f"{local_time(session.started, DATE_AND_TIME)} to {local_time(session.ended, DATE_AND_TIME)}"
    facts = [session.project, span]
    if session.subagents:
        facts.append(plural(len(session.subagents), "subagent"))
    if session.skipped_lines:
        facts.append(f"{plural(session.skipped_lines, 'unreadable line')} skipped")
    return " · ".join(facts)


def _task(state: StateReport) -> list[list[Text]]:
    goal = Text("n/a")
    if state.goal:
        goal = Text.assemble(plain(state.goal.text, most=240), (f"  {state.goal.event}", "dim"))
    status = Text.assemble(word(state.task_status), f" (phase: {state.phase})")
    return [
        [Text("Goal", "dim"), goal],
        [Text("Status", "dim"), status],
        [Text("Tokens", "dim"), Text(describe_tokens(state.tokens))],
    ]


def _claims(claims: list[Claim]) -> list[list[Text]]:
    """Make a row of each sentence, so that one that claims several things is quoted once."""
    rows = []
    for (event, text), together in groupby(claims, key=lambda claim: (claim.event, claim.text)):
        rows.append([Text(event, "dim"), lines(plain(f"“{text}”", most=200), *map(_finding, together))])
    return rows


def _notes(state: StateReport, everything: bool) -> list[list[Text]]:
    """Make a row of each note that belongs to no claim."""
    rows = [[Text(note.event, "dim"), plain(note.text)] for note in state.notes]
    for tried in state.experiments:
        text = f"`{tried.command}` failed, and was left as an experiment"
        rows.append([Text(tried.event, "dim"), plain(text)])
    for change in state.test_changes:
        style = "yellow" if change.vanished else ""
        rows.append([Text(change.event, "dim"), plain(change.text, style)])
    return _latest(rows, everything)


def _failures(failures: list[FailureReport], everything: bool) -> list[list[Text]]:
    """Make a row of each failure of which the history can say more than its blocker does."""
    rows = []
    for failure in failures:
        if failure.origin == "unknown" and not failure.known:
            continue
        origin = "dismissed" if failure.dismissed else failure.origin
        changed = plain(f"since it passed: {listing(failure.changed, 5)}", "dim") if failure.changed else None
        detail = lines(plain(failure.test), plain(failure.message, "dim"), changed)
        rows.append([Text(failure.event, "dim"), Text(origin, "red" if origin == "new" else "yellow"), detail])
    return _latest(rows, everything)


def _finding(claim: Claim) -> Text:
    why = f"{claim.why} ({claim.evidence})" if claim.evidence else claim.why
    finding = Text.assemble(
        ("alarm: ", "red") if claim.alarm else "",
        word(claim.status) if claim.alarm != "test_removed" else Text("incomplete", "yellow"),
        f" {claim.kind} claim{_PLACES[claim.place]}: ",
        plain(why, "yellow" if claim.flags else "dim"),
    )
    return lines(finding, *(plain(f"note: {note}", "dim") for note in claim.notes))


def _command(command: str, directory: str) -> Text:
    return plain(command if directory == "." else f"{command} (in {directory})", most=200)


def _blocker(blocker: BlockerReport) -> list[Text]:
    since = f"failed {blocker.repeats} times since {blocker.opened}" if blocker.repeats > 1 else "failed once"
    failing = plain(f"failing: {listing(list(blocker.failing), 5)}") if blocker.failing else None
    output = [Text.assemble(("│ ", "dim"), plain(line, "dim")) for line in blocker.output]
    detail = lines(
        _command(blocker.command, blocker.directory),
        Text(f"{since}; cause: {blocker.category}", "dim"),
        failing,
        *output,
    )
    return [Text(blocker.event, "dim"), word("failed"), Text(blocker.kind), detail]


def _closed(blocker: BlockerReport) -> list[Text]:
    how = Text(f"{_RESOLUTIONS[blocker.resolution or 'passed']} ({blocker.closed})", "dim")
    return [Text(blocker.event, "dim"), Text(blocker.kind), lines(_command(blocker.command, blocker.directory), how)]


def _check(check: CheckReport) -> list[Text]:
    notes = "; ".join(filter(None, [describe_counts(check.counts), *check_notes(check)]))
    fewer = None
    if check.tests_before:
        fewer = Text(f"fewer tests than the {check.tests_before:,} of the failing run before it", "yellow")
    detail = lines(_command(check.command, check.directory), plain(notes, "dim"), fewer)
    return [Text(check.event, "dim"), word(check.verdict), word(check.freshness), Text(check.kind), detail]


def _run(run: CheckRunReport) -> list[Text]:
    detail = Text.assemble(plain(run.command, most=200), "  ", plain(run.why, "dim"))
    return [Text(run.event, "dim"), Text(local_time(run.timestamp, "%H:%M:%S"), "dim"), word(run.verdict), detail]
