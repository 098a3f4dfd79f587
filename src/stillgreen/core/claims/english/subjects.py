"""Reads backwards from a word of success to the checks that it is said of.

In "the parser tests and lint both pass", that is first the link ("both"), and then one phrase after another for as
long as a conjunction joins them. Every `at` is a place in the tokens, and moves towards the start of the sentence.
"""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.claims.english.phrases import Phrase, Qualifiers, read_count, read_phrase
from stillgreen.core.claims.english.words import (
    ACTIONS,
    BEFORE_SUBJECT,
    CONJUNCTIONS,
    LINKS,
    NEUTRAL,
    PACKAGE_NOUNS,
    SUCCESS,
    TEST_NOUNS,
    TICKS,
    WHOLE,
    word_set,
)
from stillgreen.core.claims.statement import Commands, Statement, is_test_name

_MAX_PLACE_WORDS = 4
#: Of something in a list of checks that is itself none.
_MAX_OTHER_WORDS = 5
_PREPOSITIONS = ("in", "for", "under", "across")
#: These have one subject, so what stands before its "and" is another clause.
_SINGULAR = word_set("passes succeeds is was has looks stays remains")
#: These look like verbs, and say which tests.
_PARTICIPLES_OF_SCOPE = word_set("focused targeted related affected automated gated scoped shared")
#: That one of these succeeded may mean only that it rewrote the files.
_FORMATTERS = word_set("prettier gofmt rustfmt")
_LOOKS = word_set("look looks looked")
#: A clause may begin after one of these.
_CLAUSE_STARTS = word_set(": ; — – - | · . ( so but that") | TICKS


class Subjects(Struct):
    """What one word of success is said of."""

    #: At least one, nearest to the verb first.
    statements: list[Statement]
    #: Where the farthest has its noun.
    start: int
    #: The place before the farthest one's first word.
    before: int


def subjects_of(tokens: list[str], verb: int, commands: Commands) -> Subjects | None:
    """Return the subjects of the word of success at `verb`, or None if it has none that is a check."""
    link, at = _read_link(tokens, verb)
    if link.count == 0:
        return None
    if at < 0 or tokens[at] in ("everything", "they"):
        statement = _without_noun(tokens[max(at, 0) : verb], tokens[verb], link)
        return Subjects([statement], start=at + 1, before=max(at - 1, -1)) if statement else None

    links = tokens[at + 1 : verb + 1]
    place, at = _read_place(tokens, at)
    if not _suits(tokens[at], links):
        return None
    nearest = read_phrase(tokens, at, commands, replace(link, words=place))
    if nearest and _belongs_to_other_verb(tokens, nearest, links):
        return None
    farther = Subjects([], start=at, before=nearest.before if nearest else at)
    if _SINGULAR.isdisjoint(links):
        farther = _read_list(tokens, at, nearest, commands)
    if nearest is None and link.count and links[0] in (":", "—") and not TEST_NOUNS.isdisjoint(tokens[:at]):
        # "Ran the suite once more: 42 passed."
        return Subjects([Statement("test", count=link.count, refers_back=True)], start=at, before=at + 1)
    if nearest is None:
        # A comma alone may as well end a clause: "for the tests, the upload succeeded".
        is_list = not {"all", "both"}.isdisjoint(links) or "and" in tokens[farther.start : at]
        return farther if farther.statements and is_list and tokens[verb] not in TICKS else None
    if farther.statements and link.whole:
        # In "lint and the tests all pass", "all" joins the list and says nothing of how many tests.
        nearest = read_phrase(tokens, at, commands, Qualifiers(link.count, words=place)) or nearest
    return Subjects(nearest.statements + farther.statements, farther.start, farther.before)


def _belongs_to_other_verb(tokens: list[str], phrase: Phrase, links: list[str]) -> bool:
    """Say whether a check is only an object: "fix the tests passing on bad input", "installed pytest successfully"."""
    word_before = tokens[phrase.before] if phrase.before >= 0 else "."
    if word_before in ACTIONS:
        return _SINGULAR.isdisjoint(links[:-1])
    says_only_done = len(links) == 1 and (links[0] in TICKS or links[0] in ("successfully", "cleanly"))
    first_word = tokens[phrase.before + 1]
    begins_with_verb = first_word.endswith("ed") and first_word not in _PARTICIPLES_OF_SCOPE
    return says_only_done and (phrase.is_object or begins_with_verb or word_before == "with")


def _read_link(tokens: list[str], verb: int) -> tuple[Qualifiers, int]:
    """Read the linking words and numbers before the verb. Return what they say, and the place before them."""
    count = None
    at = verb - 1
    while at >= 0:
        number = read_count(tokens[at])
        if number is not None:
            count = number
        elif tokens[at] not in LINKS or _is_infinitive(tokens, at):
            break
        at -= 1
    return Qualifiers(count, whole="all" in tokens[at + 1 : verb]), at


def _is_infinitive(tokens: list[str], at: int) -> bool:
    """Say whether the "to" of "wait for the tests to pass" is at `at`. That of "continue to pass" is a link."""
    return tokens[at] == "to" and tokens[at - 1] not in ("continue", "continues", "back", "confirmed")


def _without_noun(words: list[str], verb: str, link: Qualifiers) -> Statement | None:
    """Read "all green", "everything passes", "they pass" or "all 12 pass"."""
    has_subject = not {"all", "both", "everything", "they"}.isdisjoint(words)
    if not (verb == "green" or verb.startswith("pass")) or not (has_subject or "still" in words):
        return None
    if link.count:
        return Statement("test", "all", link.count, refers_back=True)
    return Statement(None, refers_back="everything" not in words)


def _suits(noun: str, links: list[str]) -> bool:
    """Say whether a word of success means a pass of this noun. A package may be clean, and a new test ticked off."""
    verb = links[-1]
    is_an_opinion = not _LOOKS.isdisjoint(links) and (noun in TEST_NOUNS or noun == "types")
    if is_an_opinion or noun == "spec":  # "the tests look OK", "the spec is clean"
        return verb == "green" or verb.startswith("pass")
    if noun == "builds" and links in (["cleanly"], ["successfully"]):
        return False  # a verb, whose subject the rewrites did not take for a program
    if noun.strip("`") in _FORMATTERS:
        return verb not in ("succeeded", "successfully")
    is_about_tests = noun in PACKAGE_NOUNS or (noun[0] == "`" and is_test_name(noun.strip("`")))
    return not is_about_tests or verb == "green" or verb.startswith("pass")


def _read_place(tokens: list[str], at: int) -> tuple[tuple[str, ...], int]:
    """Step over "in `test_a.py`" in "the tests in `test_a.py` pass". Return those words, and the place of the noun."""
    for length in range(1, _MAX_PLACE_WORDS + 1):
        noun = at - length - 1
        if noun >= 0 and tokens[noun] in TEST_NOUNS and tokens[noun + 1] in _PREPOSITIONS:
            words = tokens[noun + 2 : at + 1]
            if "," not in words:
                return tuple(word for word in words if word not in NEUTRAL and word not in WHOLE), noun
    return (), at


def _read_list(tokens: list[str], at: int, nearest: Phrase | None, commands: Commands) -> Subjects:
    """Read the checks that are joined on before the nearest phrase, which ends at `at` and may itself name none.

    The list may hold other things, as in "lint and code generation succeeded". Checks that lie beyond such a thing
    count only if the list reaches back to the start of its clause, since they may else belong to another verb.
    """
    sure = Subjects([], start=at, before=nearest.before if nearest else at)
    beyond = Subjects([], start=at, before=at)
    has_other_things = nearest is None
    before = nearest.before if nearest else _before_other_thing(tokens, at)
    while before is not None and (at := _joined_noun(tokens, before)) >= 0:
        phrase = read_phrase(tokens, at, commands)
        if phrase is None:
            has_other_things = True
            before = _before_other_thing(tokens, at)
            continue
        if phrase.is_object and tokens[phrase.before] not in ("ran", "run"):
            return sure
        subjects = beyond if has_other_things else sure
        subjects.statements += phrase.statements
        subjects.start = at
        subjects.before = before = phrase.before
    if beyond.statements and before is not None and (before < 0 or tokens[before] in _CLAUSE_STARTS):
        return Subjects(sure.statements + beyond.statements, beyond.start, before)
    return sure


def _before_other_thing(tokens: list[str], at: int) -> int | None:
    """Return the place before a short noun phrase that ends at `at`, or None if the words there are no such phrase."""
    for before in range(at, max(at - _MAX_OTHER_WORDS, -1) - 1, -1):
        if before < 0 or tokens[before] in CONJUNCTIONS or tokens[before] in _CLAUSE_STARTS:
            return before if before < at else None
        word = tokens[before]
        is_verb = word in ACTIONS or word in SUCCESS or word in _SINGULAR or word.startswith("fail")
        if is_verb or word in BEFORE_SUBJECT or word in ("i", "we", "it", "no", "not"):
            return None
    return None


def _joined_noun(tokens: list[str], before: int) -> int:
    """Return the place of the noun that a conjunction at `before` joins on, or -1 if there is none."""
    at = before
    while at >= 0 and tokens[at] in CONJUNCTIONS:
        at -= 1
    conjunctions = before - at
    # In "fixed the test, and lint passes" the words before belong to another clause. A list has an earlier comma.
    joins_clauses = conjunctions > 1 and "," not in tokens[:at]
    return at if conjunctions and not joins_clauses else -1
