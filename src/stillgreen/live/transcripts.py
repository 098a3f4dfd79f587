"""Follows the transcripts of live sessions, for what their hosts' hooks omit: usage, and some results.

Each transcript has a cursor, which is stored with the sync's state. So a cursor moves in the same transaction that
journals what was read, and nothing is taken twice or lost. What a cursor's position means is its host's affair.
"""

from msgspec import Struct, json

from stillgreen.core.events import CallResult, Event, ToolCall
from stillgreen.hosts.reading import BEGINNING, Position, Transcript
from stillgreen.hosts.recordings import sessions_of
from stillgreen.hosts.registry import HOSTS
from stillgreen.store.faults import log_fault
from stillgreen.util.recent import remember
from stillgreen.util.redact import redact
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import iso_time

_KEPT_CURSORS = 64
#: So many of the latest transcripts are read at every sync; others, when their session acts.
_FOLLOWED_CURSORS = 6
_MAX_ID_CHARS = 100


class Cursor(Struct, omit_defaults=True):
    """How far a transcript has been read. It is stored under the transcript's path, unless others share that."""

    host: str
    #: The session's key in the journal, and the host's own id for it.
    session: str
    session_id: str = ""
    #: The transcript's file, if the cursor is stored under another name.
    path: str = ""
    position: Position = BEGINNING
    #: Rows from before this time are copies, which a fork writes only after it has started.
    since: str = ""
    #: In format 1 these three were the position.
    offset: int = 0
    reply: str = ""
    tokens: tuple[int, ...] = ()

    def upgrade(self) -> None:
        """Gather the fields of format 1 into a position, which each host of that time can still read."""
        if self.offset:
            self.position = json.encode({"offset": self.offset, "reply": self.reply, "tokens": self.tokens}).decode()
            self.offset = 0
            self.reply = ""
            self.tokens = ()


class Omitted(Struct):
    """What the transcripts knew and the hooks did not say."""

    #: By session, with any compactions among it.
    usage: dict[str, list[Event]] = {}
    #: By session and call id. A result has its call with it, if the transcript gave one.
    results: dict[tuple[str, str], tuple[ToolCall | None, CallResult]] = {}

    def add(self, session: str, events: list[Event]) -> None:
        """Sort some events of one transcript. A later result of a call replaces an earlier one."""
        call = None
        for event in events:
            if isinstance(event, ToolCall):
                call = event
            elif isinstance(event, CallResult):
                own_call = call if call and call.call_id == event.call_id else None
                self.results[session, event.call_id] = (own_call, event)
            else:
                self.usage.setdefault(session, []).append(event)


class TranscriptFollower:
    """Moves `cursors` on, during one sync. They are kept in the order of their latest use."""

    def __init__(self, cursors: dict[str, Cursor]) -> None:
        self._cursors = cursors
        self._named: list[str] = []

    def follow(self, path: str, *, host: str, session: str, session_id: str, has_history: bool, time_ns: int) -> None:
        """Note that a hook named a transcript at `time_ns`, so that `catch_up` reads it.

        `has_history` says that the session was resumed or forked. If it is new to us, that history is left alone.
        """
        if not path or host not in HOSTS:
            return
        session_id = replace_surrogates(session_id[:_MAX_ID_CHARS])
        name = f"{path}#{session_id}" if sessions_of(host).MANY_IN_A_FILE else path
        cursor = self._cursors.get(name)
        if cursor is None:
            cursor = Cursor(host=host, session=session, session_id=session_id, path="" if name == path else path)
            if has_history:
                _skip_history(cursor, Transcript(path, host, session_id), time_ns)
        remember(self._cursors, name, cursor)
        self._named.append(name)

    def catch_up(self) -> Omitted:
        """Read what is new in the transcripts that were named, and in the latest few."""
        omitted = Omitted()
        latest = list(self._cursors)[-_FOLLOWED_CURSORS:]
        for name in dict.fromkeys(latest + self._named):
            cursor = self._cursors[name]
            if cursor.host in HOSTS:
                omitted.add(cursor.session, _read_on(cursor, cursor.path or name))
        self._named.clear()
        for name in list(self._cursors)[:-_KEPT_CURSORS]:
            del self._cursors[name]
        return omitted


def _skip_history(cursor: Cursor, transcript: Transcript, time_ns: int) -> None:
    cursor.position = sessions_of(cursor.host).end_of(transcript)
    if cursor.position == BEGINNING:  # the history has yet to be written
        cursor.since = iso_time(time_ns / 1e6)


def _read_on(cursor: Cursor, path: str) -> list[Event]:
    """Return the events after a cursor, and move it past them."""
    cursor.upgrade()
    sessions = sessions_of(cursor.host)
    transcript = Transcript(path, cursor.host, cursor.session_id)
    try:
        events, cursor.position = sessions.follow(transcript, cursor.position)
    except Exception as error:  # or the same rows would fail every sync from here on
        log_fault(redact(f"the new part of a {cursor.host} transcript was skipped: {error!r}"))
        cursor.position = sessions.end_of(transcript)
        return []
    return [event for event in events if event.timestamp >= cursor.since]
