"""Has the advisor asked about a live session, in a worker process so that the agent need not wait.

A session's own hook starts the worker, with the session's settings. It ends when it has caught up, or with the host.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing

from msgspec import DecodeError, Struct, field, json
from msgspec.structs import replace

from stillgreen.advisor.breaker import Breaker
from stillgreen.advisor.client import AdvisorClient, request_for, settle
from stillgreen.advisor.request import Request
from stillgreen.config import Config
from stillgreen.core.events import AgentEnd, CallResult, Notice, ordinal
from stillgreen.hosts.setup import launcher
from stillgreen.live.sync import ADVISING, LOCK_SECONDS, Tracker, tracking
from stillgreen.store.faults import log_fault
from stillgreen.store.journal import Journal
from stillgreen.util.locations import worktree_folder
from stillgreen.util.processes import host_process, start_time
from stillgreen.util.redact import redact

#: What a worker may take beyond the deadline: to start, to load the SDK, and to scan.
_SLACK_SECONDS = 3.0
_LONGEST_WAIT_SECONDS = 7.0
_POLL_SECONDS = 0.03


class AdvisorCursor(Struct):
    """Exists for a session only while its advisor is on, so nothing from any other time is ever sent."""

    #: The last event that has been considered.
    cursor: int
    breaker: Breaker = field(default_factory=Breaker)
    busy_until: float = 0
    told: bool = False


def desk_of(journal: Journal, session: str) -> AdvisorCursor | None:
    try:
        return json.decode(journal.get(ADVISING + session) or b"null", type=AdvisorCursor | None)
    except DecodeError:
        return None


def schedule_advisor(tracker: Tracker, session: str, since: int, *, afresh: bool) -> bool:
    """Whether a worker must be started once this transaction is over."""
    journal = tracker.journaled.journal
    desk = desk_of(journal, session)
    if desk is None or afresh:
        journal.forget_records(ADVISING, tracker.settings.limits.retention_days)
        desk = AdvisorCursor(since)
    elif desk.breaker.shut_off or time.time() < desk.busy_until:
        return False
    if has_work := next(pending(tracker, session, desk.cursor), None) is not None:
        desk.busy_until = _lease(tracker)
    else:
        desk.cursor = ordinal(tracker.journaled.state.last_event)
    _keep(tracker, session, desk)
    return has_work


def shut_off_notice(tracker: Tracker, session: str) -> list[Notice]:
    desk = desk_of(tracker.journaled.journal, session)
    if desk is None or desk.told or not desk.breaker.shut_off:
        return []
    _keep(tracker, session, replace(desk, told=True))
    return [Notice("warn", f"stillgreen: the advisor is off for this session: {desk.breaker.shut_off}.")]


def pending(tracker: Tracker, session: str, after: int) -> Iterator[Request]:
    book = tracker.journaled
    state = book.seen_by(session)
    for event, _ in list(book.events(after + 1)):
        if event.session == session and isinstance(event, CallResult | AgentEnd):
            yield from filter(None, [request_for(state, event.id, book.lookup, tracker.settings)])


def start_worker(root: str, session: str) -> None:
    command = [*launcher("advisor.worker", "", site=True), root, session, str(host_process())]
    quiet = subprocess.DEVNULL
    worker = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    threading.Thread(target=worker.wait, daemon=True).start()  # Pi's child lives on, and must reap it


def wait_for_worker(root: str, session: str, deadline_ms: int) -> None:
    """At the end of a turn, where the gate needs the answer."""
    limit = time.monotonic() + min(deadline_ms / 1000 + _SLACK_SECONDS, _LONGEST_WAIT_SECONDS)
    while time.monotonic() < limit:
        with closing(Journal(worktree_folder(root), write=False, wait=LOCK_SECONDS)) as journal:
            desk = desk_of(journal, session)
        if desk is None or time.time() > desk.busy_until:
            return
        time.sleep(_POLL_SECONDS)


def main(home: str = "") -> None:
    root, session, host = sys.argv[1:]
    if home:
        os.environ.setdefault("STILLGREEN_HOME", home)
    threading.Thread(target=_end_with, args=(int(host),), daemon=True).start()
    try:
        _work(root, session)
    except Exception as error:
        log_fault(redact(f"advisor: {type(error).__name__}: {error}"))
    os._exit(0)


def _work(root: str, session: str) -> None:
    settings = Config().settings(root)
    counsel, advice = AdvisorClient(settings), None
    while True:
        with tracking(root, settings=settings, must_write=True) as tracker:
            book, desk = tracker.journaled, desk_of(tracker.journaled.journal, session)
            if desk is None:  # it was switched off meanwhile
                return
            if advice:
                tracker.sync()
                book.record(settle(advice, book.seen_by(session), book.lookup, settings))
                desk.breaker.note(advice, time.time(), settings.jev.cooldown_ms)
            request = None if desk.breaker.shut_off else next(pending(tracker, session, desk.cursor), None)
            cursor = ordinal(request.about if request else book.state.last_event)
            _keep(tracker, session, replace(desk, cursor=cursor, busy_until=_lease(tracker) if request else 0))
        if request is None:
            return
        advice = counsel.ask(request, desk.breaker)


def _keep(tracker: Tracker, session: str, desk: AdvisorCursor) -> None:
    tracker.journaled.journal.put(ADVISING + session, json.encode(desk))


def _lease(tracker: Tracker) -> float:
    return time.time() + tracker.settings.jev.deadline_ms / 1000 + _SLACK_SECONDS + LOCK_SECONDS


def _end_with(host: int) -> None:
    born = start_time(host)
    while born is not None and start_time(host) == born:
        time.sleep(0.1)
    os._exit(0)
