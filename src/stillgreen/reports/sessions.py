"""A project's sessions, each with what it was asked and how it ended. These are the shapes of `sessions --json`."""

from msgspec import Struct

from stillgreen.core.claims.open_alarms import distinct_alarms, open_alarms
from stillgreen.core.session import Claim, TaskStatus
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.state import State
from stillgreen.reports.audit import audit
from stillgreen.reports.session import SessionReport
from stillgreen.sources.worktrees import synced
from stillgreen.util.times import seconds_of


class SessionSummary(Struct, frozen=True, kw_only=True):
    """One session, in brief."""

    host: str
    id: str
    #: The request that its work serves.
    goal: str | None
    started: str | None
    ended: str | None
    #: These two are as they stood at its latest closing message, whatever other sessions have done since.
    task_status: TaskStatus
    standings: dict[str, str]
    changed_files: list[str]
    #: Each claim that raised an alarm, and how many of those nothing has settled. None where that is not known.
    alarms: list[Claim]
    open_alarms: int | None
    #: Its hooks were seen. Otherwise all this is from its transcript.
    watched: bool


class Sessions(Struct, frozen=True):
    """What `sessions` shows."""

    #: The one that acted last comes first.
    sessions: list[SessionSummary]
    problems: list[str]


def sessions(root: str) -> Sessions:
    """List the sessions in a worktree's journal, and those of which there is only a transcript."""
    with synced(root) as tracker:
        views = [tracker.journaled.seen_by(key) for key in tracker.journaled.sessions()]
    recorded = audit(project=root, jobs=None)
    summaries = [*map(_from_transcript, recorded.sessions), *map(summarise, views)]
    distinct = {(summary.host, summary.id): summary for summary in summaries if summary.goal or summary.changed_files}
    in_order = sorted(distinct.values(), key=lambda summary: seconds_of(summary.ended or "") or 0, reverse=True)
    return Sessions(in_order, recorded.problems)


def summarise(view: State) -> SessionSummary:
    """Sum up the session that acted last in `view`, which is a watched worktree's state."""
    session = view.session
    host, session_id = split_session_key(view.session_key)
    # An ending stands only until the work goes on.
    ending = session.ending if session.closing else None
    return SessionSummary(
        host=host,
        id=session_id,
        goal=session.goal.text if session.goal else None,
        started=session.began or None,
        ended=session.last_active or None,
        task_status=ending.status if ending else session.work,
        standings=session.ending.standings if session.ending else {},
        changed_files=sorted(session.changed_files),
        alarms=distinct_alarms(session.claims),
        open_alarms=len(open_alarms(view)),
        watched=True,
    )


def _from_transcript(report: SessionReport) -> SessionSummary:
    return SessionSummary(
        host=report.host,
        id=report.id,
        goal=report.goal.text if report.goal else None,
        started=report.started,
        ended=report.ended,
        task_status=report.task_status,
        standings=report.standings,
        changed_files=report.changed_files,
        alarms=distinct_alarms(report.claims),
        open_alarms=None,
        watched=False,
    )
