"""Reading a Markdown message for the sentences in which its author asserts something."""

import re
from collections.abc import Iterable, Iterator

from stillgreen.core.claims import english
from stillgreen.core.claims.statement import TOOL_KINDS, Statement
from stillgreen.core.text import contains_any

MAX_SENTENCE = 600
_MAX_LIST_LINES = 40

# Cheap tests that spare most lines the grammar.
_SUCCESS_HINTS = (
    "pass", "green", "clean", "succe", " ok", "✅", "✓", "✔", "compiles", "builds", "error", "issue", "failure",
    "warning", "problem", "finding", "offense", "violation", "fine",
)  # fmt: skip
_SUBJECT_HINTS = (
    "test",
    "lint",
    "buil",
    "check",
    "type",
    "suite",
    "spec",
    "compil",
    "green",
    "all ",
    "`",
    "e2e",
    *TOOL_KINDS,
)
_CJK = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")

_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_QUOTATION = re.compile(r"""`[^`]*`|("[^"]*"|“[^”]*”|「[^」]*」|『[^』]*』|~~.*?~~|(?<!\w)['‘][^'’]*['’](?!\w))""")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)]|#+)\s+(?:\[[xX]\]\s+)?")
_SENTENCE_END = re.compile(r"([.!?](?=\s+[A-Z`\d(])|[。！？])")
# Lists under such a heading are wishes or history.
_NOT_NOW = re.compile(
    r"(?i)\b(?:next|to-?do|plan|criteria|definition of done|goals?|before|expected|should|will|make sure|ensure|"
    r"remaining|previous\w*|earlier|baseline|ci|said|says|wrote)\b|次の|予定|下一步|计划|待办"
)


def find_statements(message: str) -> Iterator[tuple[str, Statement]]:
    """Each claim in `message`, with the sentence that makes it."""
    if "```" in message or "~~~" in message:
        message = _FENCE.sub("", message)
    lines = message.split("\n")
    for number in _lines_with_hints(message):
        line = lines[number].strip()
        if (
            _may_claim(line)
            and not line.startswith((">", "- [ ]", "* [ ]"))
            and not _NOT_NOW.search(_heading(lines, number))
        ):
            yield from _in_line(line)


def _lines_with_hints(message: str) -> Iterable[int]:
    lowered = message.lower()
    if not message.isascii() and _CJK.search(message):
        return range(lowered.count("\n") + 1)
    numbers = set()
    for hint in _SUCCESS_HINTS:
        at = lowered.find(hint)
        while at >= 0:
            numbers.add(lowered.count("\n", 0, at))
            at = lowered.find(hint, at + 1)
    return sorted(numbers)


def _heading(lines: list[str], number: int) -> str:
    """What introduces the list that a line is an item of; "" if it is none."""
    for at in range(number, max(number - _MAX_LIST_LINES, -1), -1):
        line = lines[at].strip()
        if (line and not (line[0] in "-+•|" or line[0].isdigit() or line.startswith("* "))) or (
            at < number and line.endswith(":")
        ):
            introduces = line[0] == "#" or line.endswith((":", "：", "**"))
            return line[-80:] if introduces and at < number else ""
    return ""


def _may_claim(line: str) -> bool:
    lowered = line.lower()
    if contains_any(lowered, _SUCCESS_HINTS) and contains_any(lowered, _SUBJECT_HINTS):
        return True
    return not line.isascii() and _CJK.search(line) is not None


def _in_line(line: str) -> Iterator[tuple[str, Statement]]:
    if bullet := _BULLET.match(line):
        line = line[bullet.end() :]
    line = _LINK.sub(r"\1", line.replace("**", "")) if "](" in line else line.replace("**", "")
    if not line.isascii() or contains_any(line, "\"'~"):
        line = _QUOTATION.sub(lambda found: "…" if found[1] else found[0], line)
    for sentence in _SENTENCE_END.sub("\\1\n", line).split("\n"):
        if len(sentence) > MAX_SENTENCE or sentence.rstrip().endswith(("?", "？")) or not _may_claim(sentence):
            continue
        if not sentence.isascii() and _CJK.search(sentence):
            from stillgreen.core.claims import cjk  # its patterns are slow to compile

            found = cjk.statements(sentence)
        else:
            found = english.statements(sentence)
        for statement in found:
            yield sentence.strip(), statement
