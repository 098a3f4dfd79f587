"""Turns the rows of a Gemini CLI session into events, a few rows at a time.

The file is a log of edits to the model's history. Those that take something back are not applied, since the work was
done all the same. A reply is written again as its calls go on, and a compaction writes copies of old messages under new
ids, so most of this is about taking each thing once. `hosts.json_lines` says what every such reader promises.
"""

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    MessageSize,
    Offered,
    ToolCall,
    Usage,
    Used,
    UserPrompt,
)
from stillgreen.hosts.command_hooks.wire import is_sent_back
from stillgreen.hosts.gemini_cli import rows, tools
from stillgreen.hosts.gemini_cli.edits import EditArguments, EditDisplay
from stillgreen.hosts.gemini_cli.rows import Call, Row, Tokens
from stillgreen.hosts.json_lines import LineFormat, ReaderSetup
from stillgreen.hosts.offers import injection
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.hosts.sizes import attach_sizes, raw_tokens
from stillgreen.util.jsonl import decode_part
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import estimate_tokens

#: How the messages begin that the host writes in the user's name.
_NOT_TYPED = ("<session_context>", "This is the Gemini CLI. We are setting up", "System: ")
_TYPED_COMMAND = lazy_pattern(
    r"(?s)I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)\n```"
)
_KEPT_IDS = 16
_TEXT = Decoder(str)


class ReaderState(Struct, omit_defaults=True):
    """All that the reader remembers from one row to the next."""

    #: For each message that has been met, whether its tokens have been counted.
    messages: dict[str, bool] = {}
    #: For each call that has been met, whether its result has been given.
    calls: dict[str, bool] = {}
    #: The latest reply's text and time. It closes the turn, unless a call turns out to belong to it.
    closing: tuple[str, str] | None = None
    #: The rows are the copies that follow a compaction's summary.
    is_in_copies: bool = False
    #: Sizes that wait for an event to travel on.
    sizes: list[MessageSize] = []


class GeminiReader:
    """Reads one of a recording's transcripts."""

    def __init__(self, setup: ReaderSetup, state: ReaderState) -> None:
        self._setup = setup
        self._state = state
        self._cwd = setup.transcript.cwd or setup.recording.transcript.cwd
        self._agent = "" if setup.is_main else setup.transcript.id
        self._wants_sizes = setup.options.sizes and setup.is_main
        self._wants_offers = setup.options.offers and setup.is_main

    def feed(self, new_rows: list[Row], /) -> list[Event]:
        """Take the next rows, and return the events that they complete."""
        events = [event for row in new_rows for event in self._row(row)]
        for event in events:
            event.agent = self._agent
        return events

    def finish(self) -> list[Event]:
        """Return the last closing message, which only the end shows to be one."""
        return self._close_turn()

    def trim(self) -> None:
        """Keep the ids of the latest messages, which are all that may be written again."""
        self._state.messages = dict(list(self._state.messages.items())[-_KEPT_IDS:])

    def _row(self, row: Row) -> list[Event]:
        state = self._state
        if row.metadata or row.patch:
            # Live, the ids of old messages are not kept, so a whole history would be counted again.
            history = row.metadata.messages if row.metadata and not self._setup.is_live else []
            events = [event for message in history for event in self._row(message)]
            state.is_in_copies = False
            return events
        if state.is_in_copies and row.tokens is None and not row.tool_calls:
            state.messages[row.id] = False
            return []
        state.is_in_copies = False
        is_new = row.id not in state.messages
        state.messages.setdefault(row.id, False)
        if row.type == "gemini":
            return self._reply(row, is_new=is_new)
        if row.type == "user" and is_new:
            return self._user_message(row)
        if row.type in ("info", "error") and is_new:
            return self._remark(row)
        return []

    def _user_message(self, row: Row) -> list[Event]:
        parts = rows.parts_of(row.content)
        if any(part.function_response for part in parts):  # the reply that asked has the same results
            self._state.closing = None
            return []
        text = rows.text_of(parts)
        events = self._close_turn()
        if rows.is_summary(text):
            self._state.is_in_copies = True
            compactions: list[Event] = [] if self._agent else [Compaction(timestamp=row.timestamp)]
            attach_sizes(self._state.sizes, compactions)
            self._measure(MessageSize("user", estimate_tokens(text)), [])
            return events + compactions
        if self._setup.is_live or self._agent:
            return events
        said = self._what_the_user_did(row, text)
        self._measure(MessageSize("user", estimate_tokens(text)), said)
        return events + said + self._injections(text, row.timestamp)

    def _what_the_user_did(self, row: Row, text: str) -> list[Event]:
        if typed := _TYPED_COMMAND.fullmatch(text):
            call = ToolCall(row.id, TYPED_TOOL, "shell", self._cwd, command=typed[1], timestamp=row.timestamp)
            return [call, CallResult(row.id, output=typed[2], cut=True, timestamp=row.timestamp)]
        prompt = rows.without_hook_texts(rows.text_of(rows.parts_of(row.display_content)) or text)
        if not prompt or prompt.startswith(_NOT_TYPED) or is_sent_back(prompt):
            return []
        return [UserPrompt(prompt, timestamp=row.timestamp)]

    def _remark(self, row: Row) -> list[Event]:
        """Read a line that was shown to the user alone."""
        text = rows.text_of(rows.parts_of(row.content))
        if self._agent or not text.startswith(("Request cancelled", "[API Error")):
            return []
        return self._close_turn() or [
            AgentEnd("", "aborted" if row.type == "info" else "error", timestamp=row.timestamp)
        ]

    def _reply(self, row: Row, *, is_new: bool) -> list[Event]:
        state = self._state
        self._setup.findings.has_replies = True
        events: list[Event] = []
        if row.tokens and not state.messages[row.id]:
            state.messages[row.id] = True
            events.append(_usage(row, row.tokens))
        if self._setup.is_live:
            return events
        if is_new:
            text = rows.text_of(rows.parts_of(row.content))
            state.closing = (text, row.timestamp) if text.strip() and not self._agent else None
            self._measure(MessageSize("assistant", estimate_tokens(text), row.id), events)
        new_calls = [call for call in row.tool_calls if call.id not in state.calls]
        if new_calls:
            state.closing = None
            events += self._calls(row, new_calls)
        for call in row.tool_calls:
            if call.has_ended and not state.calls[call.id]:
                state.calls[call.id] = True
                events += self._result(call, max(call.timestamp, row.timestamp))
        return events

    def _calls(self, row: Row, new_calls: list[Call]) -> list[Event]:
        """The calls of one reply run side by side, but an edit runs alone, as does a call that asks to."""
        events: list[Event] = []
        follows_lone_call = False
        for stored in new_calls:
            self._state.calls[stored.id] = False
            call = tools.tool_call(stored.id, stored.name, stored.args, self._cwd, row.timestamp)
            arguments = tools.arguments_of(stored.args)
            follows_lone_call = follows_lone_call or call.action == "edit" or arguments.wait_for_previous
            call.waits = follows_lone_call and bool(events)
            if call.action == "edit":
                call.edit = EditArguments(stored.args)
            events.append(call)
            self._measure(MessageSize("assistant", raw_tokens(stored.args), row.id), [])
            if self._wants_offers:
                events.append(Used("tool", stored.name, "tool-called", timestamp=row.timestamp))
            if self._wants_offers and stored.name == "activate_skill":
                events.append(Used("skill", arguments.name, "skill-activated", timestamp=row.timestamp))
        attach_sizes(self._state.sizes, events)
        return events

    def _result(self, stored: Call, time: str) -> list[Event]:
        call = tools.tool_call(stored.id, stored.name, stored.args, self._cwd, time)
        result = CallResult(stored.id, is_error=stored.status != "success", timestamp=time)
        is_text_needed = call.action == "shell" or result.is_error or self._wants_sizes or self._wants_offers
        told = rows.results_of(rows.parts_of(stored.result)) if is_text_needed else ""
        if call.action == "shell":
            tools.finish_command(result, call.command, told, decode_part(stored.result_display, _TEXT))
            if stored.status == "cancelled" and "User denied" not in told:  # it may have begun
                result.outcome = "interrupted"
        elif result.is_error:
            result.output = told
        elif call.action == "edit":
            result.edit = EditDisplay(stored.result_display)
        if call.action == "delegate":
            result.hidden_checks = all(each.id != stored.agent_id for each in self._setup.recording.subagents)
        events: list[Event] = [result]
        self._measure(MessageSize("tool", estimate_tokens(told), stored.id), events)
        plan = None if result.is_error or self._agent else tools.plan_update(stored.name, stored.args)
        if plan:
            plan.timestamp = time
            events.append(plan)
        return events + self._injections(told, time)

    def _close_turn(self) -> list[Event]:
        closing = self._state.closing
        self._state.closing = None
        return [AgentEnd(closing[0], timestamp=closing[1])] if closing else []

    def _measure(self, size: MessageSize, events: list[Event]) -> None:
        if self._wants_sizes:
            self._state.sizes.append(size)
            attach_sizes(self._state.sizes, events)

    def _injections(self, text: str, time: str) -> list[Event]:
        """The host stores no list of tools or skills, so only what hooks have added is known as an offer."""
        added = rows.hook_texts(text) if self._wants_offers else []
        pieces = tuple(injection(each, "hook:context") for each in added)
        return [Offered("messages", pieces, piles_up=True, timestamp=time)] if pieces else []


def _usage(row: Row, tokens: Tokens) -> Usage:
    return Usage(
        reply=row.id,
        input=max(0, tokens.input - tokens.cached) + tokens.tool,
        cache_read=tokens.cached,
        output=tokens.output + tokens.thoughts,
        timestamp=row.timestamp,
    )


def _upgrade(reply: str, tokens: tuple[int, ...]) -> ReaderState:
    return ReaderState()


FORMAT = LineFormat(
    rows=rows.ROW,
    known_types=rows.KNOWN_TYPES,
    state_type=ReaderState,
    reader=GeminiReader,
    upgrade=_upgrade,
    hooks_omit_compactions=True,
)
