"""Reads what ReflexState, an extension for Pi, stored in a session or exported from one."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from msgspec import Raw, Struct, ValidationError, convert
from msgspec.json import Decoder, encode

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Event,
    FileChange,
    SessionResume,
    StopReason,
    ToolCall,
    UserPrompt,
)
from stillgreen.errors import InputError
from stillgreen.hosts.base import Recording
from stillgreen.hosts.pi import tools
from stillgreen.hosts.pi.tree import active_branch
from stillgreen.util.jsonl import OBJECT, decode_part, read_rows
from stillgreen.util.paths import resolve

Json = dict[str, Any]


class _Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    custom_type: str = ""
    data: Raw = Raw()


class _Excerpt(Struct):
    head: str = ""
    tail: str | None = None

    @property
    def text(self) -> str:
        return f"{self.head}\n[truncated]\n{self.tail}" if self.tail else self.head


class _Event(Struct, rename="camel"):
    id: str
    type: str
    timestamp: str = ""
    text: str = ""
    tool_call_id: str = ""
    tool_name: str = ""
    input: Any = None
    cwd: str | None = None
    command_truncated: bool = False
    is_error: bool = False
    excerpt: _Excerpt | None = None
    final_text: _Excerpt | str | None = None
    stop_reason: StopReason = "stop"
    paths: list[str] = []
    reason: str = "resume"


class Stored(Struct):
    """ReflexState's records on the active branch, since its last reset."""

    transitions: list[Json] = []
    was_reset: bool = False

    @property
    def legacy(self) -> bool:
        return any(map(is_legacy, self.transitions))


def is_legacy(transition: Json) -> bool:
    after = transition.get("after")
    return isinstance(after, dict) and after.get("version") == 1


def is_reflex_event(row: Json) -> bool:
    return not row.keys().isdisjoint(("turnIndex", "source", "toolCallId", "finalText", "stopReason"))


def stored_transitions(recording: Recording) -> Stored:
    branch, path, stored = active_branch(recording), recording.transcript.path, Stored()
    recording.leaf = branch.leaf
    for entry in chain.from_iterable(read_rows(path, Decoder(_Entry), (), Recording(recording.transcript))):
        if entry.type != "custom" or not branch.holds(entry.id):
            continue
        if entry.custom_type == "reflex-state.reset":
            stored = Stored(was_reset=True)
        elif entry.custom_type == "reflex-state.transition":
            data = decode_part(entry.data, OBJECT) or {}
            if not (isinstance(data.get("event"), dict) and isinstance(data.get("after"), dict)):
                raise InputError(
                    f"{path}: entry {entry.id} is a ReflexState transition with no `event` or `after`. "
                    "Use --leaf to stop before it; `stillgreen audit` reads the session without these entries."
                )
            stored.transitions.append(data)
    return stored


def translate(rows: Iterable[tuple[str, Json]], cwd: str) -> Iterator[Event]:
    """ReflexState's events as ours, with their ids kept. Each row comes with the place to name in an error."""
    calls: dict[str, ToolCall] = {}
    for place, row in rows:
        try:
            given = convert(row, _Event)
        except ValidationError as error:
            raise InputError(f"{place} is not a ReflexState event: {error}.") from None
        event = _event(given, calls, cwd)
        if event is None:
            raise InputError(f"{place} has the unknown event type {given.type!r}.")
        event.id, event.timestamp = given.id, given.timestamp
        yield event


def _event(given: _Event, calls: dict[str, ToolCall], cwd: str) -> Event | None:
    if given.type == "tool_call":
        call = tools.tool_call(given.tool_call_id, given.tool_name, Raw(encode(given.input)), given.cwd or cwd, "")
        if given.command_truncated:
            call.command = "$truncated_command"  # its middle is gone, so nothing can be said of it
        calls[call.call_id] = call
        return call
    if given.type == "tool_result":
        text = given.excerpt.text if given.excerpt else ""
        result = CallResult(given.tool_call_id, is_error=given.is_error, output=text)
        if (made := calls.pop(given.tool_call_id, None)) and made.action == "shell":
            tools.finish_command(result, text)
        return result
    final = given.final_text
    return {
        "user_prompt": UserPrompt(given.text),
        "agent_end": AgentEnd(final.text if isinstance(final, _Excerpt) else final or "", given.stop_reason),
        "file_change": FileChange(tuple(resolve(cwd, path) for path in given.paths)),
        "session_resume": SessionResume("branch_switch" if given.reason == "branch_switch" else "resume"),
    }.get(given.type)  # type: ignore[return-value]
