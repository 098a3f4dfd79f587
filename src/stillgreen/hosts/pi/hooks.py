"""What the Pi extension forwards, as events. It uses the command hooks' names for the fields that they share."""

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    SessionEnd,
    SessionResume,
    ToolCall,
    UserPrompt,
)
from stillgreen.core.prompts import goal_among
from stillgreen.hosts.command_hooks import wire
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.hooking import HookEvent, Reply
from stillgreen.hosts.marked_rows import wrote_since
from stillgreen.hosts.pi import NAME, PHASES, tools
from stillgreen.util.paths import resolve


def decode(payload: Json) -> HookEvent:
    """Read an event that the extension has forwarded."""
    hook = wire.decode_common_fields(NAME, payload, PHASES)
    hook.has_history = bool(payload.get("prompts"))
    hook.toggles = {name: value is True for name, value in dict_field(payload, "toggles").items()}
    if "bash_env" in payload:
        hook.bash_env = text_field(payload, "bash_env")
    hook.events = _events(hook, payload)
    return hook


def encode(reply: Reply, event: HookEvent | None = None) -> Json:
    """Write a reply as the extension reads it, which is the same for every event."""
    texts = {
        "brief": reply.context,
        "warn": reply.refusal or reply.warning,
        "block": reply.block,
        "bash_env": reply.bash_env,
    }
    encoded: Json = {key: text for key, text in texts.items() if text}
    if reply.refusal:
        encoded["refused"] = True
    return encoded


def was_interrupted(transcript: str, offset: int) -> bool:
    """Say whether the user has broken off a turn since the transcript was `offset` bytes long."""
    return wrote_since(transcript, offset, (b'"stopReason":"aborted"',))


def forked_from(transcript: str) -> str:
    """Return "", since a fork is given a copy of its history."""
    return ""


def call_of(payload: Json) -> ToolCall:
    """Return the call that a payload is about."""
    call_id = text_field(payload, "tool_use_id")
    tool = text_field(payload, "tool_name")
    cwd = resolve("", text_field(payload, "cwd"))
    return tools.tool_call(call_id, tool, wire.raw_tool_input(payload), cwd, "")


def _events(hook: HookEvent, payload: Json) -> list[Event]:
    match hook.phase:
        case "session_start":
            return [Compaction() if hook.follows_compaction else _resume(payload)]
        case "prompt":
            return [UserPrompt(text_field(payload, "prompt"), steering=True)]
        case "before_tool":
            return [call_of(payload)]
        case "after_tool":
            return _result_events(payload)
        case "stop":
            is_complete = payload.get("outcome") == "completed"
            return [AgentEnd(text_field(payload, "last_assistant_message"), "stop" if is_complete else "error")]
        case "session_end":
            return [SessionEnd()]
    return []


def _resume(payload: Json) -> SessionResume:
    """The goal is that of the active branch, wherever the session's record left off."""
    listed = payload.get("prompts")
    prompts = [prompt for prompt in listed if isinstance(prompt, str)] if isinstance(listed, list) else []
    if payload.get("source") == "tree":
        return SessionResume("branch_switch", goal_among(prompts))
    return SessionResume("resume" if prompts else "startup", goal_among(prompts))


def _result_events(payload: Json) -> list[Event]:
    call = call_of(payload)
    result = CallResult(call.call_id, is_error=payload.get("is_error") is True, output=text_field(payload, "output"))
    if call.action == "shell":
        tools.finish_command(result, result.output, is_success=payload.get("is_error") is False)
    return [call, result]
