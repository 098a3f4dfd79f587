"""Yokodori's streams: their order, their retries and what is retained. They are kept in memory."""

import re
from collections import deque
from hashlib import sha256
from typing import NamedTuple

from msgspec import Struct, json, to_builtins

from stillgreen.compat.yokodori.observations import Json, Refusal
from stillgreen.util.recent import remember
from stillgreen.util.redact import redact

MAX_STREAMS = 32
#: What one stream retains.
MAX_EVENTS = 64
MAX_MESSAGES = 64
MAX_MESSAGE_BYTES = 128 << 10
#: The ids of our own sessions' streams start so, and nobody else's may.
OURS = "stillgreen-"
_STREAM_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")


class _Kept(NamedTuple):
    event: Json
    #: Of the event as it was sent, whatever the order of its keys.
    digest: bytes
    #: Of a message's text as it was sent, in bytes.
    size: int


class _MessageHistory(Struct, rename="camel"):
    """How much of a stream's conversation is retained, and how much was lost."""

    retained_bytes: int = 0
    evicted_count: int = 0
    evicted_bytes: int = 0
    truncated_count: int = 0


class Stream:
    """The latest events of one stream. They are kept redacted, and without a message's words unless `text`."""

    def __init__(self, name: str, *, text: bool) -> None:
        self.name = name
        self.sequence = 0
        self.closed = False
        self._keeps_text = text
        self._events: deque[_Kept] = deque(maxlen=MAX_EVENTS)
        self._messages: deque[_Kept] = deque()
        self._latest_by_kind: dict[str, Json] = {}
        self._history = _MessageHistory()

    def accept(self, event: Json) -> bool:
        """Add a valid event, and say whether it is new; a retry of a retained event is not. Raises Refusal."""
        if event["streamId"] != self.name:
            raise Refusal(409, "STREAM_MISMATCH")
        digest = sha256(json.encode(event, order="sorted")).digest()
        for kept in self._events:
            if kept.event["eventId"] == event["eventId"]:
                if kept.digest != digest:
                    raise Refusal(409, "EVENT_ID_CONFLICT")
                return False
        if self.closed:
            raise Refusal(409, "STREAM_CLOSED")
        if event["sequence"] != self.sequence + 1:
            raise Refusal(409, "SEQUENCE_CONFLICT")
        if not self.sequence and event["kind"] != "stream.opened":
            raise Refusal(409, "OPEN_REQUIRED")
        self.append(event, digest)
        return True

    def append(self, event: Json, digest: bytes = b"") -> None:
        """Add an event that is known to come next."""
        size = len(event["payload"].get("text", "").encode())
        kept = _Kept(event | {"payload": self._fit_to_keep(event["payload"])}, digest, size)
        self.sequence = event["sequence"]
        self.closed = event["kind"] == "stream.closed"
        self._latest_by_kind[event["kind"]] = kept.event
        if event["kind"] == "message.observed":
            self._retain(kept)
        self._events.append(kept)

    def summary(self) -> Json:
        """Describe the stream without its lists of events and messages."""
        history = self._history
        return {
            "streamId": self.name,
            "sequence": self.sequence,
            "closed": self.closed,
            "latest": dict(self._latest_by_kind),
            "messageHistory": {
                "retainedCount": len(self._messages),
                **to_builtins(history),
                "incomplete": bool(history.evicted_count or history.truncated_count),
            },
        }

    def events(self) -> list[Json]:
        """List the events that are retained, oldest first."""
        return [kept.event for kept in self._events]

    def in_full(self) -> Json:
        """Describe the stream with all that it retains."""
        said = [kept.event for kept in self._messages]
        messages = [
            {"sequence": each["sequence"], "observedAt": each["observedAt"], **each["payload"]} for each in said
        ]
        return self.summary() | {"events": self.events(), "messages": messages}

    def _fit_to_keep(self, payload: Json) -> Json:
        redacted = {key: redact(value) if isinstance(value, str) else value for key, value in payload.items()}
        if "text" in redacted and not self._keeps_text:
            redacted["text"] = ""
        return redacted

    def _retain(self, message: _Kept) -> None:
        history = self._history
        self._messages.append(message)
        history.retained_bytes += message.size
        if message.event["payload"]["truncated"]:
            history.truncated_count += 1
        while len(self._messages) > MAX_MESSAGES or history.retained_bytes > MAX_MESSAGE_BYTES:
            self._evict_oldest_message()

    def _evict_oldest_message(self) -> None:
        oldest = self._messages.popleft()
        self._history.retained_bytes -= oldest.size
        self._history.evicted_count += 1
        self._history.evicted_bytes += oldest.event["payload"].get("originalBytes", oldest.size)
        self._events = deque((kept for kept in self._events if kept is not oldest), MAX_EVENTS)


class Streams:
    """The streams that other programs post."""

    def __init__(self, *, text: bool) -> None:
        self._keeps_text = text
        self.by_name: dict[str, Stream] = {}
        #: The names, the one that was heard from longest ago leading.
        self._heard: dict[str, None] = {}

    def create(self, body: object) -> tuple[str, bool]:
        """Make the stream that a request's body names. Return its name, and whether it is new. Raises Refusal."""
        name = _name_in(body)
        if name in self.by_name:
            return name, False
        if len(self.by_name) == MAX_STREAMS:
            self._make_room()
        self.by_name[name] = Stream(name, text=self._keeps_text)
        remember(self._heard, name, None)
        return name, True

    def get(self, name: str) -> Stream:
        """Return a stream. Raises Refusal."""
        if name not in self.by_name:
            raise Refusal(404, "STREAM_NOT_FOUND")
        return self.by_name[name]

    def accept(self, name: str, event: Json) -> bool:
        """Add a valid event to a stream, and say whether it is new. Raises Refusal."""
        is_new = self.get(name).accept(event)
        remember(self._heard, name, None)
        return is_new

    def _make_room(self) -> None:
        """Drop the stream that has been silent for longest, a closed one if there is any."""
        closed = [name for name in self._heard if self.by_name[name].closed]
        spare = next(iter(closed or self._heard))
        del self.by_name[spare]
        del self._heard[spare]


def _name_in(body: object) -> str:
    name = body.get("streamId") if isinstance(body, dict) and len(body) == 1 else None
    if isinstance(name, str) and _STREAM_ID.fullmatch(name) and not name.startswith(OURS):
        return name
    raise Refusal(400, "INVALID_STREAM")
