"""A message list as canonical JSON, with its digest and sizes. The shapes and the digest are Yokodori's."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from msgspec import Struct

from stillgreen.context.render import digest_of

_LISTED_OMISSIONS = 16
_MAX_DEPTH = 100


class SnapshotMessage(Struct, frozen=True, rename="camel"):
    role: str
    payload: Any
    complete: bool
    omitted_fields: list[str]
    omitted_field_count: int


class SnapshotStats(Struct, frozen=True, rename="camel"):
    message_count: int
    byte_count: int
    system_bytes: int
    user_bytes: int
    assistant_bytes: int
    tool_bytes: int


class Fidelity(Struct, frozen=True, rename="camel"):
    boundary: str
    #: Whether these messages are known to be the ones that the provider received.
    provider_effective: bool = False


class MessageSnapshot(Struct, frozen=True, rename="camel", kw_only=True):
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
    """A copy of `messages` in which whatever JSON cannot hold is null, and listed by its path."""
    taken, hashed, sizes = [], [], Counter[str]()
    for message in messages:
        omitted: list[str] = []
        if isinstance(message, Mapping):
            message = {key: value for key, value in message.items() if key != "timestamp"}
        payload = _plain(message, "$", (), omitted)
        role = payload["role"] if isinstance(payload, dict) and isinstance(payload.get("role"), str) else "unknown"
        listed = omitted[:_LISTED_OMISSIONS]
        taken.append(SnapshotMessage(role, payload, not omitted, listed, len(omitted)))
        hashed.append({"role": role, "payload": payload, "complete": not omitted, "omittedFields": listed})
        sizes[role] += len(_canonical(payload).encode())
    text = _canonical(hashed)
    by_role = (sizes["system"], sizes["user"], sizes["assistant"], sizes["tool"] + sizes["toolResult"])
    return MessageSnapshot(
        request_sequence=request_sequence,
        messages=taken,
        digest=digest_of(text),
        complete=all(message.complete for message in taken),
        fidelity=Fidelity(boundary),
        stats=SnapshotStats(len(taken), len(text.encode()), *by_role),
    )


def _plain(value: object, path: str, parents: tuple[int, ...], omitted: list[str]) -> Any:
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if id(value) not in parents and len(parents) < _MAX_DEPTH:
        parents = (*parents, id(value))
        if isinstance(value, list | tuple):
            return [_plain(item, f"{path}[{at}]", parents, omitted) for at, item in enumerate(value)]
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {key: _plain(value[key], f"{path}.{key}", parents, omitted) for key in sorted(value, key=_in_utf16)}
    omitted.append(path)
    return None


def _in_utf16(key: str) -> bytes:
    return key.encode("utf-16-be", "surrogatepass")


def _canonical(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_canonical(k)}:{_canonical(value[k])}" for k in sorted(value, key=_in_utf16)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_canonical, value)) + "]"
    if isinstance(value, float):
        return _as_javascript(value)
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _as_javascript(number: float) -> str:
    """Both languages print the shortest digits, but switch to exponents at different sizes."""
    digits = Decimal(repr(number + 0.0)).normalize()
    return f"{digits:f}" if number == 0 or 1e-6 <= abs(number) < 1e21 else f"{digits:e}"
