"""Codex's hook payloads as events. No hook carries an exit status or a command's folder; the rollout has both."""

from stillgreen.core.events import AgentEnd, CallResult, Event, SessionEnd, ToolCall, UserPrompt
from stillgreen.hosts.codex import EDIT_TOOL, NAME, PHASES, SHELL_TOOL, sessions
from stillgreen.hosts.codex.tools import shell_of
from stillgreen.hosts.command_hooks import wire
from stillgreen.hosts.fields import Json, dict_field, text_field, whole_plan
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.marked_rows import wrote_since
from stillgreen.hosts.patches import patch_changes
from stillgreen.util.paths import resolve

encode = wire.encode_reply


def decode(payload: Json) -> HookEvent:
    """Read a hook's payload."""
    hook = wire.decode_common_fields(NAME, payload, PHASES)
    hook.events = _events(hook, payload)
    return hook


def was_interrupted(transcript: str, offset: int) -> bool:
    """Say whether the user has broken off a turn since the rollout was `offset` bytes long."""
    return wrote_since(transcript, offset, (b'"type":"turn_aborted"',))


def forked_from(transcript: str) -> str:
    """Return the id of the session into whose rollout a fork points, or ""."""
    return sessions.forked_from(transcript)


def _events(hook: HookEvent, payload: Json) -> list[Event]:
    match hook.phase:
        case "session_start":
            return [wire.start_event(payload)]
        case "prompt" if not hook.agent:  # a subagent's task is not the user's prompt
            return [UserPrompt(text_field(payload, "prompt"), steering=True)]
        case "before_tool":
            return [_call(payload)]
        case "after_tool":
            return _result_events(hook, payload)
        case "stop":
            return [AgentEnd(text_field(payload, "last_assistant_message"), "stop")]
        case "aborted":
            return [AgentEnd(text_field(payload, "last_assistant_message"), "aborted")]
        case "session_end":
            return [SessionEnd()]
    return []


def _call(payload: Json) -> ToolCall:
    cwd = resolve("", text_field(payload, "cwd"))
    call = ToolCall(text_field(payload, "tool_use_id"), text_field(payload, "tool_name"), cwd=cwd)
    # A patch comes in the same field as a command.
    command = text_field(dict_field(payload, "tool_input"), "command")
    if call.tool == SHELL_TOOL:
        call.action = "shell"
        call.command = command
        call.shell = shell_of(command, cwd)
    elif call.tool == EDIT_TOOL:
        call.action = "edit"
        call.paths = tuple(change.path for change in patch_changes(command, cwd))
    return call


def _result_events(hook: HookEvent, payload: Json) -> list[Event]:
    call = _call(payload)
    events: list[Event] = [call, CallResult(call.call_id, output=text_field(payload, "tool_response"))]
    if call.tool == "update_plan" and not hook.agent:
        events.append(whole_plan(dict_field(payload, "tool_input").get("plan"), "step"))
    return events
