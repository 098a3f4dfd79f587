"""Codex's hook payloads as events. No hook carries an exit status or a working folder; the rollout has both."""

import glob
import os
from collections.abc import Iterator

from msgspec import Struct
from msgspec.json import Decoder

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
from stillgreen.hosts.base import text_field
from stillgreen.hosts.codex import tools
from stillgreen.hosts.codex.rows import ROW, TokenUsage
from stillgreen.hosts.codex.usage import usage_between
from stillgreen.hosts.command_hooks import (
    Cursor,
    Injected,
    Payload,
    command_hook_reply,
    dict_field,
    marked_rows,
    new_rows,
    whole_plan,
    wrote_since,
)
from stillgreen.util.jsonl import content_text
from stillgreen.util.paths import resolve
from stillgreen.util.times import iso_time

reply = command_hook_reply
#: Its handler lifts the cap.
CONTEXT_CAP = None
BOUNDARY = "codex.transcript"
BOUNDARY_MEANING = "what Codex recorded as added to the conversation, not the request itself"
_MAX_FORKS = 20


class _Text(Struct):
    text: str = ""


class _Base(Struct):
    thread_id: str
    end_byte_offset: int


class _ContextPayload(Struct):
    role: str = ""
    content: list[_Text] = []
    history_base: _Base | None = None
    replacement_history: "list[_ContextPayload] | None" = None


class _ContextRow(Struct):
    type: str
    payload: _ContextPayload


def transcript_of(payload: Payload) -> str:
    return text_field(payload, "transcript_path")


def injected(path: str, end: int = 2**62, forks: int = 0) -> Injected:
    found = Injected()
    for row in marked_rows(path, (b"<initial-context-", b'"compacted"', b'"history_base"'), Decoder(_ContextRow), end):
        items = [row.payload] if row.type == "response_item" else []
        if row.type == "compacted":
            found, items = Injected([], found.compactions + 1), row.payload.replacement_history or []
        elif (base := row.payload.history_base) and forks < _MAX_FORKS:  # a fork points into its parent's file
            sessions = glob.escape(os.path.normpath(os.path.join(path, *[os.pardir] * 4)))
            for parent in glob.glob(f"{sessions}/*/*/*/rollout-*-{glob.escape(base.thread_id)}.jsonl*")[:1]:
                found = injected(parent, base.end_byte_offset, forks + 1)
        found.texts += [block.text for item in items if item.role == "developer" for block in item.content]
    return found


def translate(payload: Payload) -> list[Event]:
    event, source = payload["hook_event_name"], text_field(payload, "source")
    if event == "PreToolUse":
        return [_call(payload)]
    if event == "PostToolUse":
        call = _call(payload)
        events: list[Event] = [call, CallResult(call.call_id, output=text_field(payload, "tool_response"))]
        if call.tool == "update_plan" and "agent_id" not in payload:
            events.append(whole_plan(dict_field(payload, "tool_input").get("plan"), "step"))
        return events
    if event == "UserPromptSubmit" and "agent_id" not in payload:
        return [UserPrompt(text_field(payload, "prompt"), steering=True)]
    if event == "SessionStart" and source == "compact":
        return [Compaction()]
    if event == "SessionStart":
        return [SessionResume("resume" if source == "resume" else "fork" if source == "fork" else "startup")]
    if event in ("Stop", "Interrupt"):
        return [AgentEnd(text_field(payload, "last_assistant_message"), "stop" if event == "Stop" else "aborted")]
    return [SessionEnd()] if event == "SessionEnd" else []


def _call(payload: Payload) -> ToolCall:
    call_id, tool, cwd = (text_field(payload, key) for key in ("tool_use_id", "tool_name", "cwd"))
    call, command = (
        ToolCall(call_id, tool, cwd=resolve("", cwd)),
        text_field(dict_field(payload, "tool_input"), "command"),
    )
    if tool == "Bash":
        call.action, call.command = "shell", command
    elif tool == "apply_patch":
        call.action, call.paths = "edit", tuple(change.path for change in tools.patch_changes(command, call.cwd))
    return call


def forked_from(path: str) -> str:
    opening = next(new_rows(path, Cursor("", ""), ROW), None)
    return (opening and opening.payload and opening.payload.forked_from_id) or ""


def catch_up(path: str, cursor: Cursor) -> Iterator[Event]:
    """Usage, and how each command ended: from its item, or else from the header of its output."""
    itemised = set()
    for row in new_rows(path, cursor, ROW):
        payload, time = row.payload, row.timestamp or ""
        if payload is None:
            continue
        item = payload.item or payload
        call_id = item.call_id or item.id or ""
        if item.type in ("CommandExecution", "exec_command_end"):
            itemised.add(call_id)
            # One that the user ran has had no hook.
            tool = "!" if item.source == "user_shell" else "Bash"
            began = iso_time(payload.started_at_ms) if payload.started_at_ms else time
            yield ToolCall(
                call_id,
                tool,
                "shell",
                tools.folder("", item.cwd),
                command=tools.command_text(item.command),
                timestamp=began,
            )
            output = content_text(item.aggregated_output)
            yield CallResult(
                call_id,
                "interrupted" if item.exit_code is None else "finished",
                bool(item.exit_code),
                item.exit_code,
                output,
                timestamp=time,
            )
        elif item.type == "function_call_output" and call_id not in itemised:
            chunk = tools.read_chunk(content_text(item.output))
            if chunk and chunk.exit_code is not None:
                yield CallResult(
                    call_id, "finished", bool(chunk.exit_code), chunk.exit_code, chunk.output, timestamp=time
                )
        elif row.type == "token_usage_record" and payload.usage:
            cursor.reply = payload.response_id or time
            yield usage_between(cursor.reply, TokenUsage(), payload.usage, time)
        elif payload.info and payload.info.total_token_usage and payload.info.last_token_usage and not cursor.reply:
            total = (payload.info.total_token_usage.input_tokens, payload.info.total_token_usage.output_tokens)
            if total != cursor.tokens:  # versions before usage records repeat their counts
                cursor.tokens = total
                yield usage_between(f"{total}", TokenUsage(), payload.info.last_token_usage, time)


def was_interrupted(path: str, offset: int) -> bool:
    return wrote_since(path, offset, (b'"type":"turn_aborted"',))
