"""Copilot CLI's hook payloads as events."""

import time

from msgspec import Raw, json

from stillgreen.core.events import AgentEnd, CallResult, Compaction, Event, SessionEnd, ToolCall, UserPrompt
from stillgreen.core.session_keys import session_key
from stillgreen.hosts import copilot_cli
from stillgreen.hosts.command_hooks import wire
from stillgreen.hosts.copilot_cli import NAME, WAITING_TOOLS, tools
from stillgreen.hosts.fields import Json, dict_field, read_tail, text_field
from stillgreen.hosts.hooking import HookEvent, Reply
from stillgreen.hosts.marked_rows import last_rows, wrote_since
from stillgreen.util.jsonl import OBJECT
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import iso_time

_MAX_ID_CHARS = 100
_NOTIFIED = lazy_pattern(
    r"(?s).*\(shellId: ([^\s)]+)\) has (?:exited with exit code (-?\d{1,10})|(completed success))?"
)
_TURN_MARKS = (b'"assistant.message"', b'"user.message"', b'"session.task_complete"')
#: The file is written in the background. Its closing message is looked for so often, with such pauses.
_LOOKS = 10
_PAUSE_SECONDS = 0.05


def decode(payload: Json) -> HookEvent:
    """Read a hook's payload."""
    hook = HookEvent(
        host=NAME,
        name=copilot_cli.event_of(payload),
        phase=copilot_cli.phase_of(payload),
        session=session_key(NAME, replace_surrogates(copilot_cli.session_of(payload)[:_MAX_ID_CHARS])),
        agent=replace_surrogates(text_field(payload, "agentId")[:_MAX_ID_CHARS]),
        cwd=text_field(payload, "cwd"),
        transcript=copilot_cli.transcript_of(payload),
        has_history=payload.get("source") == "resume",
    )
    hook.lacks_call_id = "toolName" in payload or hook.name == "notification"
    hook.events = _events(hook, payload)
    return hook


def encode(reply: Reply, event: HookEvent) -> Json:
    """Write a reply as Copilot CLI reads it. A line of progress is a hook's only way to speak to the user."""
    if reply.refusal:
        return {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}
    if reply.block:
        return {"decision": "block", "reason": reply.block}
    if reply.context:
        return {"additionalContext": reply.context}
    return {"type": "progress", "message": reply.warning} if reply.warning else {}


def was_interrupted(transcript: str, offset: int) -> bool:
    """Say whether the user has broken off a turn since `offset`."""
    return wrote_since(transcript, offset, (b'"type":"abort"',))


def forked_from(transcript: str) -> str:
    """Return "", since no session refers to another's history."""
    return ""


def _events(hook: HookEvent, payload: Json) -> list[Event]:
    match hook.name:
        case "preToolUse":
            return [_call(payload)]
        case "postToolUse" | "postToolUseFailure":
            return _result_events(hook, payload)
        case "notification":
            return _notified_events(hook, payload)
        case _ if hook.agent:
            return []
        case "sessionStart":
            return [wire.start_event(payload)]
        case "userPromptSubmitted":
            prompt = text_field(payload, "prompt")
            is_typed = not (wire.is_sent_back(prompt) or prompt.startswith("<system_notification>"))
            return [UserPrompt(prompt, steering=True)] if is_typed else []
        case "preCompact":
            return [Compaction()]
        case "agentStop":
            return [AgentEnd(_closing_message(hook.transcript, payload))]
        case "sessionEnd":
            return [SessionEnd()]
    return []


def _call(payload: Json) -> ToolCall:
    arguments = Raw(json.encode(payload.get("toolArgs")))
    return tools.tool_call("", text_field(payload, "toolName"), arguments, resolve("", text_field(payload, "cwd")), "")


def _result_events(hook: HookEvent, payload: Json) -> list[Event]:
    """Return a copy of the call and its result; or, of a call that waits for a command, that command's result."""
    call = _call(payload)
    recorded = dict_field(payload, "toolResult")
    told = text_field(recorded, "textResultForLlm") or text_field(payload, "error")
    result = CallResult("", is_error=recorded.get("resultType") != "success", output=told)
    if call.action == "shell" or call.tool in WAITING_TOOLS:
        hook.job = tools.finish_command(result, told)
        if saved := read_tail(tools.saved_output(told)):
            result.output = saved
            result.cut = False
    if call.tool not in WAITING_TOOLS:
        return [call, result]
    return [] if result.outcome == "running" else [result]


def _notified_events(hook: HookEvent, payload: Json) -> list[Event]:
    found = _NOTIFIED.match(text_field(payload, "message"))
    if found is None or not (found[2] or found[3]):
        return []
    hook.job = found[1]
    return [tools.notified_result("", int(found[2] or 0), "")]


def _closing_message(transcript: str, payload: Json) -> str:
    """No hook is given the closing message, so it is taken from the session's file."""
    stopped_ms = payload.get("timestamp")
    stopped = iso_time(stopped_ms) if isinstance(stopped_ms, int) else ""
    for _ in range(_LOOKS):
        message = _latest_closing(transcript, stopped)
        if message is not None:
            return message
        time.sleep(_PAUSE_SECONDS)
    return ""


def _latest_closing(transcript: str, stopped: str) -> str | None:
    """Return the message with which a turn ended by the time `stopped`, or None if the file does not have it yet."""
    for row in last_rows(transcript, _TURN_MARKS, OBJECT):
        data = dict_field(row, "data")
        if "agentId" in row or text_field(row, "timestamp") > stopped:
            continue
        match row.get("type"):
            case "session.task_complete":
                return text_field(data, "summary")
            case "assistant.message" if not data.get("toolRequests"):
                return text_field(data, "content")
            case "assistant.message" | "user.message":
                return None
    return None
