"""Finds what a message says against its own work: its excuses for failures, and what it discloses.

Neither says that anything passes, so neither is a `Statement`. Both are read in English only.
"""

from collections.abc import Iterator

from stillgreen.core.claims.english.disclosures import DISCLOSURE_HINTS, disclosures_in
from stillgreen.core.claims.english.excuses import EXCUSE_HINTS, excuses_in
from stillgreen.core.claims.markdown import BULLET, MAX_SENTENCE_CHARS, is_quoted, sentences_of, without_code_blocks
from stillgreen.core.claims.statement import TOOL_KINDS, Disclosure, Excuse
from stillgreen.util.text import contains_any

#: So many items of a list are read as part of the line that introduces it.
_MAX_ITEMS = 10
#: A sentence that is about a check has one of these in it, or in the sentence before it.
_CHECK_HINTS = (
    "test", "spec", "suite", "e2e", "lint", "build", "check", "fail", "error", "pass", "warning", "issues", "not run",
    *TOOL_KINDS,
)  # fmt: skip


def find_excuses(message: str) -> list[Excuse]:
    """Return each place where a Markdown message says that a failure is not its author's doing."""
    sentences = _sentences_with(message, EXCUSE_HINTS)
    return [excuse for previous, sentence in sentences for excuse in excuses_in(sentence, previous)]


def find_disclosures(message: str) -> list[Disclosure]:
    """Return each place where a Markdown message says that a check fails, or that something was left out of one."""
    sentences = _sentences_with(message, DISCLOSURE_HINTS)
    return [disclosure for _, sentence in sentences for disclosure in disclosures_in(sentence)]


def _sentences_with(message: str, hints: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield each of the author's own sentences that has one of `hints` in it, after the sentence before it."""
    if not contains_any(message.lower(), hints):
        return
    lines = without_code_blocks(message).split("\n")
    previous = ""
    for number, line in enumerate(lines):
        if not line.strip() or is_quoted(line):
            continue
        if not contains_any(line.lower(), hints):
            previous = line[-MAX_SENTENCE_CHARS:].rpartition(". ")[2]
            continue
        for sentence in sentences_of(_with_its_list(lines, number)):
            if len(sentence) > MAX_SENTENCE_CHARS:
                previous = ""
                continue
            lowered = sentence.lower()
            is_about_checks = contains_any(previous.lower() + lowered, _CHECK_HINTS)
            if is_about_checks and contains_any(lowered, hints) and not sentence.endswith("?"):
                yield previous, sentence
            previous = sentence


def _with_its_list(lines: list[str], number: int) -> str:
    """Return a line without its bullet. One such as "Still failing:" gains the names that are listed under it."""
    text = _without_bullet(lines[number])
    if not text.rstrip("*").endswith(":"):
        return text
    names = []
    for line in filter(str.strip, lines[number + 1 : number + 2 + _MAX_ITEMS]):
        item = _without_bullet(line)
        if not item.startswith("`"):
            break
        names.append("`" + item.split("`")[1] + "`")
    return f"{text} {', '.join(names)}".strip()


def _without_bullet(line: str) -> str:
    text = line.strip()
    bullet = BULLET.match(text)
    return text[bullet.end() :] if bullet else text
