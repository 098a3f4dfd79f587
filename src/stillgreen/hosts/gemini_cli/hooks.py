"""Gemini CLI's hook payloads as events."""

import glob
import os

from stillgreen.core.events import AgentEnd, CallResult, Event, SessionEnd, ToolCall, UserPrompt
from stillgreen.core.session_keys import split_session_key
from stillgreen.hosts.command_hooks import wire
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.gemini_cli import NAME, PHASES, rows, tools
from stillgreen.hosts.hooking import HookEvent, Reply
from stillgreen.hosts.marked_rows import last_rows, wrote_since
from stillgreen.util.paths import resolve

_INTERRUPTION_MARKS = (b'"content":"Request cancelled',)
#: Hooks do not say which subagent made a call.
_SOME_SUBAGENT = "subagent"


def decode(payload: Json) -> HookEvent:
    """Read a hook's payload."""
    hook = wire.decode_common_fields(NAME, payload, PHASES)
    hook.lacks_call_id = hook.phase in ("before_tool", "after_tool")
    if hook.phase == "after_tool" and payload.get("tool_name") in tools.DELEGATING_TOOLS:
        hook.subagent_transcript = _latest_subagent(hook)
    elif hook.phase == "after_tool" and _is_a_subagents(payload, hook.transcript):
        hook.agent = _SOME_SUBAGENT
    hook.events = _events(hook, payload)
    return hook


def encode(reply: Reply, event: HookEvent) -> Json:
    """Write a reply as Gemini CLI reads it. It shows the user the reason for a refusal itself."""
    encoded: Json = {}
    if reply.context:
        encoded["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.block or reply.refusal:
        encoded["decision"] = "block" if reply.block else "deny"
        encoded["reason"] = reply.block or reply.refusal
    if reply.warning:
        encoded["systemMessage"] = reply.warning
    return encoded


def was_interrupted(transcript: str, offset: int) -> bool:
    """Say whether the user has broken off a turn since `offset`. Esc fires no hook, so only the transcript tells."""
    return wrote_since(transcript, offset, _INTERRUPTION_MARKS)


def forked_from(transcript: str) -> str:
    """Return "", since no session refers to another's history."""
    return ""


def _events(hook: HookEvent, payload: Json) -> list[Event]:
    match hook.phase:
        case "session_start":
            return [wire.start_event(payload)]
        case "prompt":
            prompt = rows.without_hook_texts(text_field(payload, "prompt"))
            return [] if wire.is_sent_back(prompt) else [UserPrompt(prompt)]
        case "before_tool":
            return [_call(payload)]
        case "after_tool":
            return _result_events(hook, payload)
        case "stop":
            return [AgentEnd(_closing_message(text_field(payload, "prompt_response"), hook.transcript))]
        case "session_end":
            return [SessionEnd()]
    return []


def _call(payload: Json) -> ToolCall:
    cwd = resolve("", text_field(payload, "cwd"))
    return tools.tool_call("", text_field(payload, "tool_name"), wire.raw_tool_input(payload), cwd, "")


def _result_events(hook: HookEvent, payload: Json) -> list[Event]:
    """Return a copy of the call, its result, and any change that it made to the plan."""
    call = _call(payload)
    response = dict_field(payload, "tool_response")
    error = dict_field(response, "error")
    result = CallResult("", is_error=bool(error), output=text_field(error, "message"))
    if call.action == "shell":
        tools.finish_command(result, call.command, text_field(response, "llmContent"), response.get("returnDisplay"))
    plan = None if error or hook.agent else tools.plan_update(call.tool, wire.raw_tool_input(payload))
    return [call, result, plan] if plan else [call, result]


def _latest_reply(transcript: str) -> rows.Row | None:
    return next((row for row in last_rows(transcript, (b'"gemini"',), rows.ROW) if row.type == "gemini"), None)


def _closing_message(all_said: str, transcript: str) -> str:
    """A hook is given all that was said in the turn, with narration and the answers that were sent back."""
    reply = _latest_reply(transcript)
    last = rows.text_of(rows.parts_of(reply.content)).strip() if reply else None
    return last if last is not None and all_said.rstrip().endswith(last) else all_said


def _is_a_subagents(payload: Json, transcript: str) -> bool:
    """A subagent's calls look like its parent's, but they come while the parent does nothing but wait for it."""
    reply = _latest_reply(transcript)
    if reply is None or not reply.tool_calls or reply.timestamp > text_field(payload, "timestamp"):
        return False
    return all(call.name in tools.DELEGATING_TOOLS for call in reply.tool_calls)


def _latest_subagent(hook: HookEvent) -> str:
    """Return the file of the subagent that has just ended, which is the one that was written last."""
    folder = os.path.join(os.path.dirname(hook.transcript), split_session_key(hook.session).id)
    return max(glob.glob(os.path.join(glob.escape(folder), "*.jsonl")), key=os.path.getmtime, default="")
