"""What Claude Code's transcript says was offered to the model, and what the model used."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder, encode

from stillgreen.core.events import Event, Offer, Offered, Used
from stillgreen.hosts.claude_code.rows import Attachment, Row
from stillgreen.hosts.offers import injection, listed_skills, server_of
from stillgreen.util.jsonl import decode_part
from stillgreen.util.text import estimate_tokens


class _Named(Struct):
    name: str = ""
    skill: str = ""
    path: str = ""
    content: str = ""


_TEXT, _TEXTS, _RAWS, _NAMED = Decoder(str), Decoder(list[str]), Decoder(list[Raw]), Decoder(_Named)
_COMMAND = re.compile(r"<command-name>/?([^<]+)<")


def notes(row: Row, *, is_main: bool) -> Iterator[Event]:
    """A subagent's uses count, though what it was offered does not."""
    if row.attachment and is_main:
        yield from _offers(row.attachment)
    content = row.message.content if row.message else None
    if isinstance(content, str) and content.startswith("<command-") and (found := _COMMAND.search(content)):
        yield Used("skill", found[1], "slash-command")
    for block in content if isinstance(content, list) and row.type == "assistant" else ():
        if block.type == "tool_use":
            yield Used("tool", block.name, "tool-called")
            if block.name == "Skill" and (given := decode_part(block.input, _NAMED)) and given.skill:
                yield Used("skill", given.skill.removeprefix("/"), "skill-activated")


def _offers(attachment: Attachment) -> Iterator[Offered]:
    kind = attachment.type
    if kind == "prompt_snapshot" and attachment.tools:  # it is written only after the opening reply
        yield Offered("tools", tuple(_tools(attachment.tools)), whole=True, lasting=True, from_start=True)
    elif kind == "deferred_tools_record":
        yield Offered("loaded", tuple(_tools(attachment.entries)))
    elif kind in ("deferred_tools_delta", "mcp_instructions_delta"):
        names, gone = _list(attachment.added_names, _TEXTS), _list(attachment.removed_names, _TEXTS)
        if kind == "deferred_tools_delta":  # until it is loaded, such a tool costs only its name
            yield Offered(kind, tuple(Offer("tool", name, estimate_tokens(name) + 1) for name in names), tuple(gone))
        else:
            pairs = zip(names, _list(attachment.added_blocks, _TEXTS), strict=False)
            yield Offered(
                kind, tuple(injection(text, f"mcp:{name}") for name, text in pairs), tuple(f"mcp:{n}" for n in gone)
            )
    elif kind == "skill_listing":
        bare = (Offer("skill", name, estimate_tokens(name)) for name in _list(attachment.names, _TEXTS))
        yield Offered(kind, (*bare, *listed_skills(decode_part(attachment.content, _TEXT) or "")), lasting=True)
    elif kind == "instructions":
        files = filter(None, (decode_part(raw, _NAMED) for raw in _list(attachment.files, _RAWS)))
        yield Offered(kind, tuple(injection(file.content, file.path) for file in files))
    elif kind == "hook_additional_context":
        name = f"hook:{attachment.hook_name}"
        yield Offered(kind, tuple(injection(text, name) for text in _list(attachment.content, _TEXTS)), piles_up=True)


def _tools(listed: Raw) -> Iterator[Offer]:
    return (
        Offer("tool", tool.name, len(raw) // 4) for raw in _list(listed, _RAWS) if (tool := decode_part(raw, _NAMED))
    )


def _list(raw: Raw, decoder: Decoder[Any]) -> list[Any]:
    return (decode_part(raw, decoder) if raw else None) or []


def removal(kind: str, name: str) -> str:
    if kind == "skill":
        return f".claude/settings.json: {encode({'skillOverrides': {name: 'off'}}).decode()}"
    denied = f"mcp__{name}" if kind == "server" else name if kind == "tool" or server_of(kind, name) else ""
    return f".claude/settings.json: {encode({'permissions': {'deny': [denied]}}).decode()}" if denied else ""
