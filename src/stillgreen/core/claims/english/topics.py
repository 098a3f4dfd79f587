"""Reads what an excuse or a disclosure is about.

Their rules are patterns over a clause's *outline*: its tokens with spaces between them, in which the name of a test is
the word "test", a command is the noun for its kind, the main branch is "main", and any other code is "code".
"""

from stillgreen.core.checks.scope import Kind
from stillgreen.core.claims.english.phrases import read_count, read_phrase
from stillgreen.core.claims.english.words import EXISTING, SUBJECTS, TEST_NOUNS, word_set
from stillgreen.core.claims.statement import Commands, Topic, is_test_name
from stillgreen.util.patterns import lazy_pattern

#: In an outline, any noun that names a check.
CHECK = rf"(?:{'|'.join(sorted(SUBJECTS.keys() - {'types'}))}|checks?)"
#: What follows one of these in a clause is supposed or planned, and is not said to be so.
SUPPOSING = lazy_pattern(
    r"\b(?:if|whether|unless|when|whenever|once|would|will|should|must|want|let|please)\b"
    r"|\bto (?:see|check|avoid|prevent)\b|'(?:ll|d)\b"
)

_CLAUSE_ENDS = word_set("; but however although though while whereas")
_COUNTED_NOUNS = TEST_NOUNS | word_set("failure failures fail fails failed failing errors error skipped deselected")
_MAX_WORDS_AFTER_COUNT = 4
#: These stand before "tests" and say what became of them, not which they are.
_STATES = EXISTING | word_set(
    "failing failed broken flaky unrelated known skipped disabled obsolete same not in for on from to by those these "
    "exclude excludes excluded excluding skipping dropped ignored out left"
)
_WORD_OF_CODE = lazy_pattern(r"[a-z0-9]+(?:-lint)?")


def clauses_of(tokens: list[str]) -> list[list[str]]:
    """Cut a sentence at each semicolon and each word of contrast."""
    clauses: list[list[str]] = [[]]
    for token in tokens:
        if token in _CLAUSE_ENDS:
            clauses.append([])
        else:
            clauses[-1].append(token)
    return [clause for clause in clauses if clause]


def outline_of(tokens: list[str]) -> str:
    """Return the outline of a clause."""
    return " ".join(map(_outlined, tokens))


def topic_of(tokens: list[str]) -> Topic:
    """Return the checks that a clause names."""
    names = [token.strip("`") for token in tokens if token[0] == "`"]
    tests = tuple(filter(is_test_name, names))
    others = [token for token in tokens if token.strip("`") not in tests]
    kinds: list[Kind] = [SUBJECTS[word] for word in map(_outlined, others) if word in SUBJECTS]
    if tests and not kinds:  # "lint errors in `cart_test.go`" is about no test
        kinds = ["test"]
    return Topic(
        kinds=tuple(dict.fromkeys(kinds)),
        tests=tests,
        words=_which_tests(tokens),
        count=_how_many(tokens),
    )


def _outlined(token: str) -> str:
    if token[0] != "`":
        return token
    code = token.strip("`")
    if is_test_name(code):
        return "test"
    if code.removeprefix("origin/") in ("main", "master"):
        return "main"
    is_command = " " in code or code in SUBJECTS
    words = _WORD_OF_CODE.findall(code) if is_command else []
    return next((word for word in words if word in SUBJECTS), "code")


def _which_tests(tokens: list[str]) -> tuple[str, ...]:
    words: list[str] = []
    for at, token in enumerate(tokens):
        phrase = read_phrase(tokens, at, Commands(())) if token in TEST_NOUNS else None
        for statement in phrase.statements if phrase else ():
            words += [word for word in statement.words if word not in _STATES and not is_test_name(word)]
    return tuple(dict.fromkeys(words))


def _how_many(tokens: list[str]) -> int | None:
    """Return the last number that counts tests or failures. In "41 pass, 2 fail", an earlier one counts passes."""
    for at in reversed(range(len(tokens))):
        count = read_count(tokens[at])
        if count and not _COUNTED_NOUNS.isdisjoint(tokens[at + 1 : at + 1 + _MAX_WORDS_AFTER_COUNT]):
            return count
    return None
