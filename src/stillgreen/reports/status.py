"""A worktree's live state, brought up to date."""

from msgspec.structs import asdict, replace

from stillgreen.config import Config
from stillgreen.core.checks.coverage import missing_checks
from stillgreen.core.checks.proof import proof_of_kind
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.claims.open_alarms import open_alarms
from stillgreen.core.events import TaskUpdate
from stillgreen.core.history.known import allowing_known
from stillgreen.core.progress import SinceAdvance, since_advance
from stillgreen.core.session import Claim
from stillgreen.core.state import State
from stillgreen.live.sync import Tracker
from stillgreen.reports.next_step import next_step, status_reason
from stillgreen.reports.session import StateReport, report_state
from stillgreen.sources import worktrees
from stillgreen.util.format import plural


class Status(StateReport, frozen=True, kw_only=True):
    """What `status` shows."""

    #: The session whose goal, plan and changed files these are; None if there has been none.
    session: str | None
    #: For each kind, why it is not passed and current for the whole project; "" if it is.
    unmet: dict[Kind, str]
    #: By kind, the folders of the changed packages whose own check of that kind has not been run.
    unchecked_packages: dict[Kind, list[str]]
    since_advance: SinceAdvance | None
    #: Checks that ran again while they were current, and the seconds that they took.
    reruns: int
    rerun_seconds: float
    loop_count: int
    #: Our own tasks that are open.
    tasks: list[TaskUpdate]
    problems: list[str]
    #: The most pressing thing to do, as a sentence.
    next_step: str
    #: Why `task_status` is what it is.
    status_reason: str
    #: The session's claims that raised an alarm which nothing has settled.
    alarms: list[Claim]


def status(root: str, session: str | None = None) -> Status:
    """Compare the worktree's files with the record, and report on it. `session` is the start or end of an id."""
    config = Config()
    just_synced = worktrees.current(root, session, settings=config.settings(root), graded=True)
    return report_status(just_synced.state, config.warnings, just_synced.settings.require)


def report_status(state: State, problems: list[str], required: tuple[Kind, ...] = ()) -> Status:
    """Report on a worktree's state, as the session that acted last sees it."""
    session = state.session
    return Status(
        **asdict(report_state(state)),
        session=state.session_key or None,
        unmet=_unmet(state),
        unchecked_packages=missing_checks(state),
        since_advance=since_advance(session),
        reruns=session.reruns,
        rerun_seconds=round(session.rerun_seconds, 1),
        loop_count=len(session.loops),
        tasks=list(state.worktree.tasks.values()),
        problems=problems + report_problems(state),
        next_step=next_step(state, required),
        status_reason=status_reason(state),
        alarms=open_alarms(state),
    )


def report_problems(state: State) -> list[str]:
    """List the files of the project's own that could not be used: manifests, and the reports of current runs."""
    problems = []
    if problem := state.worktree.packages.problem:
        problems.append(f"Every file counts for every check, since {problem}.")
    for check in state.worktree.checks.values():
        named = check.run.tests
        if named and named.problem and state.freshness(check) == "current":
            problems.append(named.problem)
    return list(dict.fromkeys(problems))


def _unmet(state: State, where: str = "") -> dict[Kind, str]:
    obstacles = {kind: proof_of_kind(state, kind).obstacle for kind in KINDS}
    return {kind: obstacle + where if obstacle else "" for kind, obstacle in obstacles.items()}


def qualified_status(root: str, session: str | None, *, commit: str | None, allow_known: bool) -> Status:
    """Give a status whose `unmet` is about the files of `commit`, or allows known failures. Raises InputError."""
    from stillgreen.sources.commits import compare
    from stillgreen.worktree.commits import commit_named

    config = Config()
    named = None if commit is None else commit_named(root, commit)
    with worktrees.synced(root, config.settings(root), graded=True) as tracker:
        state = tracker.journaled.seen_by(worktrees.choose_session(tracker.journaled, session))
        index = tracker.changes.scanned
    report = report_status(state, config.warnings, tracker.settings.require)
    where = ""
    if named:
        compared = compare(state, index, named, tracker.settings)
        state = compared.state
        if difference := compared.describe_difference():
            where = f" (commit {named.short_id} is not what is on disk: {difference})"
    return replace(report, unmet=_unmet(allowing_known(state) if allow_known else state, where))


def status_of(tracker: Tracker, session: str, problems: list[str]) -> Status:
    """Report on the state that one session sees, within a transaction that is open already."""
    return report_status(tracker.journaled.seen_by(session), problems, tracker.settings.require)


def one_line(report: Status) -> str:
    """Sum a status up for a status bar."""
    parts = []
    for kind, standing in report.standings.items():
        word = "passed (partial)" if standing == "partial" else standing
        parts.append(f"{kind} {word}")
    if not parts:
        parts.append("no checks yet")
    if report.blockers:
        parts.append(plural(len(report.blockers), "blocker"))
    if report.alarms:
        parts.append(plural(len(report.alarms), "alarm"))
    if report.changed_files:
        parts.append(f"{len(report.changed_files)} changed")
    return " · ".join(parts)
