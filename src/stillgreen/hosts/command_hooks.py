"""What the hosts' `hooks` modules have in common.

Each has `translate(payload)`, which gives a hook's events; `catch_up(path, cursor)`, which gives what hooks omit
from the part of a transcript not yet read; and `reply(notice, event)`. A result always comes after a copy of its call,
if the host has one to give. A host whose forks copy no history also has `forked_from(path)`, which gives the id of
the parent session. `was_interrupted(path, offset)` says whether the user has broken off a turn since.

For the initial context, each names the `BOUNDARY` at which it is observed, with its `BOUNDARY_MEANING`. Each has a
`CONTEXT_CAP` for one part, or None. A host with command hooks also has `transcript_of(payload)`, the file of the agent
that is starting, and `injected(path)`.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Raw, Struct, json
from msgspec.json import Decoder

from stillgreen.core.events import Notice, PlanStep, PlanUpdate
from stillgreen.hosts.base import text_field
from stillgreen.util.jsonl import decode_part, read_blocks
from stillgreen.util.text import printable

#: Of a transcript that has grown by more than this, only the end is read.
MAX_CATCH_UP_BYTES = 32 << 20
Payload = dict[str, Any]
Row = TypeVar("Row")


class Injected(Struct):
    """The texts from hooks that are still in a conversation."""

    texts: list[str] = []
    compactions: int = 0


class Cursor(Struct):
    """How far a transcript has been read."""

    host: str
    session: str
    offset: int = 0
    #: Rows from before this time are copies, which a fork writes only after it has started.
    since: str = ""
    #: The last reply counted and its tokens, since the next rows may repeat them.
    reply: str = ""
    tokens: tuple[int, ...] = ()


def new_rows(path: str, cursor: Cursor, decoder: Decoder[Row]) -> Iterator[Row]:
    """The complete lines after the cursor, which is moved past them."""
    try:
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            cursor.offset = min(max(cursor.offset, size - MAX_CATCH_UP_BYTES), size)
            file.seek(cursor.offset)
            *lines, _ = file.read(size - cursor.offset).split(b"\n")
    except (OSError, ValueError):
        return
    cursor.offset += sum(map(len, lines)) + len(lines)
    yield from filter(None, (decode_part(line, decoder) for line in lines))


def raw(value: object) -> Raw:
    return Raw(json.encode(value))


def dict_field(payload: Payload, key: str) -> Payload:
    value = payload.get(key)
    return value if isinstance(value, dict) else {}


def whole_plan(steps: object, text_key: str) -> PlanUpdate:
    rows = [step for step in steps if isinstance(step, dict)] if isinstance(steps, list) else []
    fields = ("id", text_key, "status", "activeForm")
    return PlanUpdate(tuple(PlanStep(*(text_field(row, key) for key in fields)) for row in rows), True)  # type: ignore[arg-type]


def refusal(text: str) -> Payload:
    """Of a call, in the form of Claude Code and Codex."""
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": text}
    return {"hookSpecificOutput": decision, "systemMessage": text}


def wrote_since(path: str, offset: int, marks: tuple[bytes, ...]) -> bool:
    """Whether the transcript has one of `marks` after byte `offset`. Within a string, their quotes would be escaped."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        file.seek(max(offset, os.fstat(file.fileno()).st_size - (1 << 20)))
        return any(map(file.read(1 << 20).__contains__, marks))
    return False


def context_reply(event: str, text: str, news: str = "") -> Payload:
    """`text` is for the model, and `news` for the user."""
    reply: Payload = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else {}
    return reply | {"systemMessage": printable(news)} if news else reply


def marked_rows(path: str, marks: tuple[bytes, ...], decoder: Decoder[Row], end: int = 2**62) -> Iterator[Row]:
    """The rows before byte `end` that contain one of `marks`. Nothing, if the file cannot be read."""
    with suppress(OSError, ValueError):
        for block in read_blocks(path) if os.path.isfile(path) else ():
            block, end = block[:end], max(0, end - len(block))
            lines = block.split(b"\n") if any(mark in block for mark in marks) else ()
            yield from filter(None, (decode_part(line, decoder) for line in lines if any(m in line for m in marks)))


def command_hook_reply(notice: Notice, event: str) -> Payload:
    """Claude Code and Codex read the same answers."""
    if notice.kind in ("brief", "nudge"):
        return context_reply(event, notice.text)
    return {"decision": "block", "reason": notice.text} if notice.kind == "block" else {"systemMessage": notice.text}


def read_tail(path: str, most: int = 200_000) -> str | None:
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - most))
            return file.read(most).decode(errors="replace")
    except (OSError, ValueError):
        return None
