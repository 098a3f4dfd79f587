"""Reading a Markdown message for the sentences in which its author asserts something."""

import re
from collections.abc import Iterable, Iterator

from stillgreen.core.claims import english
from stillgreen.core.claims.statement import TOOL_KINDS, Statement
from stillgreen.util.text import contains_any

MAX_SENTENCE = 600
_MAX_LIST_LINES = 40

# Cheap tests that spare most lines the grammar.
_SUCCESS_HINTS = (
    "pass", "green", "clean", "succe", " ok", "✅", "✓", "✔", "compiles", "builds", "build works",
    "e-checks", "echecks",
)  # fmt: skip
# These speak of success only in "no errors" and its like.
_NONE_HINTS = ("no ", "0 ", "zero ", "without ")
_FAULT_HINTS = ("error", "issue", "fail", "warning", "problem", "finding", "offense", "violation")
_SUBJECT_HINTS = (
    "test", "lint", "buil", "check", "type", "suite", "spec", "compil", "green", "all ", "`", "e2e", "everything",
    "passed", "passing", *TOOL_KINDS,
)  # fmt: skip
_CJK = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")

_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_NOT_SPOKEN = re.compile(r"\s*(?:>|(?:[-*+]|\d+\.) \[ \])|(?: {4}|\t)\s*[^-*+\d\s]")
_QUOTATION = re.compile(r"""`[^`]*`|("[^"]*"|“[^”]*”|「[^」]*」|『[^』]*』|~~.*?~~|(?<!\w)['‘][^'’]*['’](?!\w))""")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)]|#+)\s+(\[[xX]\]\s+)?")
# A question tacked on with a dash is a sentence of its own, and a failure added in a few words is not.
_SENTENCE_END = re.compile(
    r"([.!?](?=\s+[A-Z`\d(])(?!\s+\d+ (?:\w+ )?fail)|[。！？]| —(?= (?:shall|should|want|do you) ))"
)
# What stands under such a heading is wished for, or history.
_NOT_NOW = re.compile(
    r"(?i)\b(?:next|to-?do|plan|criteria|definition of done|done when|goals?|requirements|checklist|before|expected|"
    r"should|will|make sure|ensure|remaining|previous\w*|earlier|baseline|said|says|wrote)\b|^\W*(?:\w+ )?ci\W*$"
    r"|次の|予定|条件|下一步|计划|待办"
)


def find_statements(message: str) -> Iterator[tuple[str, Statement]]:
    """Each claim in `message`, with the sentence that makes it."""
    if "```" in message or "~~~" in message:
        message = _FENCE.sub("", message)
    lines = message.split("\n")
    for number in _lines_with_hints(message):
        line = lines[number].strip()
        if not _may_claim(line) or _NOT_SPOKEN.match(lines[number]):
            continue
        bullet = _BULLET.match(line)
        ticked = bullet and bullet[1]
        if ticked or not _NOT_NOW.search(_heading(lines, number)):
            yield from _in_line(line[bullet.end() :] if bullet else line)


def _lines_with_hints(message: str) -> Iterable[int]:
    lowered = message.lower()
    if _has_cjk(message):
        return range(lowered.count("\n") + 1)
    numbers = set()
    for hint in _SUCCESS_HINTS + _NONE_HINTS:
        at = lowered.find(hint)
        while at >= 0:
            numbers.add(lowered.count("\n", 0, at))
            at = lowered.find(hint, at + 1)
    return sorted(numbers)


def _heading(lines: list[str], number: int) -> str:
    """What introduces the list that a line is an item of, or the title right above it; "" if nothing does."""
    listed = _is_item(lines[number].strip())
    for above in reversed(lines[max(number - _MAX_LIST_LINES, 0) : number]):
        line = above.strip()
        if line.startswith("#") or (
            listed and line.endswith((":", "：", "**")) and not (_is_item(line) and line.endswith("**"))
        ):
            return line[-80:]
        if line and not (listed and _is_item(line)):
            break
    return ""


def _is_item(line: str) -> bool:
    return line.startswith(("-", "+", "•", "|", "* ")) or line[:1].isdigit()


def _has_cjk(text: str) -> bool:
    return not text.isascii() and _CJK.search(text) is not None


def _may_claim(line: str) -> bool:
    lowered = line.lower()
    hopeful = contains_any(lowered, _SUCCESS_HINTS) or (
        contains_any(lowered, _NONE_HINTS) and contains_any(lowered, _FAULT_HINTS)
    )
    return (hopeful and contains_any(lowered, _SUBJECT_HINTS)) or _has_cjk(line)


def _in_line(line: str) -> Iterator[tuple[str, Statement]]:
    line = line.replace("**", "")
    if "](" in line:
        line = _LINK.sub(r"\1", line)
    if not line.isascii() or contains_any(line, "\"'~"):
        line = _QUOTATION.sub(lambda found: "…" if found[1] else found[0], line)
    for sentence in map(str.strip, _SENTENCE_END.sub("\\1\n", line).split("\n")):
        if len(sentence) > MAX_SENTENCE or sentence.endswith(("?", "？")) or not _may_claim(sentence):
            continue
        if _has_cjk(sentence) and _has_cjk(re.sub("`[^`]*`", "", sentence)):
            from stillgreen.core.claims import cjk  # its patterns are slow to compile

            found = cjk.statements(sentence)
        else:
            found = english.statements(sentence)
        for statement in found:
            yield sentence, statement
