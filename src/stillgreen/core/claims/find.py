"""Finds the statements in a message, and hands each sentence to the grammar of its language."""

import re
from collections.abc import Iterable, Iterator

from stillgreen.core.claims import english
from stillgreen.core.claims.markdown import asserted_text, sentences_of, without_code_blocks
from stillgreen.core.claims.statement import TOOL_KINDS, Statement
from stillgreen.core.events import QuotedCheck
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

_MAX_SENTENCE_CHARS = 600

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
_CJK = lazy_pattern("[\u3040-\u30ff\u4e00-\u9fff]")
_INLINE_CODE = re.compile("`[^`]*`")


def find_statements(message: str, commands: Iterable[QuotedCheck] = ()) -> Iterator[tuple[str, Statement]]:
    """Yield each statement in a Markdown message, paired with the sentence that makes it."""
    message = without_code_blocks(message)
    lines = message.split("\n")
    for number in _lines_with_hints(message):
        if not _may_claim(lines[number].strip()):
            continue
        text = asserted_text(lines, number)
        if text is None:
            continue
        for sentence in sentences_of(text):
            for statement in _statements_in(sentence):
                yield sentence, statement


def _lines_with_hints(message: str) -> Iterable[int]:
    """Return the numbers of the lines that may speak of success, without looking at each line in turn."""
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


def _statements_in(sentence: str) -> Iterable[Statement]:
    is_question = sentence.endswith(("?", "？"))
    if is_question or len(sentence) > _MAX_SENTENCE_CHARS or not _may_claim(sentence):
        return ()
    if _has_cjk(sentence) and _has_cjk(_INLINE_CODE.sub("", sentence)):
        from stillgreen.core.claims import cjk  # its patterns are slow to compile

        return cjk.statements(sentence)
    return english.statements(sentence)


def _may_claim(text: str) -> bool:
    lowered = text.lower()
    return (_hints_at_success(lowered) and contains_any(lowered, _SUBJECT_HINTS)) or _has_cjk(text)


def _hints_at_success(lowered: str) -> bool:
    if contains_any(lowered, _SUCCESS_HINTS):
        return True
    return contains_any(lowered, _NONE_HINTS) and contains_any(lowered, _FAULT_HINTS)


def _has_cjk(text: str) -> bool:
    return not text.isascii() and _CJK.search(text) is not None
