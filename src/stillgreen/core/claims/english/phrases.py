"""Reads one phrase that names a check: a noun with the adjectives before it, such as "all 12 parser tests".

Every `at` is a place in the tokens, and a phrase is read backwards from its noun.
"""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.claims.english.words import (
    ACTIONS,
    BEFORE_SUBJECT,
    EXISTING,
    NEUTRAL,
    NUMBERS,
    PACKAGE_NOUNS,
    POINTERS,
    SUBJECTS,
    SUCCESS,
    TEST_NOUNS,
    TRAILING_NOUNS,
    WHOLE,
    word_set,
)
from stillgreen.core.claims.statement import TOOL_KINDS, Commands, Statement, is_test_name
from stillgreen.util.patterns import lazy_pattern

_MAX_ADJECTIVES = 6
#: Even with no adjective, these nouns mean only some of the tests.
_PART_NOUNS = ("test", "spec", "package", "crate")
#: These name a suite, with "tests" after them or without.
_SUITE_NOUNS = ("e2e", "doctests")
_VERDICTS = SUCCESS - {"passing", "clean", "happy"}
_PREPOSITIONS = word_set("for in on to from by at across")
#: A number with one of these is no count of tests: "test 3 passes", "4 suites pass".
_UNCOUNTED = word_set("test spec suites")
#: Pairs of nouns, each with the one noun that it amounts to.
_COMPOUNDS = {
    ("test", "cases"): "tests",
    ("test", "functions"): "tests",
    ("test", "results"): "tests",
    ("test", "files"): "suites",
}
#: "A lint pass" is no verdict, and nor is "half of the tests pass".
_INDEFINITE = word_set("a an another half few many several majority")
_NUMBER = lazy_pattern(r"(?P<count>\d[\d,]{0,14})(?:/(?P<total>\d+))?")


class Qualifiers(Struct, frozen=True):
    """What the words after a noun say of how much passed."""

    #: 0 means that it is no claim: "0 tests pass", "41/42 tests pass".
    count: int | None = None
    whole: bool = False
    #: The words that say which part.
    words: tuple[str, ...] = ()


class Phrase(Struct):
    """What one phrase says has passed."""

    statements: list[Statement]
    #: The place before its first adjective.
    before: int
    #: A verb stands before it, as in "fixed the tests", so that it may be no subject.
    is_object: bool = False


_UNQUALIFIED = Qualifiers()


def read_phrase(tokens: list[str], at: int, commands: Commands, given: Qualifiers = _UNQUALIFIED) -> Phrase | None:
    """Read the phrase that ends at `at`. Return None if it names no check."""
    last_word = tokens[at]
    if tokens[at] in TRAILING_NOUNS and at > 0:
        start = _start_of_all_checks(tokens, at)
        if start is not None:
            return Phrase([Statement(None, "all")], before=start - 1)
        at -= 1
        if tokens[at] == "pre-commit":
            return None  # git's hook, which may run anything, and not the tool of that name
    elif tokens[at] == "suite" and at > 0 and _names_its_suite(tokens[at - 1], commands):
        at -= 1
    named = _named_by(tokens[at], commands)
    if not named:
        return None
    adjectives = _adjectives_before(tokens, at)
    count = _count_among(adjectives, given.count)
    if count == 0 or not _INDEFINITE.isdisjoint(adjectives):
        return None

    before = at - len(adjectives) - 1
    qualifiers = replace(given, count=count)
    noun = _COMPOUNDS.get((tokens[at], last_word), tokens[at])
    statements = [_qualified(statement, noun, adjectives, qualifiers) for statement in named]
    if statements[0].words and _shares_the_noun(tokens, before):
        statements.append(Statement(statements[0].kind, "part", words=(_plain(tokens[before - 1]),)))
        before -= 2
        while before >= 0 and (tokens[before] in WHOLE or tokens[before] in NEUTRAL):
            before -= 1
    return Phrase(statements, before, is_object=_is_object(tokens, before, adjectives))


def read_count(token: str) -> int | None:
    """Return the number that a token gives, or None for a word. "41/42" gives 0, being as far from a claim as "0"."""
    number = _NUMBER.fullmatch(token) if token[0].isdigit() else None
    if number is None:
        return NUMBERS.get(token)
    if number["total"] and number["total"] != number["count"]:
        return 0
    return int(number["count"].replace(",", ""))


def _count_among(adjectives: list[str], given: int | None) -> int | None:
    """Return how many a phrase speaks of. A number after a name, as in "the HTTP 401 tests", is part of that name."""
    count = given
    for at, word in enumerate(adjectives):
        number = read_count(word)
        follows_a_name = at + 1 < len(adjectives) and _is_name(adjectives[at + 1])
        if number == 0 or given == 0:
            return 0
        if number and not follows_a_name:
            count = number
    return count


def _is_name(word: str) -> bool:
    return _narrows(word) and word not in EXISTING


def _start_of_all_checks(tokens: list[str], at: int) -> int | None:
    """Return the place at which "all the checks" or "every check" begins, if such words end at `at`."""
    if tokens[at] not in ("check", "checks"):
        return None
    start = at - 1
    while start > 0 and tokens[start] in ("the", "local", "of", "quality"):
        start -= 1
    return start if tokens[start] in ("all", "every") else None


def _names_its_suite(word: str, commands: Commands) -> bool:
    """Say whether the word before "suite" is the real subject: "the lint suite", "the `npm test` suite"."""
    return SUBJECTS.get(word, "test") != "test" or bool(word[0] == "`" and commands.statements(word))


def _named_by(noun: str, commands: Commands) -> list[Statement]:
    """Return the checks that a noun, a tool's name or a piece of inline code stands for."""
    if noun[0] == "`":
        code = noun.strip("`")
        return [Statement("test", "part", tests=(code,))] if is_test_name(code) else commands.statements(noun)
    if noun in PACKAGE_NOUNS:
        return [Statement("test")]
    if noun in SUBJECTS:
        return [Statement(SUBJECTS[noun], tool=noun if noun in TOOL_KINDS else "")]
    task, _, suite = noun.partition(":")
    if suite and task in ("test", "lint", "build", "typecheck"):  # "test:ci"
        return [Statement(SUBJECTS[task], "part", words=(suite,))]
    return []


def _adjectives_before(tokens: list[str], noun: int) -> list[str]:
    """Return the words that belong to a noun, nearest first."""
    adjectives: list[str] = []
    for word in reversed(tokens[max(noun - _MAX_ADJECTIVES, 0) : noun]):
        is_word = word[0].isalnum() or word[0] == "`"
        # In "the updated tests", the verb is an adjective.
        is_participle = word in ("added", "updated", "changed") and tokens[noun - len(adjectives) - 2] == "the"
        if not is_word or word in BEFORE_SUBJECT or word in _VERDICTS or (word in ACTIONS and not is_participle):
            break
        if adjectives[-1:] == ["the"] and word not in ("all", "both", "of"):
            break
        adjectives.append(word)
        if word == "all":
            break
    return adjectives


def _qualified(statement: Statement, noun: str, adjectives: list[str], given: Qualifiers) -> Statement:
    """Add to a statement what the words around its noun say."""
    counts_tests = statement.kind == "test" and noun not in PACKAGE_NOUNS and noun not in _UNCOUNTED
    statement = replace(statement, count=given.count if counts_tests else None)
    if statement.extent == "part":
        return statement
    wholes = WHOLE.intersection(adjectives)
    statement = replace(
        statement,
        extent="all" if wholes or given.whole else "plain",
        whole_suite=bool(wholes - {"all", "every"}) or (bool(wholes) and noun in PACKAGE_NOUNS),
        existing=not EXISTING.isdisjoint(adjectives),
        refers_back=not POINTERS.isdisjoint(adjectives),
    )
    suite = (noun,) if noun in _SUITE_NOUNS else ()
    narrowing = suite + given.words + tuple(filter(_narrows, adjectives))
    is_part = bool(narrowing) or statement.refers_back or (noun in _PART_NOUNS and "every" not in adjectives)
    if statement.tool or not is_part:
        return statement
    tests = tuple(word.strip("`") for word in narrowing if is_test_name(word.strip("`")))
    return replace(statement, extent="part", words=tuple(map(_plain, narrowing)), tests=tests)


def _narrows(word: str) -> bool:
    is_general = word in WHOLE or word in NEUTRAL or word in POINTERS or word in TEST_NOUNS
    return word in _SUITE_NOUNS or not (is_general or read_count(word) is not None)


def _plain(word: str) -> str:
    return word.strip("`").lower()


def _is_object(tokens: list[str], before: int, adjectives: list[str]) -> bool:
    word = tokens[before] if before >= 0 else "."
    if word in ACTIONS or (word in _VERDICTS and word.isalpha()):
        return True
    if not _PREPOSITIONS.isdisjoint(adjectives):  # "clean for both packages"
        return True
    return adjectives[-1:] == ["the"] and word.isalpha() and word not in BEFORE_SUBJECT  # "rewired the build"


def _shares_the_noun(tokens: list[str], at: int) -> bool:
    """Say whether the "and" of "the auth and parser tests" is at `at`, which gives one noun two subjects."""
    if at < 1 or tokens[at] not in ("and", "+"):
        return False
    adjective = tokens[at - 1]
    if adjective in ("unit", "integration"):
        return True
    has_article = at >= 2 and tokens[at - 2] in ("the", "all")
    return (
        has_article and adjective not in SUBJECTS and " " not in adjective and (at < 3 or tokens[at - 3] not in ACTIONS)
    )
