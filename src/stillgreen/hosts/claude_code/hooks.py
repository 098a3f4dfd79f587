"""Claude Code's hook payloads as events."""

import re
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
    Usage,
    UserPrompt,
)
from stillgreen.hosts.base import text_field
from stillgreen.hosts.claude_code import tools
from stillgreen.hosts.claude_code.rows import ROW, Message
from stillgreen.hosts.command_hooks import (
    Cursor,
    Injected,
    Payload,
    command_hook_reply,
    dict_field,
    marked_rows,
    new_rows,
    raw,
    read_tail,
    wrote_since,
)
from stillgreen.util.jsonl import content_text
from stillgreen.util.paths import resolve

reply = command_hook_reply
CONTEXT_CAP = 10_000
BOUNDARY = "claude-code.transcript"
BOUNDARY_MEANING = "what Claude Code recorded as added to the conversation, not the request itself"
_NOTICE_FIELD = re.compile(r"<(tool-use-id|output-file)>([^<]*)<")


class _Rendered(Struct):
    content: object = None


class _Injection(Struct):
    type: str = ""
    content: list[str] = []


class _ContextRow(Struct):
    subtype: str | None = None
    attachment: _Injection | None = None
    #: The text after Claude Code's own escaping. Older versions do not record it.
    rendered: list[_Rendered] | None = None


def transcript_of(payload: Payload) -> str:
    path, agent = text_field(payload, "transcript_path"), text_field(payload, "agent_id")
    return f"{path.removesuffix('.jsonl')}/subagents/agent-{agent}.jsonl" if path and agent else path


def injected(path: str) -> Injected:
    found = Injected()
    for row in marked_rows(path, (b"hook_additional_context", b"compact_boundary"), Decoder(_ContextRow)):
        if row.subtype == "compact_boundary":
            found = Injected([], found.compactions + 1)
        elif row.attachment and row.attachment.type == "hook_additional_context":
            shown = "\n".join(part.content for part in row.rendered or () if isinstance(part.content, str))
            found.texts += [_as_far_as_shown(text, shown) if shown else text for text in row.attachment.content]
    return found


def _as_far_as_shown(text: str, shown: str) -> str:
    """A text is recorded twice, before and after escaping. It counts up to where the two part."""
    if text in shown:
        return text
    rest = shown[max(0, shown.find(text.partition("\n")[0])) :]
    return text[: next((at for at, pair in enumerate(zip(text, rest, strict=False)) if pair[0] != pair[1]), len(rest))]


def translate(payload: Payload) -> list[Event]:
    event, source = payload["hook_event_name"], text_field(payload, "source")
    if event == "PreToolUse":
        return [_call(payload)]
    if event in ("PostToolUse", "PostToolUseFailure"):
        return _finished(payload, failed=event != "PostToolUse")
    if event == "UserPromptSubmit":
        prompt = text_field(payload, "prompt")
        return list(_notices(prompt)) if prompt.startswith(tools.NOTICE_TAGS) else [UserPrompt(prompt)]
    if event == "SessionStart" and source == "compact":
        return [Compaction()]
    if event == "SessionStart":
        return [SessionResume("resume" if source == "resume" else "fork" if source == "fork" else "startup")]
    if event in ("Stop", "StopFailure"):
        return [AgentEnd(text_field(payload, "last_assistant_message"), "stop" if event == "Stop" else "error")]
    return [SessionEnd()] if event == "SessionEnd" else []


def _call(payload: Payload) -> ToolCall:
    call_id, tool, cwd = (text_field(payload, key) for key in ("tool_use_id", "tool_name", "cwd"))
    return tools.tool_call(call_id, tool, raw(dict_field(payload, "tool_input")), resolve("", cwd), "")


def _finished(payload: Payload, *, failed: bool) -> list[Event]:
    call, given, response = _call(payload), dict_field(payload, "tool_input"), dict_field(payload, "tool_response")
    result = CallResult(call.call_id, is_error=failed, output=text_field(payload, "error"))
    if call.action == "shell":
        text = result.output or "\n".join(filter(None, (text_field(response, key) for key in ("stdout", "stderr"))))
        tools.finish_command(result, text, tools.response_of(raw(response)))
        if payload.get("is_interrupt") is True:
            result.outcome = "interrupted"
        if saved := text_field(response, "persistedOutputPath"):
            whole = read_tail(saved)
            result.output, result.cut = whole or text, whole is None
    events: list[Event] = [call, result]
    if not (failed or "agent_id" in payload) and (plan := tools.plan_update(call.tool, given, response, "")):
        events.append(plan)
    return events


def _notices(text: str) -> Iterator[CallResult]:
    for part in text.split("</task-notification>"):
        notice, fields = tools.read_notice(part), dict(_NOTICE_FIELD.findall(part))
        if not notice.running and "tool-use-id" in fields:
            saved = fields.get("output-file", "")
            output = read_tail(saved) if saved.endswith(f"{notice.task}.output") else None
            result = CallResult(
                fields["tool-use-id"], exit_code=notice.exit_code, output=output or "", cut=output is None
            )
            result.is_error, result.outcome = (
                bool(notice.exit_code),
                "interrupted" if notice.exit_code is None else "finished",
            )
            yield result


def catch_up(path: str, cursor: Cursor) -> Iterator[Event]:
    """Usage, commands that the user typed, and background results that came in the middle of a turn."""
    typed: ToolCall | None = None
    for row in new_rows(path, cursor, ROW):
        message, time = row.message, row.timestamp or ""
        if time < cursor.since:
            continue
        if row.attachment and row.attachment.type == "queued_command":
            yield from _notices(content_text(row.attachment.prompt))
        elif message and row.type == "assistant":
            yield from _usage(message, cursor, time)
        elif message and isinstance(message.content, str) and message.content.startswith("<bash-"):
            text = tools.without_shell_tags(message.content)
            if message.content.startswith("<bash-input>"):
                typed = ToolCall(
                    row.uuid or time, "!", "shell", resolve("", row.cwd or ""), command=text, timestamp=time
                )
            elif typed:
                yield from (typed, CallResult(typed.call_id, output=text, timestamp=time))


def _usage(message: Message, cursor: Cursor, time: str) -> Iterator[Usage]:
    if message.usage is None or message.model == "<synthetic>":
        return
    now = message.usage.tokens()
    before = cursor.tokens if message.id == cursor.reply else (0, 0, 0, 0)
    cursor.reply, cursor.tokens = message.id or "", tuple(map(max, now, before))
    if cursor.tokens != before:
        yield Usage(cursor.reply, *map(int.__sub__, cursor.tokens, before), timestamp=time)


def was_interrupted(path: str, offset: int) -> bool:
    return wrote_since(path, offset, (b'"text":"[Request interrupted', b'"content":"[Request interrupted'))
