"""Reads the trajectory exports and wire logs of Reasonix, whose reports of progress and leases ours are modelled on."""

import errno
import os
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert
from msgspec.json import Decoder

from stillgreen.core.events import LeaseAccount
from stillgreen.core.trajectory import Trajectory, Transition
from stillgreen.errors import InputError
from stillgreen.util.files import TooLarge, read_text
from stillgreen.util.jsonl import BAD_JSON, decode_part, read_lines

#: It stands where a host's name does, for a session that comes from an export.
NAME = "reasonix"
#: Its two sources of progress: the changes of a todo list, or else the steps that were signed off.
TODO_SOURCE = "todo_progress"
SIGN_OFF_SOURCE = "complete_step"

MAX_EXPORT_BYTES = 64 << 20
WIRE_SUFFIX = ".wire.jsonl"
_MARKER_SUFFIX = ".wire.meta.json"
_MAX_MARKER_BYTES = 1 << 20
_MAX_DIGITS = 30
_QUOTED_CHARS = 120
_COUNT = r"(\d[\d,]*(?:\.\d*)?|\.\d+)([kKmMbB]?)"
_ROUND = re.compile(rf"hit {_COUNT} · miss {_COUNT} · out {_COUNT}")
_TODO = re.compile(r"todo (\w+) · content (\d{1,18}) · plan (\d{1,18}) · progress (\d{1,18})")
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_ANY = Decoder()

_Seconds = Annotated[float, Meta(ge=-1e15, le=1e15)]


class NotAnExport(InputError):
    """A file is something other than a trajectory export, and not just a faulty one."""


class _Row(Struct, gc=False):
    at: _Seconds | None = None
    kind: str | None = None
    text: str | None = None
    tool: str | None = None


class _Export(Struct):
    rows: list[_Row]
    span: _Seconds | None = None


class _Account(Struct, rename="camel"):
    contended: int = 0
    reported: int = 0
    waited_ms: int = 0
    held_ms: int = 0
    idle_ms: int = 0


_EXPORT = Decoder(_Export, strict=False)


def read_trajectory(path: str) -> Trajectory:
    """Read a trajectory export. Raises InputError, or NotAnExport."""
    export = _read_export(path)
    todos: list[Transition] = []
    sign_offs: list[Transition] = []
    tokens = 0.0
    revisions = 0
    for number, row in enumerate(export.rows, 1):
        text = row.text or ""
        if row.kind == "model_round":
            tokens += _tokens_of_round(text)
        elif row.kind == "outcome_progress" and text.startswith("todo "):
            todos.append(_todo_transition(text, row.at or 0.0, tokens, f"{path}: row {number}"))
        elif row.kind == "tool" and row.tool == "todo_write":
            revisions += 1
        elif row.kind == "tool" and row.tool == "complete_step":
            revisions += 1
            sign_off = Transition(
                at=row.at or 0.0,
                cumulative_tokens=tokens,
                kind="advance",
                content_rev=revisions,
                progress_rev=len(sign_offs) + 1,
            )
            sign_offs.append(sign_off)
    span = export.span
    if span is None:  # then the last row is the best that is known of the end
        span = max((row.at or 0.0 for row in export.rows), default=0.0)
    return Trajectory(transitions=todos or sign_offs, total_tokens=tokens, span=span, is_semantic=bool(todos))


def source_of(trajectory: Trajectory) -> str:
    """Name the source of progress that an export's trajectory came from."""
    return TODO_SOURCE if trajectory.is_semantic else SIGN_OFF_SOURCE


def possible_exports(folder: str) -> Iterator[str]:
    """Yield the files under a folder that may be exports, in a fixed order."""
    for parent, children, names in os.walk(folder):
        children[:] = sorted(child for child in children if child not in (".git", "node_modules"))
        for name in sorted(names):
            path = os.path.join(parent, name)
            if name.endswith(".json") and os.path.isfile(path):
                yield path


def wire_logs(path: str) -> list[str]:
    """List the wire logs under a folder, or the one that `path` names."""
    found = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]
    return sorted(log for log in found if log.endswith(WIRE_SUFFIX) and not os.path.isdir(log))


def accounts_in(log: str) -> Iterator[LeaseAccount]:
    """Yield each hold of the lease that a wire log tells of. Raises OSError."""
    if not os.path.isfile(log):
        raise FileNotFoundError(errno.ENOENT, "it is not a file")
    for line in read_lines(log):
        if b"workspace_lease" not in line:
            continue
        if account := _account_of(decode_part(line, _ANY)):
            yield account


def is_incomplete(log: str) -> bool:
    """Say whether a wire log lost frames. Only its marker says so; one that cannot be read counts as saying so."""
    try:
        marker = _ANY.decode(read_text(log.removesuffix(WIRE_SUFFIX) + _MARKER_SUFFIX, _MAX_MARKER_BYTES))
    except FileNotFoundError:
        return False
    except (OSError, UnicodeError, *BAD_JSON):
        return True
    return not isinstance(marker, dict) or bool(marker.get("truncated"))


def _read_export(path: str) -> _Export:
    try:
        return _EXPORT.decode(read_text(path, MAX_EXPORT_BYTES))
    except TooLarge:
        raise InputError(f"{path} is over {MAX_EXPORT_BYTES >> 20} MiB, the limit for a trajectory export.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        raise NotAnExport(
            f"{path} is not a trajectory export, which is an object with an array `rows`: {error}."
        ) from None
    except (UnicodeError, *BAD_JSON) as error:
        raise NotAnExport(f"{path} is neither a transcript nor valid JSON: {error}.") from None


def _tokens_of_round(text: str) -> float:
    """A round gives its cache hits, its misses and its output, each as it was printed, such as `1.2M`."""
    found = _ROUND.search(text)
    if not found:
        return 0.0
    return sum(_count(digits, unit) for digits, unit in re.findall(_COUNT, found[0]))


def _count(digits: str, unit: str) -> float:
    number = Decimal(digits.replace(",", "")[:_MAX_DIGITS])
    return float(number * _SCALES[unit.lower()])


def _todo_transition(text: str, at: float, tokens: float, place: str) -> Transition:
    found = _TODO.fullmatch(text)
    if not found:
        raise InputError(f"{place} is a todo line in a form that is not known: {text[:_QUOTED_CHARS]!r}.")
    return Transition(
        at=at,
        cumulative_tokens=tokens,
        kind=found[1],
        content_rev=int(found[2]),
        plan_rev=int(found[3]),
        progress_rev=int(found[4]),
    )


def _account_of(frame: Any) -> LeaseAccount | None:
    if not isinstance(frame, dict) or frame.get("kind") != "workspace_lease":
        return None
    fields = frame.get("workspaceLease")
    if not isinstance(fields, dict):
        return None
    try:
        given = convert({name: value for name, value in fields.items() if value is not None}, _Account, strict=False)
    except ValidationError:
        return None
    return LeaseAccount(
        contended=given.contended,
        reported=given.reported,
        waited_ms=given.waited_ms,
        held_ms=given.held_ms,
        idle_ms=given.idle_ms,
    )
