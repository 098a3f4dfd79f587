"""What a Codex rollout says was offered to the model, and what the model used. Its built-in tools are not listed."""

import re
from collections.abc import Iterator

from msgspec import Raw, Struct
from msgspec.json import Decoder, encode

from stillgreen.core.events import Event, Offer, Offered, Used
from stillgreen.hosts.codex.rows import Payload
from stillgreen.hosts.codex.tools import nested_calls
from stillgreen.hosts.offers import injection, listed_skills
from stillgreen.util.jsonl import content_text, decode_part


class _Tool(Struct, rename="camel"):
    name: str = ""
    namespace: str | None = None
    defer_loading: bool = False
    tools: list[Raw] | None = None


class _Text(Struct):
    text: str = ""


_RAWS, _TOOL, _TEXTS = Decoder(list[Raw]), Decoder(_Tool), Decoder(list[_Text])
_TAG = re.compile(r"<([A-Za-z][\w -]{0,40})>")
_SKILL = re.compile(r"<skill>\s*<name>([^<]+)<")


def notes(kind: str, payload: Payload, *, is_main: bool) -> Iterator[Event]:
    if kind == "session_meta" and is_main and payload.dynamic_tools:
        yield Offered(
            "tools", tuple(_tools(decode_part(payload.dynamic_tools, _RAWS) or [], "")), whole=True, lasting=True
        )
    if kind != "response_item":
        return
    if payload.type in ("function_call", "custom_tool_call") and payload.name:
        yield Used("tool", _joined(payload.namespace, payload.name), "tool-called")
        for name, _ in nested_calls(content_text(payload.input)) if payload.name == "exec" else ():
            yield Used("tool", name, "tool-called")
    elif payload.type == "tool_search_output" and is_main:
        yield Offered("loaded", tuple(_tools(decode_part(payload.tools, _RAWS) or [], "", loaded=True)))
    elif payload.type == "message" and payload.role in ("developer", "user") and is_main:
        for block in decode_part(payload.content, _TEXTS) or ():
            yield from _injected(block.text, payload.role)


def _injected(text: str, role: str | None) -> Iterator[Event]:
    """Codex sends its standing instructions again after a compaction, without always recording that."""
    if text.startswith("<skills_instructions>"):
        listing = text.partition("### Available skills")[2].partition("\n#")[0]
        yield Offered("skills", tuple(listed_skills(listing)), whole=True, lasting=True)
    elif found := _SKILL.match(text):
        yield Used("skill", found[1], "skill-activated")
    elif text.startswith("# AGENTS.md instructions"):
        yield Offered("instructions", (injection(text, "AGENTS.md"),), lasting=True)
    elif role == "developer":
        offer = injection(text, f"codex:{tag[1]}" if (tag := _TAG.match(text)) else "codex:other")
        is_ours = offer.id.startswith("stillgreen:")
        yield Offered("ours" if is_ours else "instructions", (offer,), lasting=not is_ours, piles_up=is_ours)


def _tools(listed: list[Raw], namespace: str, *, loaded: bool = False) -> Iterator[Offer]:
    for raw in listed:
        if (tool := decode_part(raw, _TOOL)) and tool.tools is not None:
            yield from _tools(tool.tools, tool.name, loaded=loaded)
        elif tool:
            yield Offer(
                "tool",
                _joined(tool.namespace or namespace, tool.name),
                len(raw) // 4 * (loaded or not tool.defer_loading),
            )


def _joined(namespace: str | None, name: str) -> str:
    """As a script would name it."""
    return f"{namespace}{'' if name.startswith('_') or namespace.endswith('__') else '__'}{name}" if namespace else name


def removal(kind: str, name: str) -> str:
    if kind == "skill":
        return f"config.toml: [[skills.config]] name = {encode(name).decode()}, enabled = false"
    return f"config.toml: [mcp_servers.{name}] enabled = false" if kind == "server" and name != "codex_apps" else ""
