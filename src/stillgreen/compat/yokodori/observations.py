"""Yokodori's observation events: what a valid one is."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert

MAX_TEXT_BYTES = 8192
Json = dict[str, Any]
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d")
_Name = Annotated[str, Meta(min_length=1, max_length=512, pattern=r"\A[^\x00-\x1f\x7f]*\Z")]
_Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_Count = Annotated[int, Meta(ge=0, le=2**53 - 1)]
_Ordinal = Annotated[int, Meta(ge=1, le=2**53 - 1)]


class Refusal(Exception):
    """A request is turned down, with an HTTP status and the code that the reply names."""

    def __init__(self, status: int, code: str) -> None:
        super().__init__(code)
        self.status = status
        self.code = code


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
        if not _DATE_AND_TIME.match(self.observed_at):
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
        size = len(self.text.encode())
        if size > MAX_TEXT_BYTES:
            raise ValueError("its text is too long")
        if self.original_bytes is UNSET:
            return
        sizes_agree = self.original_bytes > size if self.truncated else self.original_bytes == size
        if not sizes_agree:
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
    """Return a decoded body if it is a valid event. Raises Refusal."""
    if not isinstance(body, dict) or type(body.get("version")) is not int or body["version"] != 1:
        raise Refusal(400, "UNSUPPORTED_VERSION")
    try:
        envelope = convert(body, _Envelope)
    except ValidationError:
        raise Refusal(400, "INVALID_EVENT") from None
    try:
        convert(envelope.payload, _PAYLOADS[envelope.kind])
    except (ValidationError, KeyError):
        raise Refusal(400, "INVALID_PAYLOAD") from None
    return body
