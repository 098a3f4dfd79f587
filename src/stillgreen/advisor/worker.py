"""Has the advisor asked about a live session, in a worker process so that the agent need not wait.

A session's own hook starts the worker, with the session's settings. These things hold:

- A session has one worker at a time. The hook that is to start one marks the cursor as busy in its own transaction,
  and the worker renews that mark with each request. The mark runs out, so a worker that died holds up nothing.
- The journal is never locked while the advisor is being asked.
- The cursor moves before a request is sent, so no event is asked about twice.
- The worker ends when it has caught up, or with the host.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing

from stillgreen.advisor.client import AdvisorClient, settle
from stillgreen.advisor.cursor import AdvisorCursor, pending_requests, read_cursor, write_cursor
from stillgreen.advisor.request import Request
from stillgreen.config import Config
from stillgreen.core.events import Advice, Notice, ordinal
from stillgreen.core.settings import Jev
from stillgreen.live.sync import LOCK_SECONDS, Tracker, tracking
from stillgreen.store import records
from stillgreen.store.faults import log_fault
from stillgreen.store.journal import Journal
from stillgreen.util.launcher import launch_command
from stillgreen.util.locations import adopt_home, worktree_folder
from stillgreen.util.processes import host_process, start_time
from stillgreen.util.redact import redact

#: What a worker may take beyond the deadline: to start, to load the SDK, and to scan.
_SLACK_SECONDS = 3.0
_LONGEST_WAIT_SECONDS = 7.0
_POLL_SECONDS = 0.03
_HOST_POLL_SECONDS = 0.1


def schedule_advisor(tracker: Tracker, session: str, since: int, *, afresh: bool) -> bool:
    """Say whether a worker must be started once this transaction is over, and if so mark the cursor as busy.

    A session that has no cursor, or is to start `afresh`, gets one at the event numbered `since`.
    """
    journal = tracker.journaled.journal
    cursor = read_cursor(journal, session)
    if cursor is None or afresh:
        journal.forget_records(records.ADVISOR_CURSOR, tracker.settings.limits.retention_days)
        cursor = AdvisorCursor(since)
    elif cursor.breaker.shut_off or cursor.is_busy:
        return False
    has_work = _next_request(tracker, session, cursor) is not None
    if has_work:
        cursor.busy_until = busy_deadline(tracker.settings.jev)
    else:
        cursor.last_considered = ordinal(tracker.journaled.state.last_event)
    write_cursor(journal, session, cursor)
    return has_work


def busy_deadline(settings: Jev) -> float:
    """Return the time by which a worker that starts on a request at this moment must have been heard from."""
    return time.time() + settings.deadline_ms / 1000 + _SLACK_SECONDS + LOCK_SECONDS


def shut_off_notice(tracker: Tracker, session: str) -> list[Notice]:
    """Return the notice that a session's advisor has been shut off, the first time that there is cause."""
    journal = tracker.journaled.journal
    cursor = read_cursor(journal, session)
    if cursor is None or cursor.told or not cursor.breaker.shut_off:
        return []
    cursor.told = True
    write_cursor(journal, session, cursor)
    return [Notice("warn", f"stillgreen: the advisor is off for this session: {cursor.breaker.shut_off}.")]


def start_worker(root: str, session: str) -> None:
    """Start a session's worker, without waiting for it."""
    command = [*launch_command("advisor.worker"), root, session, str(host_process())]
    quiet = subprocess.DEVNULL
    worker = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    threading.Thread(target=worker.wait, daemon=True).start()  # a caller that lives on must reap it


def wait_for_worker(root: str, session: str, deadline_ms: int) -> None:
    """Wait a bounded time for a session's worker to catch up. At the end of a turn, the gate needs the answer."""
    limit = time.monotonic() + min(deadline_ms / 1000 + _SLACK_SECONDS, _LONGEST_WAIT_SECONDS)
    while time.monotonic() < limit:
        with closing(Journal(worktree_folder(root), write=False, wait=LOCK_SECONDS)) as journal:
            cursor = read_cursor(journal, session)
        if cursor is None or not cursor.is_busy:
            return
        time.sleep(_POLL_SECONDS)


def main(home: str = "") -> None:
    """Be the worker. Its arguments are the worktree, the session's key and the host's process id."""
    root, session, host = sys.argv[1:]
    adopt_home(home)
    threading.Thread(target=_end_with, args=(int(host),), daemon=True).start()
    try:
        _work(root, session)
    except Exception as error:
        log_fault(redact(f"advisor: {type(error).__name__}: {error}"))
    os._exit(0)


def _work(root: str, session: str) -> None:
    """Take turns: in one transaction record the latest advice and choose a request; then, with no lock, ask."""
    settings = Config().settings(root)
    client = AdvisorClient(settings)
    advice = None
    while True:
        with tracking(root, settings=settings, must_write=True) as tracker:
            cursor = read_cursor(tracker.journaled.journal, session)
            if cursor is None:  # it was switched off meanwhile
                return
            if advice:
                _record(tracker, session, advice)
                cursor.breaker.note(advice, time.time(), settings.jev.cooldown_ms)
            request = _advance(tracker, session, cursor)
        if request is None:
            return
        advice = client.ask(request, cursor.breaker)


def _record(tracker: Tracker, session: str, advice: Advice) -> None:
    tracker.sync()  # since what has happened in the meantime may make an answer late
    journaled = tracker.journaled
    journaled.record(settle(advice, journaled.seen_by(session), journaled.lookup, tracker.settings))


def _advance(tracker: Tracker, session: str, cursor: AdvisorCursor) -> Request | None:
    """Move the cursor to the next request and return that, or else to the end of the journal."""
    request = None if cursor.breaker.shut_off else _next_request(tracker, session, cursor)
    if request:
        cursor.last_considered = ordinal(request.about)
        cursor.busy_until = busy_deadline(tracker.settings.jev)
    else:
        cursor.last_considered = ordinal(tracker.journaled.state.last_event)
        cursor.busy_until = 0
    write_cursor(tracker.journaled.journal, session, cursor)
    return request


def _next_request(tracker: Tracker, session: str, cursor: AdvisorCursor) -> Request | None:
    return next(pending_requests(tracker, session, cursor.last_considered), None)


def _end_with(host: int) -> None:
    """End this process once the host's has ended. Its start time tells it from a later one with the same id."""
    started = start_time(host)
    while started is not None and start_time(host) == started:
        time.sleep(_HOST_POLL_SECONDS)
    os._exit(0)
