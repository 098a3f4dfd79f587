"""Turns the entries of a Pi session into events, a few entries at a time.

A session is a tree. The goal, the checks and the claims follow its active branch; tokens and writes count on every
branch, since neither is undone when the user goes back.

`hosts.json_lines` says what every such reader promises. Here that holds for a given branch, and no further:

* Which branch is active is not incremental. The last entry decides it, so one more line can abandon entries that have
  been read. An audit therefore finds the branch first, in a pass over the whole file that decodes only the ids. The
  branch is no part of the state. A state may be resumed on the same file, but not on one that has since branched.
* Live, there is no such pass. An entry is on the active branch at the moment when it is written, and the extension
  reports each switch of branch itself. So every new entry is taken as active, and reading is wholly incremental.
  The extension also brings the agent's calls and results. What remains is usage, and commands that the user typed.
"""

from msgspec import Struct

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    MessageSize,
    StopReason,
    ToolCall,
    Usage,
    UserPrompt,
)
from stillgreen.hosts.json_lines import LineFormat, ReaderSetup
from stillgreen.hosts.pi import tools
from stillgreen.hosts.pi.edits import EditArguments, EditDetails
from stillgreen.hosts.pi.rows import BLOCKS, ENTRY, KNOWN_TYPES, Block, Entry, Message
from stillgreen.hosts.pi.tree import EVERY_ENTRY, active_branch
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.util.jsonl import content_text, decode_part
from stillgreen.util.times import iso_time

#: A reply that stops for another reason, such as a tool call, does not end the turn.
_STOP_REASONS: dict[str | None, StopReason] = {
    "stop": "stop",
    "length": "length",
    "error": "error",
    "aborted": "aborted",
}
#: Of a call that a script made. Any other status says neither.
_IS_ERROR_BY_STATUS = {"ok": False, "error": True}
_TOOLS_THAT_MAY_WRITE = ("bash", "edit", "write")


class ReaderState(Struct, omit_defaults=True):
    """All that the reader remembers from one entry to the next."""

    #: Of the latest entry that had one.
    time: str = ""
    #: For each call that has no result yet, whether it is a command.
    open_calls: dict[str, bool] = {}
    #: The branch's leaf has been read, and what follows is left out.
    is_past_leaf: bool = False
    #: Sizes that wait for an event to travel on.
    sizes: list[MessageSize] = []


class PiReader:
    """Reads one session. Raises InputError if it has no entry `setup.options.leaf`."""

    def __init__(self, setup: ReaderSetup, state: ReaderState) -> None:
        self._setup = setup
        self._state = state
        self._cwd = setup.transcript.cwd
        self._branch = EVERY_ENTRY if setup.is_live else active_branch(setup.transcript.path, setup.options.leaf)
        setup.findings.leaf = self._branch.leaf

    def feed(self, rows: list[Entry]) -> list[Event]:
        """Take the next entries, and return their events."""
        state = self._state
        options = self._setup.options
        out: list[Event] = []
        for entry in rows:
            if state.is_past_leaf:
                break
            is_active = self._branch.holds(entry.id)
            events = self._entry(entry, is_active)
            if options.sizes and is_active:
                self._measure(entry, events)
            out += events
            if options.offers:
                out += _offers_and_uses(entry, events, is_active)
            state.is_past_leaf = entry.id is not None and entry.id == self._branch.leaf and entry.type != "session"
        return out

    def finish(self) -> list[Event]:
        """Return nothing: every event is given with the entry that it comes from."""
        return []

    def trim(self) -> None:
        """Keep only the time, which is all that a live reader needs."""
        self._state.open_calls.clear()
        self._state.sizes.clear()

    def _measure(self, entry: Entry, events: list[Event]) -> None:
        from stillgreen.hosts.pi.sizes import measure

        measure(entry, events, self._state.sizes)

    def _entry(self, entry: Entry, is_active: bool) -> list[Event]:
        state = self._state
        message = entry.message if entry.type == "message" else None
        if entry.timestamp:
            state.time = entry.timestamp
        elif message and isinstance(message.timestamp, float):
            state.time = iso_time(message.timestamp)

        events: list[Event] = [*_usage_of(entry, state.time)]
        if message is None:
            if entry.type == "compaction" and is_active:
                events.append(Compaction(timestamp=state.time))
        elif message.role == "bashExecution":
            call, result = _typed_command(message, _entry_key(entry, state.time), self._cwd, state.time)
            call.abandoned = not is_active
            events += (call, result)
        elif not self._setup.is_live:
            events += self._conversation(message, is_active)
        return events

    def _conversation(self, message: Message, is_active: bool) -> list[Event]:
        if message.role == "assistant":
            return self._reply(message, is_active)
        if message.role == "toolResult":
            return [*self._nested_calls(message, is_active), *self._result(message)]
        if message.role == "user" and is_active:
            return [UserPrompt(content_text(message.content), timestamp=self._state.time)]
        return []

    def _reply(self, message: Message, is_active: bool) -> list[Event]:
        self._setup.findings.has_replies = True
        content = decode_part(message.content, BLOCKS) or []
        blocks = [Block("text", content)] if isinstance(content, str) else content
        requests = [block for block in blocks if block.type == "toolCall"]
        reason = _STOP_REASONS.get(message.stop_reason)

        events: list[Event] = []
        if reason not in ("error", "aborted"):  # those replies' calls never run
            for request in requests:
                if call := self._call(request, is_active):
                    self._state.open_calls[call.call_id] = call.action == "shell"
                    events.append(call)
        goes_on = reason == "stop" and requests
        if reason and is_active and not goes_on:
            text = "\n".join(block.text for block in blocks if block.type == "text")
            events.append(AgentEnd(text, reason, timestamp=self._state.time))
        return events

    def _call(self, block: Block, is_active: bool) -> ToolCall | None:
        """Describe a call, unless it is on an abandoned branch and cannot have left anything on disk."""
        call = tools.tool_call(block.id, block.name, block.arguments, self._cwd, self._state.time)
        call.abandoned = not is_active
        if call.tool == "edit":
            call.edit = EditArguments(block.arguments)
        return call if is_active or call.action in ("edit", "shell") else None

    def _nested_calls(self, message: Message, is_active: bool) -> list[Event]:
        if message.nested_calls is None:
            return []
        events: list[Event] = []
        for nested in message.nested_calls.calls:
            call = self._call(nested, is_active)
            if call is None:
                continue
            is_error = _IS_ERROR_BY_STATUS.get(nested.status)
            result = self._finished(call.call_id, nested.error, is_command=call.action == "shell", is_error=is_error)
            result.cut = not nested.error  # a nested call's output is not kept unless it failed
            if nested.status == "unfinished":
                result.outcome = "interrupted"
            events += (call, result)
        return events

    def _result(self, message: Message) -> list[Event]:
        call_id = message.tool_call_id
        is_command = self._state.open_calls.pop(call_id, None)
        if is_command is not None:
            is_error = message.is_error
            text = content_text(message.content) if is_command or is_error else ""
            result = self._finished(call_id, text, is_command=is_command, is_error=is_error)
            if message.tool_name == "edit" and message.details:
                result.edit = EditDetails(message.details)
            return [result]
        if self._setup.findings.skipped_lines and message.tool_name in _TOOLS_THAT_MAY_WRITE:
            # Its call may have been on a line that could not be read.
            return [CallResult(call_id, hidden_checks=True, timestamp=self._state.time)]
        return []

    def _finished(self, call_id: str, text: str, *, is_command: bool, is_error: bool | None) -> CallResult:
        result = CallResult(call_id, is_error=bool(is_error), output=text, timestamp=self._state.time)
        if is_command:
            tools.finish_command(result, text, is_success=is_error is False)
        return result


def _offers_and_uses(entry: Entry, events: list[Event], is_active: bool) -> list[Event]:
    from stillgreen.hosts.pi.offers import offers_and_uses

    return list(offers_and_uses(entry, events, is_active=is_active))


def _entry_key(entry: Entry, time: str) -> str:
    """Name an entry. A fork copies entries whole, so the same id and time in two files is the same entry."""
    return f"{entry.id or ''}@{time}"


def _usage_of(entry: Entry, time: str) -> list[Usage]:
    """Return the usage of a reply or a summary, or nothing if the entry has none."""
    tokens = entry.message.usage if entry.message else entry.usage
    if tokens is None:
        return []
    usage = Usage(
        reply=_entry_key(entry, time),
        input=tokens.input,
        cache_read=tokens.cache_read,
        cache_write=tokens.cache_write,
        output=tokens.output,
        cache_write_hour=min(tokens.cache_write, tokens.cache_write_hour or 0),
        timestamp=time,
    )
    return [usage]


def _typed_command(message: Message, call_id: str, cwd: str, time: str) -> tuple[ToolCall, CallResult]:
    """Return the call and the result of a command that the user typed, which Pi records as one message."""
    call = ToolCall(call_id, TYPED_TOOL, "shell", cwd=cwd, command=message.command, timestamp=time)
    result = CallResult(
        call_id,
        outcome="interrupted" if message.cancelled else "finished",
        is_error=bool(message.exit_code),
        exit_code=message.exit_code,
        output=message.output,
        timestamp=time,
    )
    return call, result


def _upgrade(reply: str, tokens: tuple[int, ...]) -> ReaderState:
    """Start afresh: Pi never repeats a reply's usage, so the offset alone says what has been counted."""
    return ReaderState()


FORMAT = LineFormat(rows=ENTRY, known_types=KNOWN_TYPES, state_type=ReaderState, reader=PiReader, upgrade=_upgrade)
