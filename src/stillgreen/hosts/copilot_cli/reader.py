"""Turns the rows of a Copilot CLI session into events, a few rows at a time.

A subagent's rows are in the same file as its parent's. `hosts.json_lines` says what every such reader promises. Live,
it gives usage alone, since the ids of calls here are not known to hooks.
"""

from msgspec import Struct, field

from stillgreen.core.events import (
    AgentEnd,
    Compaction,
    Event,
    MessageSize,
    Offered,
    SessionResume,
    Used,
    UserPrompt,
)
from stillgreen.hosts.copilot_cli.calls import Calls
from stillgreen.hosts.copilot_cli.rows import DATA, ROW, Data, Row
from stillgreen.hosts.copilot_cli.usage import UsageCount
from stillgreen.hosts.json_lines import LineFormat, ReaderSetup
from stillgreen.hosts.offers import injection
from stillgreen.hosts.sizes import attach_sizes, raw_tokens
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve
from stillgreen.util.text import estimate_tokens

_TYPES_WITH_USAGE = ("session.usage_record", "session.compaction_complete", "session.shutdown", "assistant.message")
KNOWN_TYPES = frozenset(
    (
        *_TYPES_WITH_USAGE,
        *("session.start", "session.resume", "session.context_changed", "session.task_complete", "session.error"),
        *("user.message", "abort", "hook.end", "system.notification", "subagent.started", "skill.invoked"),
        *("tool.execution_start", "tool.user_requested", "tool.execution_complete"),
    )
)


class ReaderState(Struct, omit_defaults=True):
    """All that the reader remembers from one row to the next."""

    cwd: str = ""
    calls: Calls = field(default_factory=Calls)
    usage: UsageCount = field(default_factory=UsageCount)
    #: Why a hook sent the agent back. It comes again as if the user had typed it.
    sent_back: str = ""
    #: A reply with no calls, and its time. It closes the turn, unless more of the model's follows.
    closing: tuple[str, str] | None = None
    #: Sizes that wait for an event to travel on.
    sizes: list[MessageSize] = []


class CopilotReader:
    """Reads one session."""

    def __init__(self, setup: ReaderSetup, state: ReaderState) -> None:
        self._setup = setup
        self._state = state
        self._types = _TYPES_WITH_USAGE if setup.is_live else KNOWN_TYPES

    def feed(self, rows: list[Row]) -> list[Event]:
        """Take the next rows, and return the events that they complete."""
        return [event for row in rows if row.type in self._types for event in self._row(row)]

    def finish(self) -> list[Event]:
        """Return what was held back in case more would come."""
        return self._state.calls.give_up_on_outputs() + self._close_turn()

    def trim(self) -> None:
        """Do nothing, since a live reader remembers nothing that grows."""

    def _row(self, row: Row) -> list[Event]:
        data = decode_part(row.data, DATA)
        if data is None:
            self._setup.findings.skipped_lines += row.type != "hook.end"  # a hook may print anything
            return []
        agent = row.agent_id or data.parent_tool_call_id or ""
        events: list[Event] = [*self._state.usage.take(row, data, is_live=self._setup.is_live)]
        if not self._setup.is_live:
            events += self._of_calls(row, data)
        for event in events:
            event.agent = agent
        if self._setup.is_live or agent:
            return events
        events = self._of_conversation(row, data) + events
        if self._setup.options.sizes:
            self._measure(row, data, events)
        if self._setup.options.offers:
            events += _offers_and_uses(row, data)
        return events

    def _of_calls(self, row: Row, data: Data) -> list[Event]:
        calls = self._state.calls
        match row.type:
            case "tool.execution_start" | "tool.user_requested" if data.tool_call_id not in calls.open:
                return [calls.start(data, self._state.cwd or self._setup.transcript.cwd, row.timestamp)]
            case "tool.execution_complete":
                return calls.complete(data, row.timestamp)
            case "system.notification" if data.kind:
                calls.notify(data.kind.shell_id, data.kind.exit_code, row.timestamp)
            case "subagent.started":
                calls.delegations.append(data.tool_call_id)
        return []

    def _of_conversation(self, row: Row, data: Data) -> list[Event]:
        state = self._state
        time = row.timestamp
        if folder := data.context.cwd if data.context else data.cwd:
            state.cwd = resolve("", folder)
        match row.type:
            case "user.message":
                return self._close_turn() + self._prompt(data, time)
            case "assistant.message":
                return self._reply(data, time)
            case "tool.execution_start" if state.closing and data.tool_name.startswith("read_"):
                return self._close_turn()  # the agent had stopped, and the host wakes it with a command's output
            case "tool.execution_start":
                state.closing = None
            case "tool.user_requested" | "session.shutdown":
                return self._close_turn()
            case "session.task_complete":
                state.closing = (data.summary, time)
            case "session.resume":
                return [*self.finish(), SessionResume("resume", timestamp=time)]
            case "session.compaction_complete" if data.success:
                return [*self._close_turn(), Compaction(timestamp=time)]
            case "abort":
                return self._close_turn() or [AgentEnd("", "aborted", timestamp=time)]
            case "session.error":
                return self._close_turn() or [AgentEnd("", "error", timestamp=time)]
            case "hook.end" if data.output and data.output.decision == "block":
                state.sent_back = data.output.reason or ""
        return []

    def _prompt(self, data: Data, time: str) -> list[Event]:
        is_typed = data.source in (None, "user") and not data.is_autopilot_continuation
        if not is_typed or not data.content or data.content == self._state.sent_back:
            return []
        return [UserPrompt(data.content, steering=data.delivery == "steering", timestamp=time)]

    def _reply(self, data: Data, time: str) -> list[Event]:
        self._setup.findings.has_replies = True
        if data.tool_requests:
            self._state.closing = None
            return []
        if data.content:
            self._state.closing = (data.content, time)
        return self._state.calls.give_up_on_outputs()

    def _close_turn(self) -> list[Event]:
        closing = self._state.closing
        self._state.closing = None
        return [AgentEnd(closing[0], timestamp=closing[1])] if closing else []

    def _measure(self, row: Row, data: Data, events: list[Event]) -> None:
        sizes = self._state.sizes
        match row.type:
            case "user.message":
                sizes.append(MessageSize("user", estimate_tokens(data.content)))
            case "assistant.message":
                tokens = estimate_tokens(data.content) + raw_tokens(*data.tool_requests or ())
                sizes.append(MessageSize("assistant", tokens, row.id))
            case "tool.execution_complete" if data.result:
                sizes.append(MessageSize("tool", estimate_tokens(data.result.content), data.tool_call_id))
        attach_sizes(sizes, events)
        if data.summary_content:
            sizes.append(MessageSize("user", estimate_tokens(data.summary_content)))


def _offers_and_uses(row: Row, data: Data) -> list[Event]:
    """The host stores no list of tools or skills, so only what hooks have added is known as an offer."""
    match row.type:
        case "tool.execution_start":
            return [Used("tool", data.tool_name, "tool-called", timestamp=row.timestamp)]
        case "skill.invoked":
            return [Used("skill", data.name, "skill-activated", timestamp=row.timestamp)]
        case "hook.end" if data.output and data.output.additional_context:
            piece = injection(data.output.additional_context, "hook:context")
            return [Offered("messages", (piece,), piles_up=True, timestamp=row.timestamp)]
    return []


def _upgrade(reply: str, tokens: tuple[int, ...]) -> ReaderState:
    return ReaderState()


FORMAT = LineFormat(rows=ROW, known_types=KNOWN_TYPES, state_type=ReaderState, reader=CopilotReader, upgrade=_upgrade)
