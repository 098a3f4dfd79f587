"""Claude Code's hook payloads as events."""

from stillgreen.core.events import AgentEnd, CallResult, Event, SessionEnd, ToolCall, UserPrompt
from stillgreen.hosts.claude_code import NAME, PHASES, tools
from stillgreen.hosts.command_hooks import wire
from stillgreen.hosts.fields import Json, dict_field, read_tail, text_field
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.marked_rows import wrote_since
from stillgreen.util.paths import resolve

_INTERRUPTION_MARKS = (b'"text":"[Request interrupted', b'"content":"[Request interrupted')

encode = wire.encode_reply


def decode(payload: Json) -> HookEvent:
    """Read a hook's payload."""
    hook = wire.decode_common_fields(NAME, payload, PHASES)
    hook.events = _events(hook, payload)
    return hook


def was_interrupted(transcript: str, offset: int) -> bool:
    """Say whether the user has broken off a turn since `offset`. Esc fires no hook, so only the transcript tells."""
    return wrote_since(transcript, offset, _INTERRUPTION_MARKS)


def forked_from(transcript: str) -> str:
    """Return "", since a fork is given a copy of its history."""
    return ""


def _events(hook: HookEvent, payload: Json) -> list[Event]:
    match hook.phase:
        case "session_start":
            return [wire.start_event(payload)]
        case "prompt":
            return _prompt_events(text_field(payload, "prompt"))
        case "before_tool":
            return [_coming_call(payload)]
        case "after_tool":
            return _result_events(hook, payload)
        case "stop":
            return [AgentEnd(text_field(payload, "last_assistant_message"), "stop")]
        case "aborted":
            return [AgentEnd(text_field(payload, "last_assistant_message"), "error")]
        case "session_end":
            return [SessionEnd()]
    return []


def _prompt_events(prompt: str) -> list[Event]:
    """The end of a background command arrives as if the user had typed it."""
    if prompt.startswith(tools.NOTICE_TAGS):
        return list(tools.notified_results(prompt))
    return [UserPrompt(prompt)]


def _call(payload: Json) -> ToolCall:
    call_id = text_field(payload, "tool_use_id")
    tool = text_field(payload, "tool_name")
    cwd = resolve("", text_field(payload, "cwd"))
    return tools.tool_call(call_id, tool, wire.raw_tool_input(payload), cwd, "")


def _coming_call(payload: Json) -> ToolCall:
    """Monitor runs a command in the background. Only the lease's hook hears of it, and must know what it may write."""
    call = _call(payload)
    if call.tool == "Monitor":
        call.action = "shell"
        call.command = text_field(dict_field(payload, "tool_input"), "command")
    return call


def _result_events(hook: HookEvent, payload: Json) -> list[Event]:
    """Return a copy of the call, its result, and any change that it made to the plan."""
    call = _call(payload)
    has_failed = hook.name == "PostToolUseFailure"
    result = CallResult(call.call_id, is_error=has_failed, output=text_field(payload, "error"))
    if call.action == "shell":
        _add_output_and_status(result, payload)
    if has_failed or hook.agent:  # a subagent's plan is not the session's
        return [call, result]
    plan = tools.plan_update(call.tool, dict_field(payload, "tool_input"), dict_field(payload, "tool_response"), "")
    return [call, result, plan] if plan else [call, result]


def _add_output_and_status(result: CallResult, payload: Json) -> None:
    response = dict_field(payload, "tool_response")
    streams = (text_field(response, "stdout"), text_field(response, "stderr"))
    shown = result.output or "\n".join(filter(None, streams))
    is_success = isinstance(response.get("stdout"), str)
    tools.finish_command(result, shown, tools.response_of(wire.as_raw(response)), is_success=is_success)
    if payload.get("is_interrupt") is True:
        result.outcome = "interrupted"
    if saved_path := text_field(response, "persistedOutputPath"):
        saved = read_tail(saved_path)
        result.output = saved or shown
        result.cut = saved is None
