"""What the hosts' `offers` modules have in common.

Each turns rows of a transcript into `Offered` and `Used` events, and has `removal(kind, id)`: the setting that would
take an idle piece out, or "".
"""

import re
from collections.abc import Iterator

from stillgreen.core.events import Offer
from stillgreen.util.text import estimate_tokens

_LISTED = re.compile(r"(?m)^- ([^\s:]+(?::[^\s:]+)*)(?::(?: |$)|$| \().*(?:\n(?!- |#|</).+)*")
_OURS = {
    "stillgreen: ": "stillgreen:notice",
    "<stillgreen brief": "stillgreen:brief",
    "<initial-context-": "stillgreen:initial-context",
}


def listed_skills(listing: str) -> Iterator[Offer]:
    return (Offer("skill", found[1], estimate_tokens(found[0])) for found in _LISTED.finditer(listing))


def injection(text: str, otherwise: str) -> Offer:
    """Our own are named as ours."""
    name = next((name for opening, name in _OURS.items() if text.startswith(opening)), otherwise)
    return Offer("injection", name, estimate_tokens(text))


def server_of(kind: str, name: str) -> str:
    """The MCP server to which a tool, or a block of instructions, belongs; "" if none."""
    if kind == "tool" and name.startswith("mcp__"):
        return name[5:].partition("__")[0]
    return re.sub(r"[^\w-]", "_", name[4:]) if kind == "injection" and name.startswith("mcp:") else ""
