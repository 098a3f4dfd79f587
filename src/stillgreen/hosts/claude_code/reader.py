"""Turns the rows of a Claude Code transcript into events, a few rows at a time.

`hosts.json_lines` says what every such reader promises. What is special here:

* A reply is split over several rows, each of which repeats its usage. Only a rise is reported.
* Older versions do not mark the end of a turn. A reply with text and no call is held back, and becomes the closing
  message when the user speaks, another reply begins, or the transcript ends.
* A subagent's rows may be both in its own file and, wrapped as `progress`, in its parent's. They count once.

Live, hooks bring the agent's calls and results, so those are passed over. What remains is usage, the commands that
the user typed, and the results of background commands that ended in the middle of a turn.
"""

import re

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    FileChange,
    StopReason,
    ToolCall,
    Usage,
    UserPrompt,
)
from stillgreen.hosts.claude_code import tools
from stillgreen.hosts.claude_code.calls import ClaudeCallPairer
from stillgreen.hosts.claude_code.rows import KNOWN_TYPES, ROW, SYNTHETIC, Attachment, Block, Message, Row
from stillgreen.hosts.claude_code.state import Closing, ReaderState, TypedCommand
from stillgreen.hosts.json_lines import LineFormat, ReaderSetup
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.util.jsonl import content_text
from stillgreen.util.paths import resolve
from stillgreen.util.text import replace_surrogates

_INTERRUPTION = "[Request interrupted"
#: Claude Code writes these in the user's name, as whole messages and as blocks of a message.
_NOT_TYPED = ("<local-command-", "<system-reminder>", "Caveat: The messages below", _INTERRUPTION)
_ADDED_BLOCKS = ("<ide_", "<system-reminder>")
_SLASH_COMMAND_PART = r"(?s)<command-(name|args)>(.*?)</command-\1>"


class ClaudeReader:
    """Reads one file of a session."""

    def __init__(self, setup: ReaderSetup, state: ReaderState) -> None:
        self._setup = setup
        self._state = state
        self._is_main = setup.is_main
        self._is_live = setup.is_live
        #: A subagent's file that is read without its parent's is a session in its own right.
        self._owns_sidechain = setup.is_live or bool(setup.recording.transcript.parent)
        self._measures = setup.options.sizes and setup.is_main
        self._notes_offers = setup.options.offers
        self._out: list[Event] = []
        self._calls = ClaudeCallPairer(setup, state, self._out)
        if not state.cwd:
            state.cwd = state.recorded_cwd = setup.transcript.cwd

    def feed(self, rows: list[Row]) -> list[Event]:
        """Take the next rows, and return the events that they complete."""
        if self._measures:
            return [event for row in rows for event in self._measured(row)]
        for row in rows:
            self._row(row)
        return self._drain()

    def finish(self) -> list[Event]:
        """End the last turn, and return its events."""
        self._end_turn()
        return self._drain_with_sizes() if self._measures else self._drain()

    def trim(self) -> None:
        """Cut the state down to what a live reader needs."""
        self._state.trim()
        self._calls = ClaudeCallPairer(self._setup, self._state, self._out)

    def _drain(self) -> list[Event]:
        events = self._out.copy()
        self._out.clear()
        return events

    def _measured(self, row: Row) -> list[Event]:
        from stillgreen.hosts.claude_code.sizes import sizes_of

        if row.message and row.message.model != SYNTHETIC and self._speaks_to_user(row):
            self._state.sizes += sizes_of(row, row.message)
        self._row(row)
        return self._drain_with_sizes()

    def _drain_with_sizes(self) -> list[Event]:
        from stillgreen.hosts.sizes import attach_sizes

        events = self._drain()
        attach_sizes(self._state.sizes, events)
        return events

    def _row(self, row: Row) -> None:
        if row.type == "progress":
            relayed = self._unwrap(row)
            if relayed is None:
                return
            row = relayed
        state = self._state
        if row.timestamp:
            state.time = row.timestamp
        if row.cwd and row.cwd != state.recorded_cwd:
            state.recorded_cwd = row.cwd
            state.cwd = resolve("", row.cwd)
        if self._notes_offers:
            self._note_offers(row)

        kind = row.type
        if kind == "assistant" and row.message:
            self._assistant(row, row.message)
        elif kind == "user" and row.message:
            self._user(row, row.message)
        elif kind == "attachment" and row.attachment:
            self._attachment(row, row.attachment)
        elif kind == "system" and row.subtype == "compact_boundary" and self._is_main:
            self._out.append(Compaction(timestamp=state.time))

    def _unwrap(self, progress: Row) -> Row | None:
        """Return the subagent's row that is inside a `progress` row. Live, its own file is followed instead."""
        inner = progress.data and progress.data.message
        if type(inner) is not Row or self._is_live:
            return None
        self._state.shared.relayed.add(progress.parent_call or "")
        inner.cwd = progress.cwd
        inner.is_sidechain = True
        inner.parent_call = progress.parent_call
        return inner

    def _note_offers(self, row: Row) -> None:
        from stillgreen.hosts.claude_code.offers import offers_and_uses

        noted = self._state.shared.noted
        if row.uuid in noted:  # a subagent's row may be in two files
            return
        noted.add(row.uuid or "")
        for event in offers_and_uses(row, is_main=self._speaks_to_user(row)):
            event.timestamp = self._state.time
            self._out.append(event)

    def _speaks_to_user(self, row: Row) -> bool:
        """Say whether a row is of the conversation with the user, and not of a subagent's."""
        return self._is_main and (not row.is_sidechain or self._owns_sidechain)

    def _assistant(self, row: Row, message: Message) -> None:
        state = self._state
        to_user = self._speaks_to_user(row)
        if message.model == SYNTHETIC or row.is_api_error_message:
            if to_user and row.is_api_error_message:
                self._end_turn("error")
            return
        self._setup.findings.has_replies = True
        agent = "" if to_user else row.parent_call or self._setup.transcript.id
        if to_user and message.id != state.reply:
            state.reply = message.id
            if state.closing:
                self._end_turn()
        if message.usage != state.counted_usage or message.id != state.counted_reply:
            self._count_usage(row, message, agent)
        if self._is_live:
            return

        may_close = to_user and message.stop_reason != "tool_use"
        for block in message.blocks():
            if block.type == "tool_use":
                self._calls.call(block, agent)
                if to_user:
                    state.closing = None
            elif block.type == "text" and block.text and may_close:
                self._extend_closing(block.text, message)

    def _extend_closing(self, text: str, message: Message) -> None:
        state = self._state
        if state.closing:
            text = f"{state.closing.text}\n\n{text}"
        reason: StopReason = "length" if message.stop_reason == "max_tokens" else "stop"
        state.closing = Closing(text, reason, state.time)

    def _count_usage(self, row: Row, message: Message, agent: str) -> None:
        """Report a reply's tokens. Some of its rows have placeholders, so each count is taken at its highest."""
        state = self._state
        state.counted_usage = message.usage
        state.counted_reply = message.id or row.uuid
        if message.usage is None:
            return
        reply = state.counted_reply or replace_surrogates(f"{self._setup.transcript.path}@{state.time}")
        highest = rise = message.usage.tokens()
        if counted := state.shared.usage.get(reply):
            highest = tuple(map(max, highest, counted))
            if highest == counted:
                return
            rise = tuple(map(int.__sub__, highest, counted))
        state.shared.usage[reply] = highest
        usage = Usage(reply, *rise, agent=agent, timestamp=state.time)
        usage.cache_write_hour = min(usage.cache_write, message.usage.written_for_an_hour())
        self._out.append(usage)

    def _user(self, row: Row, message: Message) -> None:
        content = message.content or ""
        if isinstance(content, str):
            self._user_text(row, content)
        elif not self._take_results(row, content):
            texts = [block.text for block in content if block.text and not block.text.startswith(_ADDED_BLOCKS)]
            self._user_text(row, "\n".join(texts))

    def _take_results(self, row: Row, blocks: list[Block]) -> bool:
        """Pair the results among `blocks` with their calls. Say whether there were any."""
        has_results = False
        for block in blocks:
            if block.type == "tool_result":
                has_results = True
                if not self._is_live:
                    self._calls.result(block, row.tool_use_result)
        return has_results

    def _user_text(self, row: Row, text: str) -> None:
        if text.startswith(tools.NOTICE_TAGS):
            self._end_turn()
            if not self._is_live:  # a notification that begins a turn has a hook, as a prompt does
                self._calls.notifications(text)
        elif self._speaks_to_user(row) and not row.is_compact_summary:
            self._end_turn("aborted" if text.startswith(_INTERRUPTION) else None)
            if not row.is_meta:
                self._typed(row, text)

    def _typed(self, row: Row, text: str) -> None:
        if text.startswith("<bash-input>"):
            self._typed_command(row, tools.without_shell_tags(text))
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            self._typed_output(tools.without_shell_tags(text))
        elif text.startswith("<command-"):
            self._slash_command(text)
        elif text.strip() and not text.startswith(_NOT_TYPED):
            self._out.append(UserPrompt(text, timestamp=self._state.time))

    def _typed_command(self, row: Row, command: str) -> None:
        state = self._state
        call_id = row.uuid or f"typed@{state.time}"
        state.typed = TypedCommand(call_id=call_id, command=command, cwd=state.cwd, time=state.time)
        if not self._is_live:
            self._out.append(_call_of(state.typed))

    def _typed_output(self, output: str) -> None:
        typed = self._state.typed
        if self._is_live:  # a call is given together with its result, even if an earlier sync read it
            if typed is None:
                return
            self._out.append(_call_of(typed))
        self._out.append(CallResult(typed.call_id if typed else "", output=output, timestamp=self._state.time))

    def _slash_command(self, text: str) -> None:
        # Built-in commands such as /model put their name in front; those that prompt the model do not.
        parts = dict(re.findall(_SLASH_COMMAND_PART, text))
        if text.startswith("<command-message>") and "name" in parts:
            prompt = f"{parts['name']} {parts.get('args', '')}".strip()
            self._out.append(UserPrompt(prompt, timestamp=self._state.time))

    def _attachment(self, row: Row, attachment: Attachment) -> None:
        state = self._state
        if attachment.type == "edited_text_file" and attachment.filename:
            self._out.append(FileChange((resolve(state.cwd, attachment.filename),), timestamp=state.time))
        elif attachment.type == "queued_command":
            text = content_text(attachment.prompt)
            if text.startswith(tools.NOTICE_TAGS):
                self._calls.notifications(text)
            elif text.strip() and self._speaks_to_user(row):
                self._out.append(UserPrompt(text, steering=True, timestamp=state.time))

    def _end_turn(self, cut_short: StopReason | None = None) -> None:
        """Give the closing message that was held back, if there is one or if the turn was `cut_short`."""
        state = self._state
        self._calls.end_turn()
        closing = state.closing
        state.closing = None
        if cut_short:
            self._out.append(AgentEnd(closing.text if closing else "", cut_short, timestamp=state.time))
        elif closing:
            self._out.append(AgentEnd(closing.text, closing.reason, timestamp=closing.time))


def _call_of(typed: TypedCommand) -> ToolCall:
    return ToolCall(typed.call_id, TYPED_TOOL, "shell", cwd=typed.cwd, command=typed.command, timestamp=typed.time)


FORMAT = LineFormat(
    rows=ROW, known_types=KNOWN_TYPES, state_type=ReaderState, reader=ClaudeReader, upgrade=ReaderState.after_reply
)
