"""What a Pi session says was offered to the model, and what the model used. Before version 0.86 it listed no offers."""

import re
from collections.abc import Iterator

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Event, Offer, Offered, ToolCall, Used, UserPrompt
from stillgreen.hosts.offers import INITIAL_CONTEXT, RAW_LIST, decode_list, injection
from stillgreen.hosts.pi.rows import Entry, Message
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.hosts.sizes import raw_tokens
from stillgreen.util.jsonl import content_text, decode_part
from stillgreen.util.text import estimate_tokens


class _Tool(Struct):
    name: str = ""


_SECTIONS = Decoder(dict[str, str | None])
_TOOL: Decoder[_Tool | str] = Decoder(_Tool | str)
_SKILL = re.compile(r"<skill>\s*<name>([^<]+)</name>.*?</skill>", re.DOTALL)
#: How a prompt opens in which Pi has expanded a skill.
_SKILL_PROMPT = '<skill name="'
_OUR_SECTIONS = ("stillgreen_initial_context", "yokodori_initial_context")


def offers_and_uses(entry: Entry, events: list[Event], *, is_active: bool) -> Iterator[Event]:
    """Yield what an entry offers, and the uses among its `events`. An abandoned branch offers nothing."""
    for event in events:
        if isinstance(event, ToolCall) and event.tool != TYPED_TOOL:
            yield Used("tool", event.tool, "tool-called")
        elif isinstance(event, UserPrompt) and event.text.startswith(_SKILL_PROMPT):
            yield Used("skill", event.text.removeprefix(_SKILL_PROMPT).partition('"')[0], "skill-activated")
    if not is_active:
        return
    if entry.message and entry.message.role == "system":
        yield from _system_offers(entry.message)
    elif entry.type == "custom_message":
        message = injection(content_text(entry.content), f"pi:{entry.custom_type}")
        yield Offered("messages", (message,), piles_up=True)


def _system_offers(message: Message) -> Iterator[Offered]:
    """A system message is a patch on those before it."""
    withdrawn = tuple(offer.id for offer in _tools(message.tools_removed))
    yield Offered("tools", tuple(_tools(message.tools_added)), withdrawn=withdrawn, lasting=True)
    sections = decode_part(message.sections, _SECTIONS) or {}
    for name, text in sections.items():
        yield Offered(f"section {name}", _section_offers(name, text), whole=True, lasting=True)


def _section_offers(name: str, text: str | None) -> tuple[Offer, ...]:
    """Return the skills that a section of the system prompt lists, or else the section as one piece."""
    if not text:
        return ()
    skills = tuple(Offer("skill", entry[1], estimate_tokens(entry[0])) for entry in _SKILL.finditer(text))
    label = INITIAL_CONTEXT if name in _OUR_SECTIONS else f"pi:{name}"
    return skills or (injection(text, label),)


def _tools(listed: Raw) -> Iterator[Offer]:
    for definition in decode_list(listed, RAW_LIST):
        if tool := decode_part(definition, _TOOL):
            yield Offer("tool", tool if isinstance(tool, str) else tool.name, raw_tokens(definition))
