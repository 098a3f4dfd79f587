"""Finds the statements in a message, and hands each sentence to the grammar of its language."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter

from stillgreen.core.claims import english
from stillgreen.core.claims.lists import listed_passages
from stillgreen.core.claims.markdown import (
    INLINE_CODE,
    MAX_SENTENCE_CHARS,
    asserted_text,
    is_ticked,
    sentences_of,
    without_code_blocks,
)
from stillgreen.core.claims.statement import TOOL_KINDS, Commands, Passage, Statement
from stillgreen.core.events import QuotedCheck
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

#: Of one message, only so many quoted commands are read.
_MAX_COMMANDS = 50

# Cheap tests that spare most lines the grammar.
_SUCCESS_HINTS = (
    "pass", "green", "clean", "succe", " ok", "✅", "✓", "✔", "compile", "builds", "build works",
    "e-checks", "echecks", "happy", "-free", "linted", " nothing", "exit", "[x]",
    "verifi", "validat", "checked", "tested", "confirmed", "tests:", "checks:", "testing:", " run:",
)  # fmt: skip
# These speak of success only in "no errors" and its like.
_NONE_HINTS = ("no ", "0 ", "zero ", "without ")
_FAULT_HINTS = ("error", "issue", "fail", "warning", "problem", "finding", "offense", "violation")
_SUBJECT_HINTS = (
    "test", "lint", "buil", "check", "type", "suite", "spec", "compil", "green", "all ", "`", "e2e", "everything",
    "passed", "passing", "they", "both", "package", "crate", *TOOL_KINDS,
)  # fmt: skip
_CJK = lazy_pattern("[\u3040-\u30ff\u4e00-\u9fff]")
#: Inline code that begins as a command does, and so is worth planning.
_COMMAND = lazy_pattern(r"(?:[A-Z_]+=\S* +)*[a-z.~/][\w./~-]*(?: +[^=\s].*)?|\(cd .*")
#: A sentence that puts the run of the one before it in the past.
_DATES_A_RUN = lazy_pattern(
    r"(?i)\W*(?:but |however,? |note:? )?(?:that|this|those|these|it)\b[^.`]{0,30}?\b"
    r"(?:predates?|(?:was|were|ran|is|are) (?:\w+ )?"
    r"(?:before|prior to|stale|outdated|out of date|from (?:an )?earlier))\b"
)


def find_statements(message: str, commands: Iterable[QuotedCheck] = ()) -> Iterator[tuple[str, Statement]]:
    """Yield each statement in a Markdown message, paired with the sentence that makes it.

    `commands` are the checks of `quoted_commands`. A command that is not among them is no check.
    """
    known = Commands(commands)
    for passage in _passages(message):
        for statement in _statements_in(passage, known):
            yield passage.text, statement


def quoted_commands(message: str) -> list[str]:
    """Return the pieces of code that may be commands, in those parts of a message that may claim something."""
    if "`" not in message and "~~~" not in message:
        return []
    quoted = (code.strip("` ") for passage in _passages(message) for code in INLINE_CODE.findall(passage.text))
    commands = (code for code in dict.fromkeys(quoted) if _may_be_command(code))
    return list(commands)[:_MAX_COMMANDS]


def _may_be_command(code: str) -> bool:
    """A single word is more often a name than a command, unless it is a script's path."""
    has_form = " " in code or "/" in code
    return has_form and _COMMAND.fullmatch(code) is not None


@lru_cache(128)  # the enricher asks first, and the reducer soon after
def _passages(message: str) -> tuple[Passage, ...]:
    """Return the parts of a message that may claim something, in order."""
    numbered = [*_asserted_sentences(without_code_blocks(message)), *listed_passages(message)]
    numbered.sort(key=itemgetter(0))
    return tuple(passage for _, passage in numbered if len(passage.text) <= MAX_SENTENCE_CHARS)


def _asserted_sentences(message: str) -> Iterator[tuple[int, Passage]]:
    lines = message.split("\n")
    for number in _lines_with_hints(message):
        text = asserted_text(lines, number) if _may_claim(lines[number]) else None
        if text is None:
            continue
        sentences = sentences_of(text)
        next_line = "".join(lines[number + 1 : number + 3])
        for sentence, following in zip(sentences, [*sentences[1:], next_line], strict=True):
            is_question = sentence.endswith(("?", "？"))
            if _may_claim(sentence) and not is_question and not _DATES_A_RUN.match(following):
                yield number, Passage(sentence)
        if is_ticked(lines[number]):
            yield number, Passage(" ".join(sentences), "title")


def _lines_with_hints(message: str) -> Iterable[int]:
    """Return the numbers of the lines that may speak of success, without looking at each line in turn."""
    lowered = message.lower()
    if _has_cjk(message):
        return range(lowered.count("\n") + 1)
    line_ends = list(accumulate(len(line) + 1 for line in lowered.split("\n")))
    numbers = set()
    for hint in _SUCCESS_HINTS + _NONE_HINTS:
        at = lowered.find(hint)
        while at >= 0:
            number = bisect_right(line_ends, at)
            numbers.add(number)
            at = lowered.find(hint, line_ends[number])
    return sorted(numbers)


def _statements_in(passage: Passage, commands: Commands) -> Iterable[Statement]:
    if _has_cjk(passage.text) and _has_cjk(INLINE_CODE.sub("", passage.text)):
        from stillgreen.core.claims import cjk  # its patterns are slow to compile

        return () if passage.lead else cjk.statements(passage.text, commands)
    return english.statements(passage, commands)


def _may_claim(text: str) -> bool:
    """Say, cheaply, whether a text could have a claim in it."""
    lowered = text.lower()
    return (_hints_at_success(lowered) and contains_any(lowered, _SUBJECT_HINTS)) or _has_cjk(text)


def _hints_at_success(lowered: str) -> bool:
    if contains_any(lowered, _SUCCESS_HINTS):
        return True
    return contains_any(lowered, _NONE_HINTS) and contains_any(lowered, _FAULT_HINTS)


def _has_cjk(text: str) -> bool:
    return not text.isascii() and _CJK.search(text) is not None
