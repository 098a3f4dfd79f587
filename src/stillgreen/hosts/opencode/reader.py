"""Turns the messages of one OpenCode session into events.

OpenCode updates a message in place until it is complete, and a call holds its own result. So each message is read on
its own, and only a background command and a fork reach from one to the next.
"""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Struct

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    FileChange,
    MessageSize,
    Offered,
    SessionResume,
    StopReason,
    ToolCall,
    Usage,
    Used,
    UserPrompt,
)
from stillgreen.core.prompts import goal_among
from stillgreen.hosts.offers import injection
from stillgreen.hosts.opencode import tools
from stillgreen.hosts.opencode.edits import EditArguments, EditResult
from stillgreen.hosts.opencode.rows import TYPED_ROLE, CallState, Info, Message, Outcome, Part
from stillgreen.hosts.reading import TYPED_TOOL, Findings, ReadOptions, Recording, Transcript
from stillgreen.hosts.sizes import attach_sizes, content_tokens, raw_tokens
from stillgreen.util.paths import resolve
from stillgreen.util.text import estimate_tokens
from stillgreen.util.times import iso_time

#: In version 1, a message with this text comes before a command that the user typed.
_TYPED_COMMAND_FOLLOWS = "The following tool was executed by the user"
_STOP_REASONS: dict[str | None, StopReason] = {"stop": "stop", "length": "length", "content-filter": "error"}


class StoredSession(Struct):
    """A session's messages, from whichever store."""

    #: When it was made, in milliseconds since the epoch.
    created: float
    messages: Iterable[Message]

    def is_copy(self, message: Message) -> bool:
        """Say whether a message is one that a fork copied. It keeps its time, and so is older than its session."""
        return 0 < message.info.time.created < self.created


class SessionReader:
    """Reads one of a recording's transcripts."""

    def __init__(self, recording: Recording, transcript: Transcript, options: ReadOptions, findings: Findings) -> None:
        self._cwd = transcript.cwd
        self._agent = "" if transcript is recording.transcript else transcript.id
        self._subagents = {subagent.id for subagent in recording.subagents}
        self._options = options
        self._findings = findings
        #: The call of each command that is in the background, by OpenCode's id for its shell.
        self._background: dict[str, str] = {}
        self._awaits_typed_command = False
        #: Sizes that wait for an event to travel on.
        self._sizes: list[MessageSize] = []

    def read(self, session: StoredSession) -> Iterator[Event]:
        """Yield a session's events. Of what a fork has copied, only the goal is taken."""
        fork = None
        copied_prompts = []
        for message in session.messages:
            if session.is_copy(message):
                fork = fork or SessionResume("fork", timestamp=iso_time(session.created))
                if prompt := _prompt_of(message):
                    copied_prompts.append(prompt)
                    fork.goal = goal_among(copied_prompts)
                continue
            if fork and not self._agent:
                yield fork
            fork = None
            yield from self._events_of(message)
        if fork and not self._agent:
            yield fork

    def _events_of(self, message: Message) -> list[Event]:
        role = message.info.role
        events: list[Event] = []
        if role == "user":
            events = self._user_message(message)
        elif role == "assistant" or role == TYPED_ROLE:
            events = self._reply(message)
        events[:0] = usage_of(message.info)
        if not self._agent:
            if self._options.sizes:
                self._measure(message, events)
            if self._options.offers:
                events += _offers_and_uses(message, events)
        for event in events:
            event.agent = self._agent
        return events

    def _user_message(self, message: Message) -> list[Event]:
        time = iso_time(message.info.time.created)
        self._awaits_typed_command = any(part.text == _TYPED_COMMAND_FOLLOWS for part in message.parts)
        if message.outcome and message.outcome.shell in self._background:
            call_id = self._background.pop(message.outcome.shell)
            return [_background_result(call_id, message.parts[0].text, message.outcome, time)]
        prompt = _prompt_of(message)
        return [UserPrompt(prompt, timestamp=time)] if prompt and not self._agent else []

    def _reply(self, message: Message) -> list[Event]:
        info = message.info
        ended = iso_time(info.time.completed or info.time.created)
        if message.is_summary:  # what it says is no claim
            return [] if info.error or self._agent else [Compaction(timestamp=ended)]
        is_typed = self._awaits_typed_command or info.role == TYPED_ROLE
        self._awaits_typed_command = False
        self._findings.has_replies |= not is_typed

        events: list[Event] = []
        for part in message.parts:
            if part.type == "tool" and part.state:
                events += self._call(part, part.state, info, is_typed=is_typed)
        events.sort(key=attrgetter("timestamp"))  # the calls of one reply run side by side
        events += self._outside_changes(message, events, ended)
        reason = stop_reason_of(message)
        if reason and not self._agent:
            text = "\n".join(part.text for part in message.parts if part.type == "text" and not part.synthetic)
            events.append(AgentEnd(text, reason, timestamp=ended))
        return events

    def _call(self, part: Part, state: CallState, info: Info, *, is_typed: bool) -> list[Event]:
        if state.status in ("pending", "streaming"):  # the model has not finished asking for it
            return []
        began = state.time.start or info.time.created
        call = tools.tool_call(part.call_id, part.tool, state.input, self._cwd, iso_time(began))
        if is_typed:
            call.tool = TYPED_TOOL
        if call.action == "edit":
            call.edit = EditArguments(state.input, self._cwd)
        if state.status == "running":
            return [call]

        result = tools.call_result(call, state, iso_time(max(began, state.time.end or began)))
        if call.action == "edit" and not result.is_error:
            result.edit = EditResult(state, self._cwd)
        elif call.action == "delegate":
            outcome = tools.outcome_of(state)
            result.hidden_checks = (outcome.child_1 or outcome.child_2) not in self._subagents
        elif result.outcome == "running":
            self._background[tools.outcome_of(state).shell] = call.call_id
        plan = None if self._agent else tools.plan_update(part.tool, state)
        if plan is None:
            return [call, result]
        plan.timestamp = result.timestamp
        return [call, result, plan]

    def _outside_changes(self, message: Message, events: list[Event], time: str) -> list[Event]:
        """Return the changes that OpenCode saw during a reply, and that none of its calls can have made.

        Where it ran a command, the shell judge has the word: the list does not say what came before a check.
        """
        calls = [event for event in events if isinstance(event, ToolCall)]
        if self._agent or self._background or any(call.action in ("shell", "delegate") for call in calls):
            return []
        edited = {path for call in calls if call.action == "edit" for path in call.paths}
        listed = [resolve(self._cwd, file) for part in message.parts if part.type == "patch" for file in part.files]
        others = tuple(path for path in listed if not _is_among(path, edited))
        return [FileChange(others, timestamp=time)] if others else []

    def _measure(self, message: Message, events: list[Event]) -> None:
        """Put the sizes that were waiting on a message's events, and have its own wait for the next."""
        tokens = sum(estimate_tokens(part.text) for part in message.parts)
        if message.info.role != "assistant" or message.is_summary:
            attach_sizes(self._sizes, events if message.is_summary else [])
            self._sizes.append(MessageSize("user", tokens))
            attach_sizes(self._sizes, [] if message.is_summary else events)
            return
        calls = {part.call_id: part.state for part in message.parts if part.state}
        tokens += raw_tokens(*(state.input for state in calls.values()))
        self._sizes.append(MessageSize("assistant", tokens, message.info.id))
        attach_sizes(self._sizes, events)
        for event in events:
            if isinstance(event, CallResult):
                state = calls[event.call_id]
                size = estimate_tokens(state.output) + content_tokens(state.content)
                event.messages += (MessageSize("tool", size, event.call_id),)


def usage_of(info: Info) -> list[Usage]:
    """Return the usage of a reply or a summary, or nothing if it has none."""
    tokens = info.tokens
    if tokens is None:
        return []
    without_reasoning = tokens.input + tokens.output + tokens.cache.read + tokens.cache.write
    if not without_reasoning:
        return []
    # Early releases counted reasoning within the output too, which the provider's own total shows.
    reasoning = 0 if tokens.total == without_reasoning else tokens.reasoning
    usage = Usage(
        reply=info.id,
        input=tokens.input,
        cache_read=tokens.cache.read,
        cache_write=tokens.cache.write,
        output=tokens.output + reasoning,
        timestamp=iso_time(info.time.created),
    )
    return [usage]


def stop_reason_of(message: Message) -> StopReason | None:
    """Return why a reply ended its turn, or None if the turn went on."""
    info = message.info
    if info.error:
        return "aborted" if "abort" in (info.error.name or info.error.type).lower() else "error"
    kinds = [part.type for part in message.parts if part.type in ("text", "tool")]
    if info.finish is None:  # early releases gave no reason, and had a whole turn in one message
        return "stop" if info.time.completed and kinds[-1:] == ["text"] else None
    return None if "tool" in kinds else _STOP_REASONS.get(info.finish)


def _prompt_of(message: Message) -> str:
    if message.info.role != "user":
        return ""
    return tools.as_typed("\n".join(part.text for part in message.parts if part.type == "text" and not part.synthetic))


def _is_among(path: str, edited: set[str]) -> bool:
    """Version 2 lists files from the repository's root, which may lie above the session's folder."""
    name = path.rpartition("/")[2]
    return any(other.endswith(f"/{name}") for other in edited)


def _background_result(call_id: str, notice: str, outcome: Outcome, time: str) -> CallResult:
    """Read the notice of a background command's end, which has its output between two lines of tags."""
    _, _, inner = notice.removesuffix("\n</shell>").partition('">\n')
    result = CallResult(call_id, timestamp=time)
    if not isinstance(outcome.exit, int):
        outcome.exit = None
    tools.finish_command(result, inner, outcome)
    return result


def _offers_and_uses(message: Message, events: list[Event]) -> list[Event]:
    """OpenCode stores no list of tools or skills, so only what it added to the conversation is known as an offer."""
    found: list[Event] = []
    called = {event.call_id for event in events if isinstance(event, ToolCall) and event.tool != TYPED_TOOL}
    for part in message.parts:
        if part.state and part.call_id in called:
            found.append(Used("tool", part.tool, "tool-called"))
            if part.tool == "skill":
                arguments = tools.arguments_of(part.state.input)
                found.append(Used("skill", arguments.name or arguments.id, "skill-activated"))
        elif part.type == "skill":
            found.append(Used("skill", part.text, "skill-activated"))
        elif part.type == "text" and part.synthetic:
            found.append(Offered("messages", (injection(part.text, "opencode:synthetic"),), piles_up=True))
    for event in found:
        event.timestamp = events[-1].timestamp if events else iso_time(message.info.time.created)
    return found
