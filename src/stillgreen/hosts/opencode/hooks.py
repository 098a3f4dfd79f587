"""What our plugin sends, as events. It uses the command hooks' names for the fields that they share."""

import os
from contextlib import suppress

from stillgreen.core.events import AgentEnd, Compaction, Event, SessionEnd, SessionResume, ToolCall, UserPrompt
from stillgreen.core.session_keys import split_session_key
from stillgreen.hosts.command_hooks import wire
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.hooking import HookEvent, Reply
from stillgreen.hosts.opencode import NAME, PHASES, places, tools
from stillgreen.hosts.opencode.rows import CALL_STATE, CallState
from stillgreen.util.jsonl import decode_part
from stillgreen.util.locations import lease_mark, project_root
from stillgreen.util.paths import resolve


def decode(payload: Json) -> HookEvent:
    """Read a payload of the plugin's."""
    hook = wire.decode_common_fields(NAME, payload, PHASES)
    if "bash_env" in payload:
        hook.bash_env = text_field(payload, "bash_env")
    if hook.phase in ("session_start", "stop"):
        _look_in_database(hook)
    hook.events = _events(hook, payload)
    return hook


def encode(reply: Reply, event: HookEvent) -> Json:
    """Write a reply as the plugin reads it. At a start, it learns which file shows that the lease is on."""
    texts = {
        "context": reply.context,
        "warn": reply.refusal or reply.warning,
        "block": reply.block,
        "refusal": reply.refusal,
        "bash_env": reply.bash_env,
    }
    if event.bash_env is not None:
        texts["lease_mark"] = lease_mark(project_root(event.cwd))
    return {key: text for key, text in texts.items() if text}


def was_interrupted(transcript: str, offset: int) -> bool:
    """Return False, since the plugin reports a turn that is broken off."""
    return False


def forked_from(transcript: str) -> str:
    """Return "", since a fork is given a copy of its history."""
    return ""


def _look_in_database(hook: HookEvent) -> None:
    """Fill in what a plugin is not told: which database holds the session, and whether it has been resumed."""
    from stillgreen.hosts.opencode.database import open_database

    session = split_session_key(hook.session).id
    for path in filter(os.path.isfile, places.databases()):
        with suppress(OSError), open_database(path) as database:
            if database.holds(session):
                hook.transcript = path
                hook.has_history = hook.phase == "session_start" and database.has_replies(session)
                return


def _events(hook: HookEvent, payload: Json) -> list[Event]:
    match hook.phase:
        case "session_start" if hook.follows_compaction:
            return [Compaction()]
        case "session_start":
            return [SessionResume("resume" if hook.has_history else "startup")]
        case "prompt":
            return [UserPrompt(tools.as_typed(text_field(payload, "prompt")), steering=True)]
        case "before_tool":
            return [_call(payload)]
        case "after_tool":
            return _result_events(hook, payload)
        case "stop":
            return [AgentEnd(text_field(payload, "last_assistant_message"), "stop")]
        case "aborted":
            return [AgentEnd("", "aborted")]
        case "session_end":
            return [SessionEnd()]
    return []


def _call(payload: Json) -> ToolCall:
    call_id = text_field(payload, "tool_use_id")
    tool = text_field(payload, "tool_name")
    cwd = resolve("", text_field(payload, "cwd"))
    return tools.tool_call(call_id, tool, wire.raw_tool_input(payload), cwd, "")


def _result_events(hook: HookEvent, payload: Json) -> list[Event]:
    """Return a copy of the call, its result, and any change that it made to the plan."""
    call = _call(payload)
    state = decode_part(wire.as_raw(dict_field(payload, "tool_response")), CALL_STATE) or CallState()
    state.input = wire.raw_tool_input(payload)
    result = tools.call_result(call, state, "")
    plan = None if hook.agent else tools.plan_update(call.tool, state)
    return [call, result, plan] if plan else [call, result]
