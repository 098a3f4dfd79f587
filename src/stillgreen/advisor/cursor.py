"""How far the advisor has come in a live session, which its hooks and its worker share through the journal."""

import time
from collections.abc import Iterator

from msgspec import DecodeError, Struct, field, json

from stillgreen.advisor.breaker import Breaker
from stillgreen.advisor.client import request_for
from stillgreen.advisor.request import Request
from stillgreen.core.events import AgentEnd, CallResult
from stillgreen.live.sync import Tracker
from stillgreen.store import records
from stillgreen.store.journal import Journal


class AdvisorCursor(Struct):
    """A session's place. It exists only while the advisor is on, so nothing from any other time is ever sent."""

    #: The number of the last event that has been considered.
    last_considered: int = field(name="cursor")
    breaker: Breaker = field(default_factory=Breaker)
    #: Until this time, in seconds since the epoch, a worker is taken to be at work.
    busy_until: float = 0
    #: The user has been told that the advisor is shut off.
    told: bool = False

    @property
    def is_busy(self) -> bool:
        """Say whether a worker is taken to be at work."""
        return time.time() < self.busy_until


def read_cursor(journal: Journal, session: str) -> AdvisorCursor | None:
    """Return a session's cursor, or None if its advisor is off or the record is damaged."""
    stored = journal.get(records.ADVISOR_CURSOR + session)
    try:
        return json.decode(stored or b"null", type=AdvisorCursor | None)
    except DecodeError:
        return None


def write_cursor(journal: Journal, session: str, cursor: AdvisorCursor) -> None:
    """Store a session's cursor."""
    journal.put(records.ADVISOR_CURSOR + session, json.encode(cursor))


def pending_requests(tracker: Tracker, session: str, after: int) -> Iterator[Request]:
    """Yield a request for each of a session's events, after the one numbered `after`, that leaves a doubt."""
    journaled = tracker.journaled
    state = journaled.seen_by(session)
    for event, _ in list(journaled.events(after + 1)):
        if event.session != session or not isinstance(event, CallResult | AgentEnd):
            continue
        if request := request_for(state, event.id, journaled.lookup, tracker.settings):
            yield request
