"""What a Codex rollout says was offered to the model, and what the model used. Its built-in tools are not listed."""

from collections.abc import Iterator

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Event, Offer, Offered, Used
from stillgreen.hosts.codex import scripts
from stillgreen.hosts.codex.rows import Payload
from stillgreen.hosts.offers import RAW_LIST, decode_list, injection, listed_skills
from stillgreen.hosts.sizes import raw_tokens
from stillgreen.util.jsonl import content_text, decode_part
from stillgreen.util.patterns import lazy_pattern


class _Tool(Struct, rename="camel"):
    """A tool's definition, or a namespace of `tools`."""

    name: str = ""
    namespace: str | None = None
    defer_loading: bool = False
    tools: list[Raw] | None = None


class _Text(Struct):
    text: str = ""


_TOOL = Decoder(_Tool)
_TEXTS = Decoder(list[_Text])
_OPENING_TAG = lazy_pattern(r"<([A-Za-z][\w -]{0,40})>")
_SKILL = lazy_pattern(r"<skill>\s*<name>([^<]+)<")


def offers_and_uses(kind: str, payload: Payload, *, is_main: bool) -> Iterator[Event]:
    """Yield what a row of type `kind` offers and uses. A subagent's calls count, and what it was offered does not."""
    if kind == "response_item" and payload.type in ("function_call", "custom_tool_call"):
        yield from _uses(payload)
    elif kind == "response_item" and is_main:
        yield from _item_offers(payload)
    elif kind == "session_meta" and is_main and payload.dynamic_tools:
        tools = _tools(decode_list(payload.dynamic_tools, RAW_LIST), namespace="", is_loaded=False)
        yield Offered("tools", tuple(tools), whole=True, lasting=True)


def _uses(call: Payload) -> Iterator[Used]:
    if call.name:
        yield Used("tool", _full_name(call.namespace, call.name), "tool-called")
    if call.name == scripts.TOOL:
        for tool, _ in scripts.nested_calls(content_text(call.input)):
            yield Used("tool", tool, "tool-called")


def _item_offers(item: Payload) -> Iterator[Event]:
    if item.type == "tool_search_output":
        yield Offered("loaded", tuple(_tools(decode_list(item.tools, RAW_LIST), namespace="", is_loaded=True)))
    elif item.type == "message" and item.role in ("developer", "user"):
        for block in decode_list(item.content, _TEXTS):
            yield from _injected(block.text, item.role)


def _injected(text: str, role: str | None) -> Iterator[Event]:
    """Describe a text. Standing instructions last: Codex sends them again after a compaction, often unrecorded."""
    if text.startswith("<skills_instructions>"):
        listing = text.partition("### Available skills")[2].partition("\n#")[0]
        yield Offered("skills", tuple(listed_skills(listing)), whole=True, lasting=True)
    elif skill := _SKILL.match(text):
        yield Used("skill", skill[1], "skill-activated")
    elif text.startswith("# AGENTS.md instructions"):
        yield Offered("instructions", (injection(text, "AGENTS.md"),), lasting=True)
    elif role == "developer":
        tag = _OPENING_TAG.match(text)
        offer = injection(text, f"codex:{tag[1]}" if tag else "codex:other")
        if offer.id.startswith("stillgreen:"):
            yield Offered("ours", (offer,), piles_up=True)
        else:
            yield Offered("instructions", (offer,), lasting=True)


def _tools(definitions: list[Raw], *, namespace: str, is_loaded: bool) -> Iterator[Offer]:
    """Yield the tools among `definitions` and in their namespaces. A deferred one costs nothing until it is loaded."""
    for definition in definitions:
        tool = decode_part(definition, _TOOL)
        if tool is None:
            continue
        if tool.tools is not None:
            yield from _tools(tool.tools, namespace=tool.name, is_loaded=is_loaded)
            continue
        is_sent = is_loaded or not tool.defer_loading
        yield Offer(
            "tool", _full_name(tool.namespace or namespace, tool.name), raw_tokens(definition) if is_sent else 0
        )


def _full_name(namespace: str | None, name: str) -> str:
    """Name a tool as a script would."""
    if not namespace:
        return name
    has_separator = name.startswith("_") or namespace.endswith("__")
    return namespace + name if has_separator else f"{namespace}__{name}"
