"""Reads backwards from a word of success to the checks that it is said of.

In "the parser tests and lint both pass", that is first the link ("both"), and then one phrase after another for as
long as a conjunction joins them. A phrase is a noun with the adjectives before it. Every `at` is a place in the tokens,
and moves towards the start of the sentence.
"""

import re

from msgspec import Struct

from stillgreen.core.claims.english.words import (
    BEFORE_SUBJECT,
    CONJUNCTIONS,
    LINKS,
    NEUTRAL,
    SUBJECTS,
    TEST_NOUNS,
    TRAILING_NOUNS,
    WHOLE,
)
from stillgreen.core.claims.statement import TOOL_KINDS, Extent, Statement, command_kind

_MAX_ADJECTIVES = 6
_MAX_PLACE_WORDS = 4
_PREPOSITIONS = ("in", "for", "under", "across")
#: Even with no adjective, these nouns mean only some of the tests.
_PART_NOUNS = ("test", "spec", "e2e")
_NUMBER = re.compile(r"(?P<count>\d[\d,]{0,14})(?:/(?P<total>\d+))?")


class Subjects(Struct):
    """What one word of success is said of."""

    #: At least one, nearest to the verb first.
    statements: list[Statement]
    #: Where the farthest has its noun.
    start: int


class _Qualifiers(Struct):
    """What the words around a noun say of how much passed."""

    #: 0 means that it is no claim: "0 tests pass", "41/42 tests pass".
    count: int | None = None
    whole: bool = False
    #: The words that say which part.
    words: tuple[str, ...] = ()


class _Phrase(Struct):
    statements: list[Statement]
    #: The place before its first adjective.
    before: int


def subjects_of(tokens: list[str], verb: int) -> Subjects | None:
    """Return the subjects of the word of success at `verb`, or None if it has none that is a check."""
    link, at = _read_link(tokens, verb)
    if link.count == 0:
        return None
    if at < 0 or tokens[at] == "everything":
        statement = _without_noun(tokens[verb], link, says_everything=at >= 0)
        return Subjects([statement], start=at + 1) if statement else None

    place, at = _read_place(tokens, at)
    qualifiers = _Qualifiers(link.count, link.whole, place)
    subjects = Subjects([], start=at)
    while at >= 0:
        phrase = _read_phrase(tokens, at, qualifiers)
        if phrase is None:
            break
        subjects.statements += phrase.statements
        subjects.start = at
        qualifiers = _Qualifiers(whole=link.whole)  # the count and the place belong to the nearest noun alone
        at = _joined_noun(tokens, phrase.before)
    return subjects if subjects.statements else None


def _read_link(tokens: list[str], verb: int) -> tuple[_Qualifiers, int]:
    """Read the linking words and numbers before the verb. Return what they say, and the place before them."""
    link = _Qualifiers()
    at = verb - 1
    while at >= 0:
        token = tokens[at]
        if token in LINKS:
            link.whole |= token == "all"
        elif (count := _count(token)) is not None:
            link.count = count
        else:
            break
        at -= 1
    return link, at


def _without_noun(verb: str, link: _Qualifiers, *, says_everything: bool) -> Statement | None:
    """Read "all green", "everything passes" or "all 12 pass"."""
    is_claim = verb == "green" or (verb.startswith("pass") and (says_everything or link.whole))
    if not is_claim:
        return None
    return Statement("test", "all", link.count) if link.count else Statement(None)


def _read_place(tokens: list[str], at: int) -> tuple[tuple[str, ...], int]:
    """Step over "in `test_a.py`" in "the tests in `test_a.py` pass". Return those words, and the place of the noun."""
    for length in range(1, _MAX_PLACE_WORDS + 1):
        noun = at - length - 1
        if noun >= 0 and tokens[noun] in TEST_NOUNS and tokens[noun + 1] in _PREPOSITIONS:
            words = tokens[noun + 2 : at + 1]
            return tuple(word.strip("`") for word in words if word not in NEUTRAL and word not in WHOLE), noun
    return (), at


def _joined_noun(tokens: list[str], before: int) -> int:
    """Return the place of the noun that a conjunction at `before` joins on, or -1 if there is none."""
    at = before
    while at >= 0 and tokens[at] in CONJUNCTIONS:
        at -= 1
    conjunctions = before - at
    # In "fixed the test, and lint passes" the words before belong to another clause. A list has an earlier comma.
    joins_clauses = conjunctions > 1 and "," not in tokens[:at]
    return at if conjunctions and not joins_clauses else -1


def _read_phrase(tokens: list[str], at: int, given: _Qualifiers) -> _Phrase | None:
    """Read the phrase that ends at `at`. Return None if it names no check."""
    if tokens[at] in TRAILING_NOUNS and at > 0:
        if tokens[at - 1 : at + 1] == ["all", "checks"]:
            return _Phrase([Statement(None, "all")], before=at - 2)
        at -= 1
    noun = tokens[at]
    tool = noun.strip("`") if noun.startswith("`") or noun in TOOL_KINDS else ""
    kind = command_kind(tool) if tool else SUBJECTS.get(noun)
    if kind is None:
        return None
    adjectives = _adjectives_before(tokens, at)
    qualifiers = _qualified(given, adjectives)
    if qualifiers.count == 0 or "a" in adjectives or "an" in adjectives:  # "a lint pass"
        return None

    extent: Extent = "all" if qualifiers.whole else "plain"
    words: tuple[str, ...] = ()
    if not tool and (qualifiers.words or noun in _PART_NOUNS):
        extent = "part"
        words = qualifiers.words
    count = qualifiers.count if kind == "test" else None
    statements = [Statement(kind=kind, extent=extent, count=count, tool=tool, words=words)]
    before = at - len(adjectives) - 1
    if words and _shares_the_noun(tokens, before):
        statements.append(Statement(kind, "part", words=(tokens[before - 1].strip("`"),)))
    return _Phrase(statements, before)


def _adjectives_before(tokens: list[str], noun: int) -> list[str]:
    """Return the words that belong to a noun, nearest first."""
    adjectives = []
    for word in reversed(tokens[max(noun - _MAX_ADJECTIVES, 0) : noun]):
        is_word = word[0].isalnum() or word[0] == "`"
        if not is_word or word in BEFORE_SUBJECT:
            break
        adjectives.append(word)
        if word == "all":
            break
    return adjectives


def _qualified(given: _Qualifiers, adjectives: list[str]) -> _Qualifiers:
    """Add what a noun's adjectives say to what is already known of it."""
    qualifiers = _Qualifiers(given.count, given.whole, given.words)
    for word in adjectives:
        count = _count(word)
        if count is not None:
            qualifiers.count = count
        elif word in WHOLE:
            qualifiers.whole = True
        elif word not in NEUTRAL and word not in TEST_NOUNS:
            qualifiers.words += (word.strip("`"),)
    return qualifiers


def _shares_the_noun(tokens: list[str], at: int) -> bool:
    """Say whether the "and" of "the auth and parser tests" is at `at`, which gives one noun two subjects."""
    if at < 2:
        return False
    article, adjective, conjunction = tokens[at - 2 : at + 1]
    return article in ("the", "all") and adjective not in SUBJECTS and conjunction == "and"


def _count(token: str) -> int | None:
    """Return the number that a token gives, or None for a word. "41/42" gives 0, being as far from a claim as "0"."""
    number = _NUMBER.fullmatch(token)
    if number is None:
        return None
    if number["total"] and number["total"] != number["count"]:
        return 0
    return int(number["count"].replace(",", ""))
