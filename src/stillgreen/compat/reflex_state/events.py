"""Translates the events that ReflexState exported into ours."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Raw, Struct, ValidationError, convert
from msgspec.json import encode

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
from stillgreen.hosts.pi import tools
from stillgreen.util.paths import resolve

#: Each of its events has one of these, and none of ours does.
_TELLING_FIELDS = ("turnIndex", "source", "toolCallId", "finalText", "stopReason")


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
    is_error: bool | None = None
    excerpt: _Excerpt | None = None
    final_text: _Excerpt | str | None = None
    stop_reason: StopReason = "stop"
    paths: list[str] = []
    reason: str = "resume"


def is_reflex_event(row: dict[str, Any]) -> bool:
    """Say whether a row of `events.jsonl` is ReflexState's."""
    return not row.keys().isdisjoint(_TELLING_FIELDS)


def translate(rows: Iterable[tuple[str, dict[str, Any]]], cwd: str) -> Iterator[Event]:
    """Yield one event of ours for each row, with its id kept. Each row comes with the place to name in an error."""
    open_calls: dict[str, ToolCall] = {}
    for place, row in rows:
        try:
            given = convert(row, _Event)
        except ValidationError as error:
            raise InputError(f"{place} is not a ReflexState event: {error}.") from None
        event = _event(given, open_calls, cwd)
        if event is None:
            raise InputError(f"{place} has the unknown event type {given.type!r}.")
        event.id = given.id
        event.timestamp = given.timestamp
        yield event


def _event(given: _Event, open_calls: dict[str, ToolCall], cwd: str) -> Event | None:
    match given.type:
        case "tool_call":
            call = _call(given, cwd)
            open_calls[call.call_id] = call
            return call
        case "tool_result":
            return _result(given, open_calls.pop(given.tool_call_id, None))
        case "user_prompt":
            return UserPrompt(given.text)
        case "agent_end":
            return AgentEnd(_text_of(given.final_text), given.stop_reason)
        case "file_change":
            return FileChange(tuple(resolve(cwd, path) for path in given.paths))
        case "session_resume":
            return SessionResume("branch_switch" if given.reason == "branch_switch" else "resume")
    return None


def _call(given: _Event, cwd: str) -> ToolCall:
    call = tools.tool_call(given.tool_call_id, given.tool_name, Raw(encode(given.input)), given.cwd or cwd, "")
    if given.command_truncated:
        call.command = "$truncated_command"  # its middle is gone, so nothing can be said of it
    return call


def _result(given: _Event, call: ToolCall | None) -> CallResult:
    text = _text_of(given.excerpt)
    result = CallResult(given.tool_call_id, is_error=bool(given.is_error), output=text)
    if call and call.action == "shell":
        tools.finish_command(result, text, is_success=given.is_error is False)
    return result


def _text_of(given: _Excerpt | str | None) -> str:
    if isinstance(given, _Excerpt):
        return given.text
    return given or ""
