"""Yokodori's observation events: what a valid one is, and our own events in that form."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert

from stillgreen.core.events import (
    AgentEnd,
    ContextCompiled,
    ContextInjected,
    ContextObserved,
    Event,
    SessionEnd,
    UserPrompt,
)
from stillgreen.util.times import seconds_of

MAX_TEXT_BYTES = 8192
#: The types of our events that have a counterpart.
KINDS = ("user_prompt", "agent_end", "context_compiled", "context_injected", "context_observed", "session_end")
Json = dict[str, Any]
_Name = Annotated[str, Meta(min_length=1, max_length=512, pattern=r"\A[^\x00-\x1f\x7f]*\Z")]
_Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_Count = Annotated[int, Meta(ge=0, le=2**53 - 1)]
_Ordinal = Annotated[int, Meta(ge=1, le=2**53 - 1)]


class Refusal(Exception):
    def __init__(self, status: int, code: str) -> None:
        super().__init__(code)
        self.status, self.code = status, code


class _Strict(Struct, rename="camel", forbid_unknown_fields=True):
    pass


class _Source(_Strict):
    adapter: _Name
    adapter_version: _Name | UnsetType = UNSET
    harness: _Name | UnsetType = UNSET


class _Envelope(_Strict):
    version: int
    event_id: _Name
    stream_id: _Name
    sequence: _Ordinal
    observed_at: _Name
    source: _Source
    kind: _Name
    payload: Any
    completeness: Literal["complete", "partial", "unknown"] | UnsetType = UNSET

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.observed_at)
        if seconds_of(self.observed_at) is None:
            raise ValueError("a date needs its time")


class _Opened(_Strict):
    external_session_id: _Name | UnsetType = UNSET
    parent_stream_id: _Name | UnsetType = UNSET


class _Git(_Strict):
    root: _Name
    dirty: Literal["dirty", "clean", "unknown"]
    branch: _Name | UnsetType = UNSET
    head: Annotated[str, Meta(pattern=r"\A(?:[0-9a-fA-F]{40}|[0-9a-fA-F]{64})\Z")] | UnsetType = UNSET


class _Compiled(_Strict):
    digest: _Digest
    source_count: _Count
    renderer_version: _Name


class _Injected(_Strict):
    state: Literal["injected"]
    boundary: _Name


class _Observed(_Strict):
    request_sequence: _Ordinal
    boundary: _Name
    complete: bool
    certification: _Name
    observed_digest: _Digest | UnsetType = UNSET
    omitted_field_count: _Count | UnsetType = UNSET
    omitted_fields: list[_Name] | UnsetType = UNSET


class _Message(_Strict):
    role: Literal["user", "assistant"]
    text: str
    truncated: bool
    original_bytes: _Count | UnsetType = UNSET

    def __post_init__(self) -> None:
        size, original = len(self.text.encode()), self.original_bytes
        if size > MAX_TEXT_BYTES or not (
            original is UNSET or (original > size if self.truncated else original == size)
        ):
            raise ValueError("its sizes do not agree")


_PAYLOADS: dict[str, type[_Strict]] = {
    "stream.opened": _Opened,
    "git.observed": _Git,
    "context.compiled": _Compiled,
    "context.injected": _Injected,
    "context.observed": _Observed,
    "message.observed": _Message,
    "stream.closed": _Strict,
}


def validated(body: object) -> Json:
    if not isinstance(body, dict) or type(body.get("version")) is not int or body["version"] != 1:
        raise Refusal(400, "UNSUPPORTED_VERSION")
    code = "INVALID_EVENT"
    try:
        envelope, code = convert(body, _Envelope), "INVALID_PAYLOAD"
        convert(envelope.payload, _PAYLOADS[envelope.kind])
    except (ValidationError, KeyError):
        raise Refusal(400, code) from None
    return body


def of_session(stream: str, host: str, session: str, events: Iterable[Event]) -> Iterator[Json]:
    """`events` are one session's. Its stream is closed only while nothing has followed its end."""
    events = list(events)
    began = events[0].timestamp if events else ""
    found = [("opened", began, "stream.opened", {"externalSessionId": session}), *_observed(host, events)]
    if events and isinstance(events[-1], SessionEnd):
        found.append((events[-1].id, events[-1].timestamp, "stream.closed", {}))
    for sequence, (name, time, kind, payload) in enumerate(found, 1):
        yield {
            "version": 1,
            "eventId": name,
            "streamId": stream,
            "sequence": sequence,
            "observedAt": time or "1970-01-01T00:00:00.000Z",
            "source": {"adapter": "stillgreen", "harness": host},
            "kind": kind,
            "payload": payload,
        }


def _observed(host: str, events: list[Event]) -> Iterator[tuple[str, str, str, Json]]:
    digest, requests = "", 0
    for event in events:
        payload: Json
        if isinstance(event, UserPrompt | AgentEnd) and (data := event.text.encode(errors="replace")):
            kind, text = "message.observed", data[:MAX_TEXT_BYTES].decode(errors="ignore")
            payload = {"role": "user" if isinstance(event, UserPrompt) else "assistant", "text": text}
            payload |= {"truncated": len(data) > MAX_TEXT_BYTES, "originalBytes": len(data)}
        elif isinstance(event, ContextCompiled) and (digest := event.digest):
            kind, payload = (
                "context.compiled",
                {"digest": digest, "sourceCount": len(event.sources), "rendererVersion": "1"},
            )
        elif isinstance(event, ContextInjected) and not event.agent:
            kind, payload = "context.injected", {"state": "injected", "boundary": f"{host}.session_start"}
        elif isinstance(event, ContextObserved) and not event.agent:
            kind, requests = "context.observed", requests + 1
            payload = {"requestSequence": requests, "boundary": event.boundary, "complete": True}
            payload["certification"] = "MATCH" if event.digest == digest else "MISMATCH"
            payload |= {"observedDigest": event.digest} if event.digest else {}
        else:
            continue
        yield event.id, event.timestamp, kind, payload
