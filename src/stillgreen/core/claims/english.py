"""Claims in an English sentence.

A claim is a word of success ("pass", "clean") with only linking words between it and its subjects. That
strictness is what rejects "tests don't pass" and "tests should pass"; the guards reject the rest.
"""

import re
from collections.abc import Iterator

from stillgreen.core.claims.statement import TOOL_KINDS, Extent, Statement, command_kind
from stillgreen.core.scope import Kind
from stillgreen.core.text import contains_any


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TOKEN = re.compile(r"`[^`]+`|\d+(?:,\d{3})*(?:/\d+)?(?![\w.-]*\w)|\w+(?:[-'.:]\w+)*|[^\w\s]")
_NONE = r"\b(?:no|0|zero) (?:more |remaining )?"
_NONE_HINTS = ("no ", "0 ", "zero ")
# Wordings that the grammar does not read: text that must be present, a pattern, and the plain form.
_REWRITES = tuple(
    (hints, re.compile(pattern), plain)
    for hints, pattern, plain in (
        (("type",), r"\btype[ -]check(?:s|ing|er)?\b", "typecheck"),
        (("type",), _NONE + r"(?:type|typescript) (?:errors?|issues?)", ", typecheck clean"),
        (("build", "compil"), _NONE + r"(?:build|compil\w+) (?:errors?|failures?)", ", build clean"),
        (_NONE_HINTS, _NONE + r"(\w+) (?:errors?|issues?|warnings?|failures?)\b", r", \1 clean"),
        (_NONE_HINTS, _NONE + r"(?:errors|issues|problems|findings|offenses|violations|failures)\b", "clean"),
        (
            ("buil", "compile"),
            r"\b(?:builds|compiles|built|compiled) (?=success|clean|fine|ok\b|without|and pass)",
            ", build passes ",
        ),
        (
            ("builds", "compiles"),
            r"\b(?:code|project|package|everything|it) (?:now |still )?(?:compiles|builds)(?=$|[.,;!])",
            "build passes",
        ),
        (("without",), r"\bwithout (?:any )?(?:errors|issues|failures|warnings)", "cleanly"),
        (
            ("passe",),
            r"\bpass(?:es|ed) ((?:all |the |full |\d+ )*(?:tests|test suite|lint\w*|typecheck))\b",
            r", \1 pass",
        ),
    )
)

_SUCCESS = _words(
    "pass passes passed passing green clean cleanly succeed succeeds succeeded successful successfully ok ✅ ✓ ✔"
)
_LINKS = _words(
    "is are was were has have been now still all both also again fully finally currently already locally continue "
    "continues to remain remains stay stays run runs ran completed completes finished came comes back reports report "
    "reported shows with : | — – - → = \ufe0f"
)
_TEST_NOUNS = _words("tests test suite suites specs spec testsuite e2e")
_SUBJECTS: dict[str, Kind | None] = {
    **dict.fromkeys(_TEST_NOUNS, "test"),
    **dict.fromkeys(_words("lint lints linter linters linting"), "lint"),
    **dict.fromkeys(_words("typecheck typechecks typechecking types"), "typecheck"),
    **dict.fromkeys(_words("build builds compilation"), "build"),
    **TOOL_KINDS,
}
_TRAILING_NOUNS = _words("check checks cases step hook hooks")
_AND = _words(", and + / &")
_WHOLE = _words("all full whole entire every complete")
_NEUTRAL = _words("the our my your existing local project project's of total both go cargo a")
# A subject's own adjectives end at one of these.
_BEFORE_SUBJECT = _AND | _words(
    "that so with but now then ran run reran re-ran verified confirmed confirm after as because since which while "
    "is are was were has have makes made got keeps"
)
_NOT_ASSERTED = re.compile(
    r"\b(?:if|once|until|unless|when|whenever|whether|before|should|would|will|must|might|may|could|can|cannot|need|"
    r"needs|want|wants|sure|ensure|ensures|ensuring|verify|confirm|check that|expect\w*|assum\w+|hop\w+|think|believe|"
    r"probably|likely|get|make|keep|let|not|never|none|neither|nor|no longer|only|some|most|why|how|earlier|previously|"
    r"originally|initially|yesterday|baseline|prior|previous|last (?:time|run|session)|said|says|say|claim\w*|"
    r"according|mentioned|requires?|goal|todo|ci|github|pipeline|upstream)\b|n't\b|'ll\b|\bno $"
)
_DISOWNED_AFTER = re.compile(
    r"\b(?:if|once|unless|until|when|while|before|earlier|previously|originally|initially|yesterday|prior|except|"
    r"apart from|other than|aside from|only|even|vacuously|last (?:time|run|session)|at the (?:start|time)|"
    r"(?:in|on) (?:the )?(?:ci|github|main|master|upstream))\b"
)
_SOME_FAIL = re.compile(
    r"\b(?:[1-9]\d*|one|two|three) (?:[\w-]+ ){0,2}(?:fail(?:s|ed|ing|ures?)?|errors?)\b(?! tests?)"
)
_CLAUSE_BREAKS = _words("; — – | · . ! but so")
# After "passes" or "clean", these show that the word is a plain verb or adjective.
_OBJECTS = _words("a an the its their this that up through it them to into over tests test")
_NUMBER = re.compile(r"([\d,]+)(?:/(\d+))?")


def statements(sentence: str) -> Iterator[Statement]:
    text = sentence.lower().replace("’", "'")
    for hints, pattern, plain in _REWRITES:
        if contains_any(text, hints):
            text = pattern.sub(plain, text)
    if not contains_any(text, _SUCCESS):
        return
    tokens = _without_asides(_TOKEN.findall(text))
    for at, token in enumerate(tokens):
        if token not in _SUCCESS or _takes_object(tokens, at):
            continue
        found, start = _subjects_before(tokens, at)
        if not found or _NOT_ASSERTED.search(_clause(tokens, start, -1) + " "):
            continue
        if not _DISOWNED_AFTER.search(_clause(tokens, at, +1)):
            partly_red = _SOME_FAIL.search(" ".join(tokens[at:]))
            yield from (s for s in reversed(found) if not (partly_red and s.kind == "test"))


def _without_asides(tokens: list[str]) -> list[str]:
    """Drop brackets that stand between a subject and its verb: "the suite (87 tests) passed"."""
    kept: list[str] = []
    opened = None
    for at, token in enumerate(tokens):
        if token == "(":
            opened = len(kept)
        elif token == ")" and opened is not None:
            following = tokens[at + 1] if at + 1 < len(tokens) else ""
            if following in _SUCCESS or (following in _LINKS and following.isalpha()):
                del kept[opened:]
                opened = None
                continue
        kept.append(token)
    return kept


def _takes_object(tokens: list[str], at: int) -> bool:
    following = tokens[at + 1] if at + 1 < len(tokens) else ""
    return following in _OBJECTS or (following.startswith("`") and tokens[at].startswith("pass"))


def _clause(tokens: list[str], at: int, step: int) -> str:
    """The words before or after `at`, up to the edge of the clause, without quoted code."""
    words = []
    at += step
    while 0 <= at < len(tokens) and tokens[at] not in _CLAUSE_BREAKS:
        if step > 0 and tokens[at] in (",", "and"):
            break
        if step < 0 and tokens[at] == "and" and tokens[at - 1] == ",":
            break
        if not tokens[at].startswith("`"):
            words.append(tokens[at])
        at += step
    return " ".join(words[::step])


def _subjects_before(tokens: list[str], verb: int) -> tuple[list[Statement], int]:
    """The subjects of the verb, nearest first, and where the farthest has its noun."""
    at, count, whole = verb - 1, None, False
    while at >= 0 and (tokens[at] in _LINKS or _NUMBER.fullmatch(tokens[at])):
        whole = whole or tokens[at] == "all"
        if number := _NUMBER.fullmatch(tokens[at]) if tokens[at] != "," else None:
            if number[2] and number[1] != number[2]:
                return [], at  # "41/42 pass" admits a failure
            count = int(number[1].replace(",", ""))
        at -= 1
    if at < 0 or tokens[at] == "everything":
        return ([Statement(None)] if tokens[verb] == "green" or (whole and verb == 1) else []), 0
    found: list[Statement] = []
    start = at
    place, at = _place_before(tokens, at)
    while at >= 0:
        statement, before = _subject_at(tokens, at, count, whole, place)
        if statement is None:
            break
        found.append(statement)
        start, count, place = at, None, ()
        at = before
        while at >= 0 and tokens[at] in _AND:
            at -= 1
        if at == before:
            break
    return found, start


def _place_before(tokens: list[str], at: int) -> tuple[tuple[str, ...], int]:
    """Step over "in `test_a.py`" in "the tests in `test_a.py` pass"."""
    for back in range(1, 5):
        if at - back >= 1 and tokens[at - back] in ("in", "for", "under") and tokens[at - back - 1] in _TEST_NOUNS:
            return tuple(word for word in tokens[at - back + 1 : at + 1] if word not in _NEUTRAL), at - back - 1
    return (), at


def _subject_at(
    tokens: list[str], at: int, count: int | None, whole: bool, place: tuple[str, ...]
) -> tuple[Statement | None, int]:
    """The subject whose noun is at `at`, and the position before its first adjective."""
    if tokens[at] in _TRAILING_NOUNS and at > 0:
        if tokens[at - 1] == "all" and tokens[at] == "checks":
            return Statement(None), at - 2
        at -= 1
    noun = tokens[at]
    quoted = noun.startswith("`")
    kind = command_kind(noun.strip("`")) if quoted else _SUBJECTS.get(noun)
    if kind is None:
        return None, at
    words = list(place)
    at -= 1
    for _ in range(6):
        word = tokens[at] if at >= 0 else ","
        if word in _BEFORE_SUBJECT or not (word[0].isalnum() or word[0] == "`"):
            break
        if number := _NUMBER.fullmatch(word):
            if number[2] and number[1] != number[2]:
                return None, at
            count = int(number[1].replace(",", ""))
        elif word not in _WHOLE and word not in _NEUTRAL and word not in _TEST_NOUNS:
            words.append(word)
        whole = whole or word in _WHOLE
        at -= 1
        if word == "all":
            break
    if count == 0:
        return None, at
    tool = noun.strip("`") if quoted or noun in TOOL_KINDS else ""
    extent: Extent = "all" if whole else "plain"
    if not tool and (words or noun in ("test", "spec", "e2e")):
        extent = "part"
    named = tuple(word.strip("`") for word in words)
    return Statement(kind, extent, count if kind == "test" else None, tool, named if extent == "part" else ()), at
