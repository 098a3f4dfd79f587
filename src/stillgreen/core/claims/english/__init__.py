"""Claims in an English sentence.

A claim is a word of success ("pass", "clean") with only linking words between it and its subjects. That
strictness is what rejects "tests don't pass" and "tests should pass".

`rewrites` first puts other wordings into that form. `subjects` then reads backwards from each word of success, and
`guards` rejects what the rest of the sentence shows to be no assertion. `words` has the vocabulary.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from stillgreen.core.claims.english.guards import admits_failing_tests, is_asserted
from stillgreen.core.claims.english.rewrites import in_plain_words
from stillgreen.core.claims.english.subjects import subjects_of
from stillgreen.core.claims.english.words import AFTER_SUCCESS, LINKS, SUBJECTS, SUCCESS
from stillgreen.core.claims.statement import Statement
from stillgreen.util.text import contains_any

#: Inline code, a number such as "1,200" or "41/42", a word, or one mark of punctuation.
_TOKEN = re.compile(r"`[^`]+`|\d+(?:,\d{3})*(?:/\d+)?(?![\w.-]*\w)|[^\W_]+(?:[-'.:_]+[^\W_]+)*|[^\w\s]")
#: "(42 tests)" or "(42/42)", as tokens with spaces between them.
_COUNT_AFTER = re.compile(r"\( (\d[\d,]{0,14})(?:/\1| passed| tests| total)? [),]")
_COUNT_AFTER_TOKENS = 4


def statements(sentence: str) -> Iterator[Statement]:
    """Yield what a sentence says has passed, in the order in which it names them."""
    text = in_plain_words(sentence)
    if not contains_any(text, SUCCESS):
        return
    tokens = _without_asides(_TOKEN.findall(text))
    for verb, token in enumerate(tokens):
        if token not in SUCCESS or _has_other_sense(tokens, verb):
            continue
        subjects = subjects_of(tokens, verb)
        if subjects is None or not is_asserted(tokens, subjects.start, verb):
            continue
        nearest, *farther = subjects.statements
        for statement in [*reversed(farther), _with_count_after(nearest, tokens, verb)]:
            covers_tests = statement.kind in ("test", None)
            if not (covers_tests and admits_failing_tests(text)):
                yield statement


def _without_asides(tokens: list[str]) -> list[str]:
    """Drop brackets that stand between a subject and its verb: "the suite (87 tests) passed"."""
    kept: list[str] = []
    aside_start = None
    for at, token in enumerate(tokens):
        if token == "(":
            aside_start = len(kept)
        elif token == ")" and aside_start is not None and _is_verb(_token_after(tokens, at)):
            del kept[aside_start:]
            aside_start = None
            continue
        kept.append(token)
    return kept


def _is_verb(token: str) -> bool:
    return token in SUCCESS or (token in LINKS and token.isalpha())


def _token_after(tokens: list[str], at: int) -> str:
    return tokens[at + 1] if at + 1 < len(tokens) else "."


def _has_other_sense(tokens: list[str], at: int) -> bool:
    """Say whether a word of success is a plain verb or adjective here, as in "passes a flag"."""
    word = tokens[at]
    following = _token_after(tokens, at)
    if word in ("clean", "ok") and following == "and" and "types" in tokens[max(at - 2, 0) : at]:
        # "The types are clean and simple" is no claim, but "the types are clean and the tests pass" is.
        return SUBJECTS.keys().isdisjoint(tokens[at + 2 : at + 5])
    is_followed_by_word = following[0].isalpha() or following[0] == "`"
    return word.isalpha() and is_followed_by_word and following not in AFTER_SUCCESS


def _with_count_after(statement: Statement, tokens: list[str], verb: int) -> Statement:
    """Give a statement about tests the count that follows its verb, as in "tests pass (42/42)"."""
    if statement.kind != "test" or statement.count:
        return statement
    after_verb = tokens[verb + 1 : verb + 1 + _COUNT_AFTER_TOKENS]
    counted = _COUNT_AFTER.match(" ".join(after_verb))
    return replace(statement, count=int(counted[1].replace(",", ""))) if counted else statement
