"""A message list as canonical JSON, with its digest and sizes. The shapes and the digest are Yokodori's."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from msgspec import Struct

from stillgreen.context.render import digest_of, javascript_order

_LISTED_OMISSIONS = 16
_MAX_DEPTH = 100


class SnapshotMessage(Struct, frozen=True, rename="camel"):
    """One message as JSON, with the paths of the first values that JSON could not hold."""

    role: str
    payload: Any
    complete: bool
    omitted_fields: list[str]
    omitted_field_count: int


class SnapshotStats(Struct, frozen=True, rename="camel"):
    """The sizes of the canonical JSON, in all and by role."""

    message_count: int
    byte_count: int
    system_bytes: int
    user_bytes: int
    assistant_bytes: int
    tool_bytes: int


class Fidelity(Struct, frozen=True, rename="camel"):
    """Where the messages were observed."""

    boundary: str
    #: Whether these messages are known to be the ones that the provider received.
    provider_effective: bool = False


class MessageSnapshot(Struct, frozen=True, rename="camel", kw_only=True):
    """The messages of one request."""

    version: int = 1
    request_sequence: int
    messages: list[SnapshotMessage]
    digest: str
    complete: bool
    fidelity: Fidelity
    stats: SnapshotStats


def snapshot_messages(
    messages: Iterable[object], *, request_sequence: int = 1, boundary: str = "library"
) -> MessageSnapshot:
    """Copy `messages` as JSON. Whatever JSON cannot hold becomes null, and is listed by its path."""
    copies = [_copy_of(message) for message in messages]
    text = _canonical([_hashed_part(copy) for copy in copies])
    sizes = Counter[str]()
    for copy in copies:
        sizes[copy.role] += len(_canonical(copy.payload).encode())
    stats = SnapshotStats(
        message_count=len(copies),
        byte_count=len(text.encode()),
        system_bytes=sizes["system"],
        user_bytes=sizes["user"],
        assistant_bytes=sizes["assistant"],
        tool_bytes=sizes["tool"] + sizes["toolResult"],
    )
    return MessageSnapshot(
        request_sequence=request_sequence,
        messages=copies,
        digest=digest_of(text),
        complete=all(copy.complete for copy in copies),
        fidelity=Fidelity(boundary),
        stats=stats,
    )


def _copy_of(message: object) -> SnapshotMessage:
    if isinstance(message, Mapping):
        message = {key: value for key, value in message.items() if key != "timestamp"}
    omitted: list[str] = []
    payload = _as_json(message, "$", (), omitted)
    role = payload.get("role") if isinstance(payload, dict) else None
    return SnapshotMessage(
        role=role if isinstance(role, str) else "unknown",
        payload=payload,
        complete=not omitted,
        omitted_fields=omitted[:_LISTED_OMISSIONS],
        omitted_field_count=len(omitted),
    )


def _hashed_part(copy: SnapshotMessage) -> dict[str, Any]:
    return {"role": copy.role, "payload": copy.payload, "complete": copy.complete, "omittedFields": copy.omitted_fields}


def _as_json(value: object, path: str, parents: tuple[int, ...], omitted: list[str]) -> Any:
    """Copy a value that lies at `path` inside the containers `parents`. What cannot be copied is added to `omitted`."""
    is_finite_float = isinstance(value, float) and math.isfinite(value)
    if value is None or isinstance(value, str | int) or is_finite_float:
        return value
    if id(value) not in parents and len(parents) < _MAX_DEPTH:
        parents = (*parents, id(value))
        if isinstance(value, list | tuple):
            return [_as_json(item, f"{path}[{at}]", parents, omitted) for at, item in enumerate(value)]
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            keys = sorted(value, key=javascript_order)
            return {key: _as_json(value[key], f"{path}.{key}", parents, omitted) for key in keys}
    omitted.append(path)
    return None


def _canonical(value: Any) -> str:
    """Write JSON as JavaScript would, with sorted keys and no spaces."""
    if isinstance(value, dict):
        fields = (f"{_canonical(key)}:{_canonical(value[key])}" for key in sorted(value, key=javascript_order))
        return "{" + ",".join(fields) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_canonical, value)) + "]"
    if isinstance(value, float):
        return _as_javascript(value)
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _as_javascript(number: float) -> str:
    """Write a float as JavaScript does, which has the same digits but switches to an exponent at other sizes."""
    if number == 0:  # of either sign
        return "0"
    digits = Decimal(repr(number + 0.0)).normalize()  # the sum is a plain float, whatever subclass was given
    return f"{digits:f}" if 1e-6 <= abs(number) < 1e21 else f"{digits:e}"
