"""How a context is wrapped for a host, and found again in what the host recorded or sent."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from stillgreen.compat.yokodori import manifest as yokodori
from stillgreen.context.render import digest_of

# The tag holds some of the digest, so no source can contain its own closing tag. It only locates the text.
_OPENING = re.compile(r'<(initial-context-[0-9a-f]{8}) part="(\d{1,4})" of="(\d{1,4})">\n')
#: The room that a part's two tags are given.
_WRAPPER_UNITS = 100
_OUR_SECTION = "stillgreen_initial_context"


class Seen(Struct, frozen=True):
    """A context as it was found in a transcript or a request."""

    #: Of the text as it was found, put back in order.
    digest: str
    #: The numbers of its parts, as they arrived.
    order: tuple[int, ...] = (1,)


class _Part(Struct, frozen=True):
    tag: str
    number: int
    text: str


def split(text: str, cap: int | None) -> list[str]:
    """Wrap `text` in numbered parts of at most `cap` UTF-16 units each, cut at line ends wherever a line fits."""
    pieces = [text] if cap is None else _pieces(text, cap - _WRAPPER_UNITS)
    tag = f"initial-context-{digest_of(text)[:8]}"
    return [f'<{tag} part="{n}" of="{len(pieces)}">\n{piece}\n</{tag}>' for n, piece in enumerate(pieces, 1)]


def _pieces(text: str, room: int) -> list[str]:
    pieces = []
    start = 0
    while start < len(text):
        units = text[start : start + room].encode("utf-16-le")[: 2 * room]
        piece = units.decode("utf-16-le", "ignore")  # which drops a character that was cut in half
        is_last = start + len(piece) == len(text)
        if not is_last and "\n" in piece:
            piece = piece[: piece.rindex("\n") + 1]
        pieces.append(piece)
        start += len(piece)
    return pieces


def reassemble(texts: Iterable[str]) -> Seen | None:
    """Put together the context that was injected last, or return None if `texts` hold no part of one."""
    parts = [part for text in texts for part in _parts_in(text)]
    if not parts:
        return None
    latest = [part for part in parts if part.tag == parts[-1].tag]
    by_number = {part.number: part.text for part in latest}
    whole = "".join(by_number[number] for number in sorted(by_number))
    return Seen(digest_of(whole), tuple(part.number for part in latest))


def _parts_in(text: str) -> Iterator[_Part]:
    """Find the parts in one text. A part that lost its end counts with what is left of it."""
    end = 0
    while opening := _OPENING.search(text, end):
        tag, number, _ = opening.groups()
        start = opening.end()
        closing = text.find(f"\n</{tag}>", start)
        next_opening = text.find(f"<{tag} ", start)
        end = min(place for place in (closing, next_opening, len(text)) if place >= 0)
        yield _Part(tag, int(number), text[start:end])


def section_name(text: str) -> str:
    """Name the section of a system prompt that holds the compiled context `text`."""
    return yokodori.SECTION if text.startswith(yokodori.TITLE) else _OUR_SECTION


def as_section(text: str) -> str:
    """Wrap a compiled context for a system prompt."""
    name = section_name(text)
    return f"<{name}>\n{text}\n</{name}>"


def find_section(system_prompts: Iterable[str], name: str) -> Seen | None:
    """Find the section `name` in a request. Copies that differ are hashed together, so that they match nothing."""
    copies = []
    for prompt in system_prompts:
        _, opened, rest = prompt.partition(f"<{name}>\n")
        if opened:
            inner, closed, _ = rest.rpartition(f"\n</{name}>")
            copies.append(inner if closed else rest)
    if not copies:
        return None
    distinct = dict.fromkeys(copies)
    return Seen(digest_of("".join(distinct)), (1,) * len(copies))


def without_section(prompt: str, name: str) -> str:
    """Return a system prompt without its section `name`, if it has a whole one."""
    before, opened, rest = prompt.partition(f"<{name}>\n")
    _, closed, after = rest.rpartition(f"\n</{name}>")
    if not (opened and closed):
        return prompt
    return before.removesuffix("\n\n") + after
