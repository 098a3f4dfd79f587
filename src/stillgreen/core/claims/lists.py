"""Finds the lists of a Markdown message that tell how the work was verified, and the items in them.

A *lead* is the line above such a list, such as "Verified with:". An item is a bullet with the lines under it, a line of
a fenced block, or a line that begins with inline code. Whether an item claims anything is for the grammar to say.
"""

from collections.abc import Iterator

from stillgreen.core.claims.english.leads import MAX_LEAD_CHARS, read_lead
from stillgreen.core.claims.english.remarks import tells_of_trouble
from stillgreen.core.claims.markdown import (
    BULLET,
    FENCE_MARKS,
    INLINE_CODE,
    asserted_text,
    sentences_of,
    without_code_blocks,
)
from stillgreen.core.claims.statement import Lead, Passage
from stillgreen.util.patterns import lazy_pattern

#: A list is read no further than this.
_MAX_LINES = 40
#: A lead has one of these in it.
_LEAD_WORD = lazy_pattern(r"verifi|validat|check(?:s|ed)\b|test(?:s|ed|ing)\b|pass|succe|green|clean|confirmed")
#: In a plan, "Verification" is what will be done.
_PLAN_TITLE = lazy_pattern(r"(?im)^#+ (?!test plan).*\b(?:plan|proposal)\b|<proposed_plan>")
_PROMPT = lazy_pattern(r"^[$%>] ")


def listed_passages(message: str) -> Iterator[tuple[int, Passage]]:
    """Yield each item of a list of verifications, with the number of its line."""
    lines = message.split("\n")
    candidates = [number for number, line in enumerate(lines) if line and _may_lead(line)]
    if not candidates:
        return
    prose = without_code_blocks(message).split("\n")
    is_plan = _PLAN_TITLE.search(message) is not None
    for number in candidates:
        lead = _lead_at(prose, number)
        if lead and not (lead == "title" and is_plan):
            yield from _passages_under(lines, number, lead)


def _may_lead(line: str) -> bool:
    is_heading = line[0] == "#" or line.rstrip().endswith((":", "**", "__")) or line.isalpha()
    return is_heading and _LEAD_WORD.search(line[-MAX_LEAD_CHARS:].lower()) is not None


def _lead_at(lines: list[str], number: int) -> Lead | None:
    text = asserted_text(lines, number)
    return read_lead(sentences_of(text)[-1]) if text else None


def _passages_under(lines: list[str], lead_number: int, lead: Lead) -> Iterator[tuple[int, Passage]]:
    start = _next_filled(lines, lead_number + 1)
    if start == len(lines):
        return
    if not lines[start].lstrip().startswith(FENCE_MARKS):
        lead_line = lines[lead_number]
        is_an_item = BULLET.match(lead_line.strip()) and not lead_line.startswith("#")
        items, end = _bullets(lines, start, _depth(lead_line) if is_an_item else -1)
    elif lead == "title":
        return  # under a bare title, a block is as often for the reader to run
    else:
        items, end = _fenced_commands(lines, start)

    after = _next_filled(lines, end)
    afterword = lines[after] if after < len(lines) else ""
    for number, item in items.items():
        if not _is_taken_back(item, afterword, lead):
            yield number, Passage(item, lead)


def _bullets(lines: list[str], start: int, lead_depth: int) -> tuple[dict[int, str], int]:
    """Return the items from `start` on by their lines' numbers, and where they end. Each has its sub-items in it."""
    items: dict[int, str] = {}
    item_depth = _depth(lines[start])
    has_bullets = BULLET.match(lines[start].strip()) is not None
    latest = start
    end = min(start + _MAX_LINES, len(lines))
    for number in range(start, end):
        line = lines[number].strip()
        if not line:
            continue
        bullet = BULLET.match(line)
        text = " ".join(sentences_of(line[bullet.end() :] if bullet else line))
        is_bare_command = line[0] == "`" and not line.startswith(FENCE_MARKS)
        is_item = (bullet and line[0] != "#") or (is_bare_command and not has_bullets)
        if _depth(lines[number]) > item_depth:
            items[latest] += f" — {text}"
        elif is_item and _depth(lines[number]) == item_depth > lead_depth:
            latest = number
            items[number] = text
        else:
            return items, number
    return items, end


def _fenced_commands(lines: list[str], start: int) -> tuple[dict[int, str], int]:
    """Return the lines of the block that opens at `start` as items, and where it ends. A comment is a remark."""
    items: dict[int, str] = {}
    begun = ""
    for number in range(start + 1, min(start + _MAX_LINES, len(lines))):
        line = lines[number].strip()
        if line.startswith(FENCE_MARKS):
            return items, number + 1
        if line.endswith("\\"):
            begun += line[:-1]
            continue
        command, _, comment = f" {begun}{_PROMPT.sub('', line)}".partition(" #")
        begun = ""
        is_about_another_line = not command.strip() or not command.split()[0].islower() or line[0].isdigit()
        if is_about_another_line and "=" not in command.partition("  ")[0][:40].strip("= ") and tells_of_trouble(line):
            return {}, number  # a comment or some output tells of a failure, and not of whose
        if command.strip():
            items[number] = f"`{command.strip()}` {comment.strip()}".strip()
    return {}, len(lines)


def _is_taken_back(item: str, afterword: str, lead: Lead) -> bool:
    """Say whether the line after a list tells of trouble that may be this item's."""
    is_heading = afterword.startswith("#") or afterword.rstrip().endswith(":")
    if is_heading or not tells_of_trouble(afterword):
        return False
    named = [code.strip("`") for code in INLINE_CODE.findall(afterword) if " " in code]
    if named:
        return any(f"`{command}`" in item for command in named)
    return lead != "verdict" and tells_of_trouble(afterword, failures_only=True)


def _next_filled(lines: list[str], start: int) -> int:
    """Return the number of the first line from `start` on that is not blank, or else the number of lines."""
    return next((number for number in range(start, len(lines)) if lines[number].strip()), len(lines))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
