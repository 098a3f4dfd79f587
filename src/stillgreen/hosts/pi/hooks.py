"""What the Pi extension forwards, as events. It uses the command hooks' names for the fields that they share."""

from collections.abc import Iterator

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    Notice,
    SessionEnd,
    SessionResume,
    UserPrompt,
)
from stillgreen.core.goal import is_continuation
from stillgreen.hosts.base import text_field
from stillgreen.hosts.command_hooks import Cursor, Payload, dict_field, new_rows, raw, wrote_since
from stillgreen.hosts.pi import tools
from stillgreen.hosts.pi.reader import typed_command, usage_of
from stillgreen.hosts.pi.rows import ENTRY
from stillgreen.util.paths import resolve

CONTEXT_CAP = None
BOUNDARY = "pi.before_provider_request"
BOUNDARY_MEANING = "the request as Pi handed it to extensions; one that is loaded after ours could still change it"


def reply(notice: Notice, _: str) -> Payload:
    return {notice.kind: notice.text}


def translate(payload: Payload) -> list[Event]:
    event, source = payload["hook_event_name"], text_field(payload, "source")
    if event in ("PreToolUse", "PostToolUse"):
        return _tool_events(payload)
    if event == "UserPromptSubmit":
        return [UserPrompt(text_field(payload, "prompt"), steering=True)]
    if event == "SessionStart" and source == "compact":
        return [Compaction()]
    if event == "SessionStart":
        # The goal is that of the active branch, wherever the session's record left off.
        given = payload.get("prompts")
        prompts = [prompt for prompt in given if isinstance(prompt, str)] if isinstance(given, list) else []
        goal = next((prompt for prompt in reversed(prompts) if not is_continuation(prompt)), "".join(prompts[:1]))
        return [SessionResume("branch_switch" if source == "tree" else "resume" if prompts else "startup", goal)]
    if event == "Stop":
        return [
            AgentEnd(
                text_field(payload, "last_assistant_message"),
                "stop" if payload.get("outcome") == "completed" else "error",
            )
        ]
    return [SessionEnd()] if event == "SessionEnd" else []


def _tool_events(payload: Payload) -> list[Event]:
    call_id, tool, cwd = (text_field(payload, key) for key in ("tool_use_id", "tool_name", "cwd"))
    call = tools.tool_call(call_id, tool, raw(dict_field(payload, "tool_input")), resolve("", cwd), "")
    if payload["hook_event_name"] == "PreToolUse":
        return [call]
    result = CallResult(call_id, is_error=payload.get("is_error") is True, output=text_field(payload, "output"))
    if call.action == "shell":
        tools.finish_command(result, result.output)
    return [call, result]


def catch_up(path: str, cursor: Cursor) -> Iterator[Event]:
    """Usage, and commands that the user typed, after which no event comes."""
    for entry in new_rows(path, cursor, ENTRY):
        time = entry.timestamp or ""
        yield from usage_of(entry, time)
        if entry.message and entry.message.role == "bashExecution":
            yield from typed_command(entry.message, f"{entry.id}@{time}", "", time)


def was_interrupted(path: str, offset: int) -> bool:
    return wrote_since(path, offset, (b'"stopReason":"aborted"',))
