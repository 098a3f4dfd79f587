"""Finds what is new in a live session that our plugin does not say: usage, and the ends of two kinds of command.

Rows are updated in place, so there is no offset to keep. A message is taken once it is complete, and the position is
the time of the latest such. A subagent's message may be stored a little after a later one of its parent's, so the
position also names those of the last moments, and they are looked at again.
"""

from msgspec import Struct, json

from stillgreen.core.events import CallResult, Event, ToolCall
from stillgreen.hosts.opencode.database import Database
from stillgreen.hosts.opencode.reader import SessionReader, usage_of
from stillgreen.hosts.opencode.rows import TYPED_ROLE, Message
from stillgreen.hosts.reading import BEGINNING, Findings, Position, ReadOptions, Recording, Transcript
from stillgreen.util.times import iso_time

_OVERLAP_MS = 2000


class _Mark(Struct):
    #: When each of the latest messages that have been taken ended, by its id.
    ended: dict[str, float] = {}

    @property
    def horizon(self) -> float:
        """Return the time up to which everything has been taken."""
        return max(self.ended.values(), default=0) - _OVERLAP_MS


def follow(database: Database, transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
    """Return the events of a session and its subagents after `position`, and the position after those."""
    mark = json.decode(position or "{}", type=_Mark)
    horizon = mark.horizon
    events: list[Event] = []
    for member in database.family(transcript.id):
        session = database.written_since(member, horizon)
        new = [message for message in session.messages if _is_new(message, mark, horizon)]
        mark.ended |= {message.info.id: _end_of(message) for message in new}
        own = [message for message in new if not session.is_copy(message)]
        found: list[Event] = [usage for message in own for usage in usage_of(message.info)]
        for usage in found:
            usage.agent = "" if member == transcript.id else member
        events += found + _command_ends(database, member, own)
    horizon = mark.horizon
    mark.ended = {message: time for message, time in mark.ended.items() if time > horizon}
    return events, json.encode(mark).decode() if mark.ended else BEGINNING


def _is_new(message: Message, mark: _Mark, horizon: float) -> bool:
    return _end_of(message) > max(horizon, 0) and message.info.id not in mark.ended


def _end_of(message: Message) -> float:
    """Return when a message became complete, or 0 if it has not."""
    info = message.info
    return info.time.created if info.role == "user" else info.time.completed or 0


def _command_ends(database: Database, session: str, new: list[Message]) -> list[Event]:
    """Return the calls and results of the typed and the background commands that `new` messages end."""
    ends = [each for each in new if each.info.role == TYPED_ROLE or (each.outcome and each.outcome.shell)]
    if not ends:
        return []
    # This is rare, and only the whole session says which call a background command came from.
    times = {iso_time(_end_of(message)) for message in ends}
    transcript = next(each for each in database.transcripts() if each.id == session)
    reader = SessionReader(Recording(transcript), transcript, ReadOptions(), Findings())
    calls: dict[str, ToolCall] = {}
    events: list[Event] = []
    for event in reader.read(database.session(session, Findings())):
        if isinstance(event, ToolCall) and event.action == "shell":
            calls[event.call_id] = event
        elif isinstance(event, CallResult) and event.call_id in calls and event.timestamp in times:
            events += (calls[event.call_id], event)
    return events
