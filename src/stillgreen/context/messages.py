"""Reads tool calls and results out of message lists in Anthropic's, OpenAI's (chat or responses) or Pi's form."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import DecodeError, json

from stillgreen.core.events import Action, ToolCall
from stillgreen.errors import InputError
from stillgreen.util.paths import resolve
from stillgreen.util.text import IMAGE_TOKENS, estimate_tokens

Json = Mapping[str, Any]
_CALLS = ("tool_use", "toolCall", "function_call")
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("read", "read_file", "view", "cat"), "read"),
    **dict.fromkeys(
        ("edit", "write", "multiedit", "edit_file", "write_file", "create", "str_replace", "insert"), "edit"
    ),
}


def listed(messages: object) -> list[Json]:
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
        raise InputError(f"A list of messages is needed, and this is a {type(messages).__name__}.")
    given = list(messages)
    for number, message in enumerate(given):
        if not isinstance(message, Mapping):
            raise InputError(f"Message {number} is a {type(message).__name__}. Make it a dict, as with `model_dump()`.")
    return given


def text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in blocks_of(content) if isinstance(block.get("text"), str))


def blocks_of(content: object) -> list[Json]:
    return [block for block in content if isinstance(block, Mapping)] if isinstance(content, list | tuple) else []


def tokens_of(value: object) -> int:
    if isinstance(value, Mapping):
        return IMAGE_TOKENS if "image" in str(value.get("type")) else sum(map(tokens_of, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(tokens_of, value))
    return estimate_tokens(value) if isinstance(value, str) else 0


def is_reply(message: Json) -> bool:
    return message.get("role") == "assistant" or message.get("type") in ("function_call", "reasoning")


def calls_in(message: Json, root: str) -> Iterator[ToolCall]:
    blocks = [block for block in (message, *blocks_of(message.get("content"))) if block.get("type") in _CALLS]
    for block in blocks + [{**call, **call.get("function", {})} for call in blocks_of(message.get("tool_calls"))]:
        given, name = _arguments(block.get("input") or block.get("arguments")), str(block.get("name"))
        call = ToolCall(str(block.get("call_id") or block.get("id")), name, cwd=root)
        command, path = given.get("command") or given.get("cmd"), given.get("path") or given.get("file_path")
        if isinstance(path, str):  # an editor tool may name its action in `command`
            call.action = _ACTIONS.get(name.lower()) or _ACTIONS.get(str(command), "other")
            call.paths = (resolve(root, path),)
        elif isinstance(command, str):
            call.action, call.command = "shell", command
        yield call


def result_of(holder: Json) -> tuple[str, str] | None:
    """If a message or a block is a tool's result: the id of its call, and the key of its output."""
    if holder.get("type") == "function_call_output":
        return str(holder.get("call_id")), "output"
    if holder.get("type") == "tool_result" or holder.get("role") in ("tool", "toolResult"):
        return str(holder.get("tool_use_id") or holder.get("tool_call_id") or holder.get("toolCallId")), "content"
    return None


def _arguments(given: object) -> Json:
    try:
        given = json.decode(given) if isinstance(given, str) else given
    except (DecodeError, UnicodeError):
        return {}
    return given if isinstance(given, Mapping) else {}
