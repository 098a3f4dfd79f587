"""Tells one of our own sessions as a stream of Yokodori's observation events."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stillgreen.compat.yokodori.observations import MAX_TEXT_BYTES, Json
from stillgreen.core.events import (
    AgentEnd,
    ContextCompiled,
    ContextInjected,
    ContextObserved,
    Event,
    SessionEnd,
    UserPrompt,
)

#: The types of our events that have a counterpart.
KINDS = ("user_prompt", "agent_end", "context_compiled", "context_injected", "context_observed", "session_end")
#: Every observation needs a time, though one of our events may have none.
_NO_TIME = "1970-01-01T00:00:00.000Z"


class _Observation(NamedTuple):
    kind: str
    payload: Json


def observations_of(stream: str, host: str, session: str, events: Iterable[Event]) -> Iterator[Json]:
    """Translate one session's events. Its stream is closed only while nothing has followed its end."""
    for sequence, (name, time, observation) in enumerate(_timed(host, session, list(events)), 1):
        yield {
            "version": 1,
            "eventId": name,
            "streamId": stream,
            "sequence": sequence,
            "observedAt": time or _NO_TIME,
            "source": {"adapter": "stillgreen", "harness": host},
            "kind": observation.kind,
            "payload": observation.payload,
        }


def _timed(host: str, session: str, events: list[Event]) -> Iterator[tuple[str, str, _Observation]]:
    """Yield each observation with its id and its time."""
    began = events[0].timestamp if events else ""
    yield "opened", began, _Observation("stream.opened", {"externalSessionId": session})
    translator = _Translator(host)
    for event in events:
        if observation := translator.translate(event):
            yield event.id, event.timestamp, observation
    if events and isinstance(events[-1], SessionEnd):
        yield events[-1].id, events[-1].timestamp, _Observation("stream.closed", {})


class _Translator:
    """Remembers what later observations refer to: the context's digest, and how many requests were seen."""

    def __init__(self, host: str) -> None:
        self._host = host
        self._digest = ""
        self._requests = 0

    def translate(self, event: Event) -> _Observation | None:
        if isinstance(event, UserPrompt | AgentEnd) and event.text:
            return _message(event)
        if isinstance(event, ContextCompiled):
            return self._compiled(event)
        if isinstance(event, ContextInjected) and not event.agent:
            return _Observation("context.injected", {"state": "injected", "boundary": f"{self._host}.session_start"})
        if isinstance(event, ContextObserved) and not event.agent:
            return self._observed(event)
        return None

    def _compiled(self, event: ContextCompiled) -> _Observation | None:
        self._digest = event.digest
        if not event.digest:
            return None
        payload = {"digest": event.digest, "sourceCount": len(event.sources), "rendererVersion": "1"}
        return _Observation("context.compiled", payload)

    def _observed(self, event: ContextObserved) -> _Observation:
        self._requests += 1
        payload = {
            "requestSequence": self._requests,
            "boundary": event.boundary,
            "complete": True,
            "certification": "MATCH" if event.digest == self._digest else "MISMATCH",
        }
        if event.digest:
            payload["observedDigest"] = event.digest
        return _Observation("context.observed", payload)


def _message(event: UserPrompt | AgentEnd) -> _Observation:
    data = event.text.encode(errors="replace")
    payload = {
        "role": "user" if isinstance(event, UserPrompt) else "assistant",
        "text": data[:MAX_TEXT_BYTES].decode(errors="ignore"),
        "truncated": len(data) > MAX_TEXT_BYTES,
        "originalBytes": len(data),
    }
    return _Observation("message.observed", payload)
