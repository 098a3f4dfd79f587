"""Reads a Pi session. State follows the active branch; tokens and writes count on every branch."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    MessageSize,
    Offered,
    Outcome,
    StopReason,
    ToolCall,
    Usage,
    Used,
    UserPrompt,
)
from stillgreen.hosts.base import Recording, TokenCount
from stillgreen.hosts.offers import injection
from stillgreen.hosts.pi import tools
from stillgreen.hosts.pi.offers import system_notes
from stillgreen.hosts.pi.tree import active_branch
from stillgreen.hosts.sizes import Sizes, content_tokens
from stillgreen.util.jsonl import content_text, decode_part, read_rows
from stillgreen.util.text import estimate_tokens
from stillgreen.util.times import iso_time

_STOP_REASONS: dict[str | None, StopReason] = {
    "stop": "stop",
    "length": "length",
    "error": "error",
    "aborted": "aborted",
}


class _Usage(Struct, rename="camel", gc=False):
    input: TokenCount = 0
    cache_read: TokenCount = 0
    cache_write: TokenCount = 0
    output: TokenCount = 0


class _Block(Struct, gc=False):
    """A block of a reply, or a call that a `codemode` script made."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Raw = Raw()
    status: str = ""
    error: str = ""


class _Nested(Struct, gc=False):
    calls: list[_Block] = []


class _Message(Struct, rename="camel", gc=False):
    role: str = ""
    timestamp: float | str | None = None
    content: Raw = Raw()
    usage: _Usage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool | None = None
    nested_calls: _Nested | None = None
    command: str = ""
    output: str = ""
    exit_code: int | None = None
    cancelled: bool | None = None
    sections: Raw = Raw()
    tools_added: Raw = Raw()
    tools_removed: Raw = Raw()


class _Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: str | None = None
    message: _Message | None = None
    usage: _Usage | None = None
    summary: Raw = Raw()
    custom_type: str | None = None
    content: Raw = Raw()


ENTRY = Decoder(_Entry, strict=False)
_BLOCKS: Decoder[list[_Block] | str] = Decoder(list[_Block] | str)
_KNOWN_TYPES = frozenset({"message", "compaction", "branch_summary", "usage"})


def read(recording: Recording) -> Iterator[Event]:
    branch = active_branch(recording)
    recording.leaf = branch.leaf
    reader, sizes = _Reader(recording), Sizes()
    for entry in chain.from_iterable(read_rows(recording.transcript.path, ENTRY, _KNOWN_TYPES, recording)):
        if reader.past_leaf:
            continue  # read on, so that a torn last line is still counted
        active = branch.holds(entry.id)
        events = list(reader.events(entry, active=active))
        if recording.sizes and active:
            sizes.waiting += [_size_of(entry, entry.message)] if entry.message else []
            sizes.attach(events)
            sizes.waiting += [MessageSize("user", content_tokens(entry.summary))] if entry.summary else []
        if recording.offers:
            events += _notes(entry, events, active)
        yield from events
        reader.past_leaf = entry.id is not None and entry.id == branch.leaf and entry.type != "session"


def _notes(entry: _Entry, events: list[Event], active: bool) -> list[Event]:
    notes: list[Event] = [
        Used("tool", e.tool, "tool-called") for e in events if isinstance(e, ToolCall) and e.tool != "!"
    ]
    if active and entry.message and entry.message.role == "system":
        notes += system_notes(entry.message.sections, entry.message.tools_added, entry.message.tools_removed)
    elif active and entry.type == "custom_message":
        notes.append(
            Offered("messages", (injection(content_text(entry.content), f"pi:{entry.custom_type}"),), piles_up=True)
        )
    for event in events:
        if isinstance(event, UserPrompt) and event.text.startswith('<skill name="'):
            notes.append(Used("skill", event.text.split('"')[1], "skill-activated"))
    return notes


def _size_of(entry: _Entry, message: _Message) -> MessageSize:
    tokens = content_tokens(message.content) + estimate_tokens(message.command + message.output)
    if message.role == "assistant":
        return MessageSize("assistant", tokens, f"{entry.id or ''}@{entry.timestamp}")
    if message.role == "toolResult":
        return MessageSize("tool", tokens, message.tool_call_id)
    return MessageSize("user", 0 if message.role == "system" else tokens)


def usage_of(entry: _Entry, time: str) -> Iterator[Usage]:
    if usage := entry.message.usage if entry.message else entry.usage:
        # A fork copies entries whole, so the same id and time in two files is the same reply.
        yield Usage(
            f"{entry.id or ''}@{time}", usage.input, usage.cache_read, usage.cache_write, usage.output, timestamp=time
        )


def typed_command(message: _Message, call_id: str, cwd: str, time: str) -> tuple[ToolCall, CallResult]:
    outcome: Outcome = "interrupted" if message.cancelled else "finished"
    result = CallResult(call_id, outcome, bool(message.exit_code), message.exit_code, message.output, timestamp=time)
    return ToolCall(call_id, "!", "shell", cwd, command=message.command, timestamp=time), result


class _Reader:
    def __init__(self, recording: Recording) -> None:
        self.past_leaf = False
        self._recording = recording
        self._cwd = recording.transcript.cwd
        self._open: dict[str, ToolCall] = {}
        self._time = ""

    def events(self, entry: _Entry, *, active: bool) -> Iterator[Event]:
        message = entry.message if entry.type == "message" else None
        stamp = message.timestamp if message else None
        self._time = entry.timestamp or (iso_time(stamp) if isinstance(stamp, float) else self._time)
        own_id = f"{entry.id or ''}@{self._time}"
        yield from usage_of(entry, self._time)
        if message is None:
            if entry.type == "compaction" and active:
                yield Compaction(timestamp=self._time)
        elif message.role == "user" and active:
            yield UserPrompt(content_text(message.content), timestamp=self._time)
        elif message.role == "assistant":
            yield from self._reply(message, active)
        elif message.role == "toolResult":
            yield from self._result(message, active)
        elif message.role == "bashExecution":
            call, result = typed_command(message, own_id, self._cwd, self._time)
            call.abandoned = not active
            yield from (call, result)

    def _reply(self, message: _Message, active: bool) -> Iterator[Event]:
        self._recording.has_replies = True
        blocks = decode_part(message.content, _BLOCKS) or []
        if isinstance(blocks, str):
            blocks = [_Block("text", blocks)]
        reason = _STOP_REASONS.get(message.stop_reason)
        for block in blocks if reason not in ("error", "aborted") else ():  # those replies' calls never run
            if block.type == "toolCall" and (call := self._call(block, active)):
                self._open[call.call_id] = call
                yield call
        if reason and active and (reason != "stop" or all(block.type != "toolCall" for block in blocks)):
            yield AgentEnd("\n".join(b.text for b in blocks if b.type == "text"), reason, timestamp=self._time)

    def _call(self, block: _Block, active: bool) -> ToolCall | None:
        call = tools.tool_call(block.id, block.name, block.arguments, self._cwd, self._time)
        call.abandoned = not active
        return call if active or call.action in ("edit", "shell") else None

    def _result(self, message: _Message, active: bool) -> Iterator[Event]:
        for nested in message.nested_calls.calls if message.nested_calls else ():
            if call := self._call(nested, active):
                yield call
                # A nested call's output is not kept unless it failed.
                result = self._finish(call, nested.status == "error", nested.error)
                result.cut = not nested.error
                if nested.status == "unfinished":
                    result.outcome, result.exit_code = "interrupted", None
                yield result
        if call := self._open.pop(message.tool_call_id, None):
            wanted = call.action == "shell" or message.is_error
            yield self._finish(call, bool(message.is_error), content_text(message.content) if wanted else "")
        elif self._recording.skipped_lines and message.tool_name in ("bash", "edit", "write"):
            yield CallResult(message.tool_call_id, hidden_checks=True, timestamp=self._time)

    def _finish(self, call: ToolCall, is_error: bool, text: str) -> CallResult:
        result = CallResult(call.call_id, is_error=is_error, output=text, timestamp=self._time)
        if call.action == "shell":
            tools.finish_command(result, text)
        return result
