"""Reads tool calls and results out of message lists in Anthropic's, OpenAI's (chat or responses) or Pi's form."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import DecodeError, json

from stillgreen.core.events import Action, ToolCall
from stillgreen.errors import InputError
from stillgreen.util.paths import resolve
from stillgreen.util.text import IMAGE_TOKENS, estimate_tokens

Json = Mapping[str, Any]
_CALL_TYPES = ("tool_use", "toolCall", "function_call")
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("read", "read_file", "view", "cat"), "read"),
    **dict.fromkeys(
        ("edit", "write", "multiedit", "edit_file", "write_file", "create", "str_replace", "insert"), "edit"
    ),
}


class Result(NamedTuple):
    """A tool's result, where it lies in a message list."""

    #: The message or block that holds it, and the key of its output there.
    holder: Json
    key: str
    #: The id of the call that it answers.
    call: str

    @property
    def output(self) -> Any:
        """Return the output as it was given."""
        return self.holder.get(self.key)

    @property
    def failed(self) -> bool | None:
        """Say whether it is marked as an error, or return None if its form has no such mark."""
        mark = self.holder.get("is_error", self.holder.get("isError"))
        return None if mark is None else bool(mark)

    def replaced_by(self, text: str) -> Json:
        """Return a copy of the holder with `text` for its output."""
        needs_blocks = self.holder.get("role") == "toolResult"
        output = [{"type": "text", "text": text}] if needs_blocks else text
        return {**self.holder, self.key: output}


def listed(messages: object) -> list[Json]:
    """Return a caller's messages as a new list. Raises InputError if they are not all mappings."""
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
        raise InputError(f"A list of messages is needed, and this is a {type(messages).__name__}.")
    given = list(messages)
    for number, message in enumerate(given):
        if not isinstance(message, Mapping):
            raise InputError(f"Message {number} is a {type(message).__name__}. Make it a dict, as with `model_dump()`.")
    return given


def text_of(content: object) -> str:
    """Return the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in blocks_of(content) if isinstance(block.get("text"), str))


def blocks_of(content: object) -> list[Json]:
    """Return the blocks of a message's content. A string has none."""
    if not isinstance(content, list | tuple):
        return []
    return [block for block in content if isinstance(block, Mapping)]


def tokens_of(value: object) -> int:
    """Estimate the tokens of a message, or of any part of one."""
    if isinstance(value, Mapping):
        is_image = "image" in str(value.get("type"))
        return IMAGE_TOKENS if is_image else sum(map(tokens_of, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(tokens_of, value))
    return estimate_tokens(value) if isinstance(value, str) else 0


def is_reply(message: Json) -> bool:
    """Say whether the model wrote a message."""
    return message.get("role") == "assistant" or message.get("type") in ("function_call", "reasoning")


def calls_in(message: Json, root: str) -> Iterator[ToolCall]:
    """Yield an event for each call that a message makes. Paths are taken from `root`."""
    for block in _with_blocks(message):
        if block.get("type") in _CALL_TYPES:
            yield _call_of(block, root)
    for call in blocks_of(message.get("tool_calls")):
        yield _call_of({**call, **call.get("function", {})}, root)


def results_in(message: Json) -> Iterator[Result]:
    """Yield the results that a message is, or holds."""
    for holder in _with_blocks(message):
        if holder.get("type") == "function_call_output":
            yield Result(holder, "output", str(holder.get("call_id")))
        elif holder.get("type") == "tool_result" or holder.get("role") in ("tool", "toolResult"):
            call = holder.get("tool_use_id") or holder.get("tool_call_id") or holder.get("toolCallId")
            yield Result(holder, "content", str(call))


def _with_blocks(message: Json) -> list[Json]:
    """List a message and its blocks. In some forms a call or a result is a message, and in others a block."""
    return [message, *blocks_of(message.get("content"))]


def _call_of(block: Json, root: str) -> ToolCall:
    name = str(block.get("name"))
    call = ToolCall(str(block.get("call_id") or block.get("id")), name, cwd=root)
    arguments = _arguments(block.get("input") or block.get("arguments"))
    command = arguments.get("command") or arguments.get("cmd")
    path = arguments.get("path") or arguments.get("file_path")
    if isinstance(path, str):  # an editor tool may name its action in `command`
        call.action = _ACTIONS.get(name.lower()) or _ACTIONS.get(str(command), "other")
        call.paths = (resolve(root, path),)
    elif isinstance(command, str):
        call.action = "shell"
        call.command = command
    return call


def _arguments(given: object) -> Json:
    if isinstance(given, str):
        try:
            given = json.decode(given)
        except (DecodeError, UnicodeError):
            return {}
    return given if isinstance(given, Mapping) else {}
