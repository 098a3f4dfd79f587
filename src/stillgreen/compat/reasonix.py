"""Reads the trajectory exports and wire logs of Reasonix, whose reports of progress and leases ours build on."""

import os
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert
from msgspec.json import Decoder

from stillgreen.config import decode_text
from stillgreen.core.events import LeaseAccount
from stillgreen.errors import InputError
from stillgreen.util.jsonl import BAD_JSON, decode_part, read_lines

MAX_EXPORT_BYTES = 64 << 20
WIRE_SUFFIX = ".wire.jsonl"
_COUNT = r"(\d[\d,]*(?:\.\d*)?|\.\d+)([kKmMbB]?)"
_ROUND = re.compile(rf"hit {_COUNT} · miss {_COUNT} · out {_COUNT}")
_TODO = re.compile(r"todo (\w+) · content (\d{1,18}) · plan (\d{1,18}) · progress (\d{1,18})")
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_ANY = Decoder()


class NotAnExport(InputError):
    pass


class Transition(Struct, frozen=True, gc=False):
    at: float
    cumulative_tokens: float | None
    kind: str
    content_rev: int
    plan_rev: int
    progress_rev: int


class Trajectory(Struct):
    transitions: list[Transition]
    total_tokens: float | None
    span: float
    is_semantic: bool


_Seconds = Annotated[float, Meta(ge=-1e15, le=1e15)]


class _Row(Struct, gc=False):
    at: _Seconds | None = None
    kind: str | None = None
    text: str | None = None
    tool: str | None = None


class _Export(Struct):
    rows: list[_Row]
    span: _Seconds | None = None


_EXPORT = Decoder(_Export, strict=False)


class _Account(Struct, rename="camel"):
    contended: int = 0
    reported: int = 0
    waited_ms: int = 0
    held_ms: int = 0
    idle_ms: int = 0


def read_trajectory(path: str) -> Trajectory:
    export, tokens = _read_export(path), 0.0
    todos: list[Transition] = []
    sign_offs: list[Transition] = []
    revisions = 0
    for number, row in enumerate(export.rows, 1):
        text, at = row.text or "", row.at or 0.0
        if row.kind == "model_round" and (found := _ROUND.search(text)):
            tokens += sum(_count(*pair) for pair in zip(found.groups()[::2], found.groups()[1::2], strict=True))
        elif row.kind == "outcome_progress" and text.startswith("todo "):
            if not (found := _TODO.fullmatch(text)):
                raise InputError(f"{path}: row {number} is a todo line in a form that is not known: {text[:120]!r}.")
            todos.append(Transition(at, tokens, found[1], int(found[2]), int(found[3]), int(found[4])))
        elif row.kind == "tool" and row.tool in ("complete_step", "todo_write"):
            revisions += 1
            if row.tool == "complete_step":
                sign_offs.append(Transition(at, tokens, "advance", revisions, 0, len(sign_offs) + 1))
    # Without a span, the last row is the best that is known of the end.
    span = max((row.at or 0.0 for row in export.rows), default=0.0) if export.span is None else export.span
    return Trajectory(todos or sign_offs, tokens, span, bool(todos))


def _count(digits: str, unit: str) -> float:
    return float(Decimal(digits.replace(",", "")[:30]) * _SCALES[unit.lower()])


def _read_export(path: str) -> _Export:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_EXPORT_BYTES + 1)
        if len(data) > MAX_EXPORT_BYTES:
            raise InputError(f"{path} is over {MAX_EXPORT_BYTES >> 20} MiB, the limit for a trajectory export.")
        return _EXPORT.decode(decode_text(data))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        raise NotAnExport(
            f"{path} is not a trajectory export, which is an object with an array `rows`: {error}."
        ) from None
    except BAD_JSON as error:
        raise NotAnExport(f"{path} is neither a transcript nor valid JSON: {error}.") from None


def wire_logs(path: str) -> list[str]:
    found = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]
    return sorted(log for log in found if log.endswith(WIRE_SUFFIX) and not os.path.isdir(log))


def accounts_in(log: str) -> Iterator[LeaseAccount]:
    """Raises OSError."""
    if not os.path.isfile(log):
        raise FileNotFoundError(2, "it is not a file")
    for line in read_lines(log):
        frame: Any = decode_part(line, _ANY) if b"workspace_lease" in line else None
        if (
            isinstance(frame, dict)
            and frame.get("kind") == "workspace_lease"
            and isinstance(frame.get("workspaceLease"), dict)
        ):
            try:
                given = convert(
                    {key: value for key, value in frame["workspaceLease"].items() if value is not None},
                    _Account,
                    strict=False,
                )
            except ValidationError:
                continue
            yield LeaseAccount(given.contended, given.reported, given.waited_ms, given.held_ms, given.idle_ms)


def is_incomplete(log: str) -> bool:
    """Only its marker says so; one that cannot be read counts as saying so."""
    try:
        with open(log.removesuffix(WIRE_SUFFIX) + ".wire.meta.json", "rb") as file:
            marker = _ANY.decode(decode_text(file.read(1 << 20)))
    except FileNotFoundError:
        return False
    except (OSError, *BAD_JSON):
        return True
    return not isinstance(marker, dict) or bool(marker.get("truncated"))
