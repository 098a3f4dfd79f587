"""What the hosts' `offers` modules have in common. Each turns rows into `Offered` and `Used` events."""

import re
from collections.abc import Iterator
from typing import TypeVar

from msgspec import Raw
from msgspec.json import Decoder

from stillgreen.core.events import Offer
from stillgreen.util.jsonl import decode_part
from stillgreen.util.text import estimate_tokens

Item = TypeVar("Item")

RAW_LIST = Decoder(list[Raw])
#: The name under which our initial context is accounted for.
INITIAL_CONTEXT = "stillgreen:initial-context"
#: How the name of an MCP server's tool begins, and the name of its block of instructions.
MCP_TOOL = "mcp__"
MCP_INSTRUCTIONS = "mcp:"

_LISTED_SKILL = re.compile(
    r"""
    ^-\ ([^\s:]+(?::[^\s:]+)*)      # its name, which may have a plugin's in front
    (?::(?:\ |$) | $ | \ \().*      # what it is for, or where it is
    (?:\n(?!-\ |\#|</).+)*          # more lines, up to the next skill, heading or closing tag
    """,
    re.MULTILINE | re.VERBOSE,
)
#: The name of each text that we inject, by how it opens.
_OURS = {
    "stillgreen: ": "stillgreen:notice",
    "<stillgreen brief": "stillgreen:brief",
    "<initial-context-": INITIAL_CONTEXT,
}


def decode_list(raw: Raw, decoder: Decoder[list[Item]]) -> list[Item]:
    """Decode a list in a row. One that is missing, or has another shape, is empty."""
    return decode_part(raw, decoder) or []


def listed_skills(listing: str) -> Iterator[Offer]:
    """Yield the skills in a Markdown list, each at the cost of its entry."""
    for entry in _LISTED_SKILL.finditer(listing):
        yield Offer("skill", entry[1], estimate_tokens(entry[0]))


def injection(text: str, otherwise: str) -> Offer:
    """Describe a text that was added to the conversation. It is named as ours if it is, and else `otherwise`."""
    name = next((name for opening, name in _OURS.items() if text.startswith(opening)), otherwise)
    return Offer("injection", name, estimate_tokens(text))


def server_of(kind: str, name: str) -> str:
    """Return the MCP server to which a tool, or a block of instructions, belongs; "" if there is none."""
    if kind == "tool" and name.startswith(MCP_TOOL):
        return name.removeprefix(MCP_TOOL).partition("__")[0]
    if kind == "injection" and name.startswith(MCP_INSTRUCTIONS):
        return re.sub(r"[^\w-]", "_", name.removeprefix(MCP_INSTRUCTIONS))  # as it is spelt in its tools' names
    return ""
