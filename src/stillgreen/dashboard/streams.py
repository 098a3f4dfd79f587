"""Yokodori's streams: their order, their retries and what is retained. They are kept in memory."""

import re
from collections import deque
from hashlib import sha256
from typing import NamedTuple

from msgspec import json

from stillgreen.dashboard.observations import Json, Refusal
from stillgreen.util.redact import redact

MAX_STREAMS, MAX_EVENTS, MAX_MESSAGES, MAX_MESSAGE_BYTES = 32, 64, 64, 128 << 10
#: The ids of our own sessions' streams start so, and nobody else's may.
OURS = "stillgreen-"
_STREAM_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")


class _Kept(NamedTuple):
    event: Json
    #: Of the event as it was sent, whatever the order of its keys.
    digest: bytes
    size: int


class Stream:
    def __init__(self, name: str, *, text: bool) -> None:
        self.name, self.sequence, self.closed = name, 0, False
        self._text = text
        self._events: deque[_Kept] = deque(maxlen=MAX_EVENTS)
        self._messages: deque[_Kept] = deque()
        self._latest: dict[str, Json] = {}
        self._history = dict.fromkeys(("retainedBytes", "evictedCount", "evictedBytes", "truncatedCount"), 0)

    def accept(self, event: Json) -> bool:
        """Whether it is new; a retry of a retained event is not."""
        if event["streamId"] != self.name:
            raise Refusal(409, "STREAM_MISMATCH")
        digest = sha256(json.encode(event, order="sorted")).digest()
        if known := next((kept for kept in self._events if kept.event["eventId"] == event["eventId"]), None):
            if known.digest != digest:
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
        given = event["payload"]
        payload = {key: redact(value) if isinstance(value, str) else value for key, value in given.items()}
        payload |= {"text": ""} if "text" in given and not self._text else {}
        kept = _Kept(event | {"payload": payload}, digest, len(given.get("text", "").encode()))
        self.sequence, self.closed = event["sequence"], event["kind"] == "stream.closed"
        self._latest[event["kind"]] = kept.event
        if event["kind"] == "message.observed":
            self._retain(kept)
        self._events.append(kept)

    def _retain(self, message: _Kept) -> None:
        history = self._history
        self._messages.append(message)
        history["retainedBytes"] += message.size
        history["truncatedCount"] += message.event["payload"]["truncated"]
        while len(self._messages) > MAX_MESSAGES or history["retainedBytes"] > MAX_MESSAGE_BYTES:
            oldest = self._messages.popleft()
            history["retainedBytes"] -= oldest.size
            history["evictedCount"] += 1
            history["evictedBytes"] += oldest.event["payload"].get("originalBytes", oldest.size)
            self._events = deque((kept for kept in self._events if kept is not oldest), MAX_EVENTS)

    def summary(self) -> Json:
        incomplete = bool(self._history["evictedCount"] or self._history["truncatedCount"])
        history = {"retainedCount": len(self._messages), **self._history, "incomplete": incomplete}
        facts = {"streamId": self.name, "sequence": self.sequence, "closed": self.closed}
        return facts | {"latest": dict(self._latest), "messageHistory": history}

    def in_full(self) -> Json:
        said = [kept.event for kept in self._messages]
        messages = [
            {"sequence": each["sequence"], "observedAt": each["observedAt"], **each["payload"]} for each in said
        ]
        return self.summary() | {"events": [kept.event for kept in self._events], "messages": messages}


class Streams:
    """Those that other programs post."""

    def __init__(self, *, text: bool) -> None:
        self._text = text
        self.by_name: dict[str, Stream] = {}
        #: The names, the one that was heard from longest ago leading.
        self._heard: dict[str, None] = {}

    def create(self, body: object) -> tuple[str, bool]:
        """Its name, and whether it is new."""
        name = body.get("streamId") if isinstance(body, dict) and len(body) == 1 else None
        if not (isinstance(name, str) and _STREAM_ID.fullmatch(name)) or name.startswith(OURS):
            raise Refusal(400, "INVALID_STREAM")
        if name in self.by_name:
            return name, False
        if len(self.by_name) == MAX_STREAMS:
            spare = min(self._heard, key=lambda other: not self.by_name[other].closed)
            del self.by_name[spare], self._heard[spare]
        self.by_name[name], self._heard[name] = Stream(name, text=self._text), None
        return name, True

    def get(self, name: str) -> Stream:
        if name not in self.by_name:
            raise Refusal(404, "STREAM_NOT_FOUND")
        return self.by_name[name]

    def accept(self, name: str, event: Json) -> bool:
        is_new = self.get(name).accept(event)
        self._heard[name] = self._heard.pop(name)
        return is_new
