"""Reading a Markdown message for the sentences in which its author asserts something."""

import re
from collections.abc import Iterator

from stillgreen.core.claims import english
from stillgreen.core.claims.statement import Statement

MAX_SENTENCE = 600

# Cheap tests that spare most lines the grammar.
_SUCCESS_HINTS = (
    "pass",
    "green",
    "clean",
    "succe",
    " ok",
    "no ",
    "0 ",
    "zero ",
    "compile",
    "build",
    "without",
    "✅",
    "✓",
    "✔",
)
_SUBJECT_HINT = re.compile(
    r"test|lint|buil|check|type|suite|spec|compil|green|all pass|`|ruff|mypy|tsc|vet|clippy|fmt|tox|e2e|biome|credo|right|cop|ier|mocha|jest|flake|stan|lyzer"
)
_CJK = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")

_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_QUOTATION = re.compile(
    r"""`[^`]*`|("[^"]*"|“[^”]*”|「[^」]*」|『[^』]*』|~~.*?~~|(?<!\w)['‘][^'’]*['’](?!\w))"""
)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)]|#+)\s+(?:\[[xX]\]\s+)?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`\d(])|(?<=[。！？])")
# Lists under such a heading are wishes or history.
_NOT_NOW = re.compile(
    r"(?i)\b(?:next|to-?do|plan|criteria|definition of done|goals?|before|expected|should|will|make sure|ensure|"
    r"remaining|previous\w*|earlier|baseline|ci|said|says|wrote)\b|次の|予定|下一步|计划|待办"
)


def find_statements(message: str) -> Iterator[tuple[str, Statement]]:
    """Each claim in `message`, with the sentence that makes it."""
    if "```" in message or "~~~" in message:
        message = _FENCE.sub("", message)
    heading = ""
    for raw in message.split("\n"):
        line = raw.strip()
        if not line:
            continue
        listed = line[0] in "-*+•|" or line[0].isdigit()
        if (
            line[0] == "#"
            or line.endswith((":", "：", ":**"))
            or (line.startswith("**") and line.endswith("**"))
        ):
            under, heading = "", line[-80:]
        elif listed:
            under = heading
        else:
            under = heading = ""
        if _may_claim(line) and not line.startswith((">", "- [ ]", "* [ ]")) and not _NOT_NOW.search(under):
            yield from _in_line(line)


def _may_claim(line: str) -> bool:
    lowered = line.lower()
    for hint in _SUCCESS_HINTS:
        if hint in lowered:
            if _SUBJECT_HINT.search(lowered):
                return True
            break
    return not line.isascii() and _CJK.search(line) is not None


def _in_line(line: str) -> Iterator[tuple[str, Statement]]:
    if bullet := _BULLET.match(line):
        line = line[bullet.end() :]
    line = _LINK.sub(r"\1", line.replace("**", "")) if "](" in line else line.replace("**", "")
    spoken = _QUOTATION.sub(lambda found: "…" if found[1] else found[0], line)
    for sentence in _SENTENCE_END.split(spoken):
        if len(sentence) > MAX_SENTENCE or sentence.endswith(("?", "？")) or not _may_claim(sentence):
            continue
        if not sentence.isascii() and _CJK.search(sentence):
            from stillgreen.core.claims import cjk  # its patterns are slow to compile

            found = cjk.statements(sentence)
        else:
            found = english.statements(sentence)
        for statement in found:
            yield sentence.strip(), statement
