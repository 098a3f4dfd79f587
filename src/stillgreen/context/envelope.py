"""How a context is wrapped for a host, and found again in what the host recorded or sent."""

import re
from collections.abc import Iterable

from msgspec import Struct

from stillgreen.context.render import YOKODORI_TITLE, digest_of

# The tag holds some of the digest, so no source can contain its own closing tag. It only locates the text.
_OPENING = re.compile(r'<(initial-context-[0-9a-f]{8}) part="(\d{1,4})" of="(\d{1,4})">\n')
_WRAPPER_UNITS = 100


class Seen(Struct, frozen=True):
    #: Of the text as it was found, put back in order.
    digest: str
    #: The numbers of its parts, as they arrived.
    order: tuple[int, ...] = (1,)


def split(text: str, cap: int | None) -> list[str]:
    """Numbered parts of at most `cap` UTF-16 units each, cut at line ends wherever a line fits."""
    pieces = [text] if cap is None else _pieces(text, cap - _WRAPPER_UNITS)
    tag = f"initial-context-{digest_of(text)[:8]}"
    return [f'<{tag} part="{n}" of="{len(pieces)}">\n{piece}\n</{tag}>' for n, piece in enumerate(pieces, 1)]


def _pieces(text: str, room: int) -> list[str]:
    pieces, start = [], 0
    while start < len(text):
        piece = text[start : start + room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
        if start + len(piece) < len(text):
            piece = piece[: piece.rfind("\n") + 1] or piece
        pieces.append(piece)
        start += len(piece)
    return pieces


def reassemble(texts: Iterable[str]) -> Seen | None:
    """The context that was injected last. A part that lost its end counts with what is left of it."""
    contexts: dict[str, list[tuple[int, str]]] = {}
    for text in texts:
        at = 0
        while found := _OPENING.search(text, at):
            end = text.find(f"\n</{found[1]}>", found.end())
            following = text.find(f"<{found[1]} ", found.end())
            at = min(place for place in (end, following, len(text)) if place >= 0)
            contexts[found[1]] = [*contexts.pop(found[1], ()), (int(found[2]), text[found.end() : at])]
    if not contexts:
        return None
    _, parts = contexts.popitem()
    return Seen(digest_of("".join(text for _, text in sorted(dict(parts).items()))), tuple(n for n, _ in parts))


def section_name(text: str) -> str:
    """Yokodori's own for its manifest, so that with both installed the context is sent once."""
    return "yokodori_initial_context" if text.startswith(YOKODORI_TITLE) else "stillgreen_initial_context"


def as_section(text: str) -> str:
    return f"<{section_name(text)}>\n{text}\n</{section_name(text)}>"


def find_section(system_prompts: Iterable[str], name: str) -> Seen | None:
    """Copies that differ are hashed together, so that they match nothing."""
    copies = []
    for prompt in system_prompts:
        _, opened, rest = prompt.partition(f"<{name}>\n")
        inner, closed, _ = rest.rpartition(f"\n</{name}>")
        copies += [inner if closed else rest] if opened else []
    return Seen(digest_of("".join(dict.fromkeys(copies))), (1,) * len(copies)) if copies else None


def without_section(prompt: str, name: str) -> str:
    before, opened, rest = prompt.partition(f"<{name}>\n")
    _, closed, after = rest.rpartition(f"\n</{name}>")
    return before.removesuffix("\n\n") + after if opened and closed else prompt
