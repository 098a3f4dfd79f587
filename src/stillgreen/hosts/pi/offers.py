"""What a Pi session says was offered to the model. Before version 0.86 it said nothing."""

import re
from collections.abc import Iterator

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Offer, Offered
from stillgreen.hosts.offers import injection
from stillgreen.util.jsonl import decode_part
from stillgreen.util.text import estimate_tokens


class _Tool(Struct):
    name: str = ""


_SECTIONS, _RAWS, _TOOL = Decoder(dict[str, str | None]), Decoder(list[Raw]), Decoder(_Tool | str)
_SKILL = re.compile(r"<skill>\s*<name>([^<]+)</name>.*?</skill>", re.DOTALL)
_OUR_SECTIONS = ("stillgreen_initial_context", "yokodori_initial_context")


def system_notes(sections: Raw, added: Raw, removed: Raw) -> Iterator[Offered]:
    """A system message is a patch on those before it."""
    gone = tuple(offer.id for offer in _tools(removed))
    yield Offered("tools", tuple(_tools(added)), gone, lasting=True)
    for name, text in (decode_part(sections, _SECTIONS) or {}).items() if sections else ():
        skills = tuple(Offer("skill", found[1], estimate_tokens(found[0])) for found in _SKILL.finditer(text or ""))
        label = "stillgreen:initial-context" if name in _OUR_SECTIONS else f"pi:{name}"
        yield Offered(
            f"section {name}", skills or ((injection(text, label),) if text else ()), whole=True, lasting=True
        )


def _tools(listed: Raw) -> Iterator[Offer]:
    for raw in (decode_part(listed, _RAWS) or []) if listed else ():
        if tool := decode_part(raw, _TOOL):
            yield Offer("tool", tool if isinstance(tool, str) else tool.name, len(raw) // 4)


def removal(kind: str, name: str) -> str:
    if kind == "server":
        return f'mcp.json: "enabled": false for {name}'
    return (
        f"pi --exclude-tools {name}"
        if kind == "tool"
        else ("its SKILL.md: disable-model-invocation: true" if kind == "skill" else "")
    )
