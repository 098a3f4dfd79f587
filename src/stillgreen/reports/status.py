"""A worktree's live state, brought up to date."""

from msgspec.structs import asdict

from stillgreen.config import Config
from stillgreen.core.checks.proof import proof_of_kind
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.events import (
    TaskUpdate,
)
from stillgreen.core.progress import SinceAdvance, since_advance
from stillgreen.errors import InputError
from stillgreen.live.sync import Tracker, tracking
from stillgreen.reports.session import StateReport, report_state
from stillgreen.util.format import plural


class Status(StateReport, frozen=True, kw_only=True):
    #: The session whose goal, plan and changed files these are; None if there has been none.
    session: str | None
    #: For each kind, why it is not passed and current for the whole project; "" if it is.
    unmet: dict[Kind, str]
    since_advance: SinceAdvance | None
    #: Checks that ran again while they were current, and the seconds that they took.
    reruns: int
    rerun_seconds: float
    loop_count: int
    #: Our own tasks that are open.
    tasks: list[TaskUpdate]
    problems: list[str]


def status(root: str, session: str | None = None) -> Status:
    config = Config()
    with tracking(root, settings=config.settings(root)) as tracker:
        tracker.sync()
        return status_of(tracker, choose_session(tracker, session), config.warnings)


def status_of(tracker: Tracker, session: str, problems: list[str]) -> Status:
    state = tracker.journaled.seen_by(session)
    unmet = {kind: proof_of_kind(state, kind).obstacle for kind in KINDS}
    return Status(
        **asdict(report_state(state)),
        session=state.session_key or None,
        unmet=unmet,
        since_advance=since_advance(state.session),
        reruns=state.session.reruns,
        rerun_seconds=round(state.session.rerun_seconds, 1),
        loop_count=len(state.session.loops),
        tasks=list(state.worktree.tasks.values()),
        problems=problems,
    )


def one_line(report: Status) -> str:
    """For a status bar."""
    words = {"partial": "passed (partial)"}
    parts = [f"{kind} {words.get(word, word)}" for kind, word in report.standings.items()] or ["no checks yet"]
    if report.blockers:
        parts.append(plural(len(report.blockers), "blocker"))
    if report.changed_files:
        parts.append(f"{len(report.changed_files)} changed")
    return " · ".join(parts)


def choose_session(tracker: Tracker, session: str | None) -> str:
    if not session:
        return ""
    for known in tracker.journaled.sessions():
        if known.partition(":")[2].startswith(session) or known.endswith(session):
            return known
    raise InputError(
        f"No session here has an id that starts or ends with {session!r}. Leave out --session for the latest."
    )
