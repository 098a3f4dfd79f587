"""Tells the words that the author of a Markdown message asserts from those that are quoted, planned or recalled."""

import re

from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

MAX_SENTENCE_CHARS = 600
_MAX_LIST_LINES = 40
_MAX_HEADING_CHARS = 80

_FENCE = lazy_pattern(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
FENCE_MARKS = ("```", "~~~")
INLINE_CODE = lazy_pattern("`[^`]+`")
# A block quotation, a box that is not ticked, the sign of a step still to do, or indented code.
_NOT_SPOKEN = lazy_pattern(r"\s*(?:>|(?:(?:[-*+]|\d+\.) )?(?:\[ \]|[⏳⌛☐⬜🔲🚧🔄]))|(?: {4}|\t)\s*[^-*+\d\s]")
# Inline code is matched too, so that the quotes inside it are left alone.
_QUOTATION = lazy_pattern(
    r"""`[^`]*`|(?P<quoted>"[^"]*"|“[^“”]*”|「[^「」]*」|『[^『』]*』|~~.*?~~|(?<!\w)['‘][^'‘’]*['’](?!\w))"""
)
_OPENING_QUOTES = ('"', "“", "「", "『", "~~", "‘", " '", "('", ":'")
_LINK = lazy_pattern(r"\[([^\[\]]*)\]\([^()]*\)")
BULLET = lazy_pattern(r"(?:[-*+•]|\d+[.)]|#+)\s+(?P<tick>\[[xX]\]\s+)?")
# A question tacked on with a dash is a sentence of its own, and a failure added in a few words is not.
_SENTENCE_END = lazy_pattern(
    r"([.!?](?=\s+[A-Z`\d(])(?!\s+\d+ (?:\w+ )?fail)|[。！？]| —(?= (?:shall|should|want|do you) ))"
)
# What stands under such a heading is wished for, or history.
_NOT_NOW = lazy_pattern(
    r"(?i)\b(?:next|to-?do|plan|criteria|definition of done|done when|goals?|requirements|checklist|before|expected|"
    r"should|will|make sure|ensure|remaining|previous\w*|earlier|baseline|said|says|wrote)\b|^\W*(?:\w+ )?ci\W*$"
    r"|次の|予定|条件|下一步|计划|待办"
)


def without_code_blocks(message: str) -> str:
    """Return a message with the lines of its fenced blocks made blank."""
    if "```" in message or "~~~" in message:
        return _FENCE.sub(lambda block: "\n" * block[0].count("\n"), message)
    return message


def asserted_text(lines: list[str], number: int) -> str | None:
    """Return a line without its bullet, or None if its author does not assert it of the present."""
    if _NOT_SPOKEN.match(lines[number]) or _is_table_header(lines, number):
        return None
    line = lines[number].strip()
    bullet = BULLET.match(line)
    # What is ticked is done, even under a heading such as "Plan".
    if not is_ticked(line) and _NOT_NOW.search(_heading(lines, number)):
        return None
    return line[bullet.end() :] if bullet else line


def _is_table_header(lines: list[str], number: int) -> bool:
    below = lines[number + 1].strip() if number + 1 < len(lines) else ""
    return below.startswith("|") and not below.strip("|-: ")


def is_quoted(line: str) -> bool:
    """Say whether a line is part of a block quotation."""
    return line.lstrip().startswith(">")


def is_ticked(line: str) -> bool:
    """Say whether a line is an item with a ticked box."""
    bullet = BULLET.match(line.strip())
    return bool(bullet and bullet["tick"])


def _heading(lines: list[str], number: int) -> str:
    """Return what introduces the list that a line is an item of, or the title right above it, or else ""."""
    in_list = _is_item(lines[number].strip())
    for above in reversed(lines[max(number - _MAX_LIST_LINES, 0) : number]):
        line = above.strip()
        if line.startswith("#") or (in_list and _introduces_list(line)):
            return line[-_MAX_HEADING_CHARS:]
        if line and not (in_list and _is_item(line)):
            break
    return ""


def _introduces_list(line: str) -> bool:
    if line.endswith("**"):  # a title in bold, unless it is an item that happens to end so
        return not _is_item(line)
    return line.endswith((":", "："))


def _is_item(line: str) -> bool:
    return line.startswith(("-", "+", "•", "|", "* ")) or line[:1].isdigit()


def sentences_of(line: str) -> list[str]:
    """Split a line into sentences of plain text, in which each quotation has become an ellipsis."""
    line = line.replace("**", "")
    if line.startswith("__"):
        line = line.replace("__", "", 2)
    if "](" in line:
        line = _LINK.sub(r"\1", line)
    if contains_any(line, _OPENING_QUOTES) or line.startswith("'"):
        line = _QUOTATION.sub(lambda match: "…" if match["quoted"] else match[0], line)
    if line.isascii() and not contains_any(line, (". ", "! ", "? ")):
        return [line.strip()]
    return [sentence.strip() for sentence in _SENTENCE_END.sub("\\1\n", line).split("\n")]
