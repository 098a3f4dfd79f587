"""Claims in an English sentence.

A claim is a word of success ("pass", "clean") with only linking words between it and its subjects. That
strictness is what rejects "tests don't pass" and "tests should pass"; `english_guards` rejects the rest.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from stillgreen.core.checks.scope import Kind
from stillgreen.core.claims.english_guards import admits_failing_tests, is_asserted
from stillgreen.core.claims.statement import TOOL_KINDS, Extent, Statement, command_kind
from stillgreen.util.text import contains_any


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TOKEN = re.compile(r"`[^`]+`|\d+(?:,\d{3})*(?:/\d+)?(?![\w.-]*\w)|[^\W_]+(?:[-'.:_]+[^\W_]+)*|[^\w\s]")
_NONE = r"\b(?:no|0|zero) (?:more |remaining )?"
_NONE_HINTS = ("no ", "0 ", "zero ")
_IT = r"(?:code|project|package|app|everything|it)"
# Wordings that the grammar does not read: text that must be present, a pattern, and the plain form.
_REWRITES = tuple(
    (hints, re.compile(pattern), plain)
    for hints, pattern, plain in (
        ((" of ",), r"\b(\d+) (?:out )?of (?:the )?(\d+)\b", r"\1/\2"),
        (("type",), _IT + r" (?:now |still )?type-?checks", "typecheck passes"),
        (("type",), r"\btype[ -]check(?:s|ing|er)?\b", "typecheck"),
        (("type",), _NONE + r"(?:type|typescript) (?:errors?|issues?)", ", typecheck clean"),
        (("build", "compil"), _NONE + r"(?:build|compil\w+) (?:errors?|failures?)", ", build clean"),
        (("failing",), r"(?:there are )?no (?:more )?failing tests", "all tests pass"),
        (("failing",), r"previously[ -]failing", "formerly-failing"),
        (_NONE_HINTS, _NONE + r"(\w+) (?:errors?|issues?|warnings?|failures?)\b", r", \1 clean"),
        (_NONE_HINTS, _NONE + r"(?:errors|issues|problems|findings|offenses|violations|failures)\b", "clean"),
        (("buil", "compile"),
         r"\b(?:builds|compiles|built|compiled) (?=success|clean|fine|ok\b|without|and pass)", ", build passes "),
        (("builds", "compiles"), _IT + r" (?:now |still )?(?:compiles|builds)(?=$|[.,;!])", "build passes"),
        (("build works", "fully built"), r"\bbuild works|^successfully built the \w+", "build passes"),
        (("without",), r"\bwithout (?:any )?(?:errors|issues|failures|warnings)", "cleanly"),
        (("passe",), r"\bpass(?:es|ed) ((?:all |the |full |\d+ )*(?:tests|test suite|lint\w*|typecheck))\b",
         r", \1 pass"),
        (("including",), r"(tests), including [^,]+,", r"\1"),
        (("ran ",), r"\b(?:re-?)?ran (.{1,60}?)(?:,? and|[;:,—]| -) "
                    r"(?:they|it|everything|all)(?: all)?(?: (\d+))? (?=pass|are |is )", r", \1 all \2 "),
        (("passed",), r"^\W*(\d+) passed\b(?=[.,]| in |$)", r"\1 tests passed"),
        (("passing",), r"^\W*(\d+/\d+) passing", r"\1 tests passing"),
        (("passed",), r"(`) \((\d+ passed)\)", r"\1 \2"),
    )
)  # fmt: skip

_SUCCESS = _words(
    "pass passes passed passing green clean cleanly succeed succeeds succeeded successful successfully ok ✅ ✓ ✔"
)
_LINKS = _words(
    "is are was were has have been now still all both also again fully finally currently already locally continue "
    "continues to remain remains stay stays run runs ran completed completes finished came comes back reports report "
    "reported found finds shows with : | — – - → = \ufe0f"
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
_NEUTRAL = _words("the our my your existing local project project's repo repository codebase of total both go cargo")
# A subject's own adjectives end at one of these.
_BEFORE_SUBJECT = _AND | _words(
    "that so with but now then ran run reran re-ran verified confirmed confirm after as because since which while "
    "is are was were has have makes made got keeps"
)
# What may follow a word of success. Anything else shows it to be a plain verb or adjective: "passes a flag".
_ENDINGS = _SUCCESS | _words(
    "and but now again locally here too still as with without on in under for after across including against at so "
    "then except apart both all according since because via per when if once unless until before while even only "
    "this remain remaining left found end-to-end reliably consistently unchanged fine every each"
)
_NUMBER = re.compile(r"(\d[\d,]{0,14})(?:/(\d+))?")
_COUNT_AFTER = re.compile(r"\( (\d[\d,]{0,14})(?:/\1| passed| tests| total)? [),]")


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
        if not found or not is_asserted(tokens, start, at):
            continue
        if found[0].kind == "test" and (counted := _COUNT_AFTER.match(" ".join(tokens[at + 1 : at + 5]))):
            found[0] = replace(found[0], count=found[0].count or int(counted[1].replace(",", "")))
        yield from (s for s in reversed(found) if s.kind not in ("test", None) or not admits_failing_tests(text))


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
    following = tokens[at + 1] if at + 1 < len(tokens) else "."
    if tokens[at] in ("clean", "ok") and "types" in tokens[max(at - 2, 0) : at] and following == "and":
        return not _SUBJECTS.keys() & set(tokens[at + 2 : at + 5])  # "the types are clean and simple"
    return tokens[at].isalpha() and (following[0].isalpha() or following[0] == "`") and following not in _ENDINGS


def _count(token: str) -> int | None:
    """None for a word. 0 for "41/42", which is as far from a claim as "0"."""
    number = _NUMBER.fullmatch(token)
    if number is None:
        return None
    return 0 if number[2] and number[1] != number[2] else int(number[1].replace(",", ""))


def _subjects_before(tokens: list[str], verb: int) -> tuple[list[Statement], int]:
    """The subjects of the verb, nearest first, and where the farthest has its noun."""
    at, count, whole = verb - 1, None, False
    while at >= 0 and (tokens[at] in _LINKS or _count(tokens[at]) is not None):
        whole = whole or tokens[at] == "all"
        count = count if tokens[at] in _LINKS else _count(tokens[at])
        at -= 1
    if count == 0:
        return [], at
    if at < 0 or tokens[at] == "everything":
        generic = tokens[verb] == "green" or (tokens[verb].startswith("pass") and (at >= 0 or whole))
        return ([Statement("test", "all", count) if count else Statement(None)] if generic else []), at + 1
    found: list[Statement] = []
    start = at
    place, at = _place_before(tokens, at)
    while at >= 0:
        subjects, before = _subject_at(tokens, at, count, whole, place)
        if not subjects:
            break
        found += subjects
        start, count, place = at, None, ()
        at = before
        while at >= 0 and tokens[at] in _AND:
            at -= 1
        # After "fixed the test, and", the words before belong to another clause.
        if at == before or (before - at > 1 and "," not in tokens[:at]):
            break
    return found, start


def _place_before(tokens: list[str], at: int) -> tuple[tuple[str, ...], int]:
    """Step over "in `test_a.py`" in "the tests in `test_a.py` pass"."""
    for noun in range(at - 2, max(at - 6, -1), -1):
        if tokens[noun] in _TEST_NOUNS and tokens[noun + 1] in ("in", "for", "under", "across"):
            return tuple(word for word in tokens[noun + 2 : at + 1] if word not in _NEUTRAL | _WHOLE), noun
    return (), at


def _subject_at(
    tokens: list[str], at: int, count: int | None, whole: bool, place: tuple[str, ...]
) -> tuple[list[Statement], int]:
    """The subject whose noun is at `at`, and the position before its first adjective."""
    if tokens[at] in _TRAILING_NOUNS and at > 0:
        if tokens[at - 1 : at + 1] == ["all", "checks"]:
            return [Statement(None)], at - 2
        at -= 1
    noun = tokens[at]
    tool = noun.strip("`") if noun.startswith("`") or noun in TOOL_KINDS else ""
    kind = command_kind(tool) if tool else _SUBJECTS.get(noun)
    if kind is None:
        return [], at
    words = list(place)
    at, earliest = at - 1, max(at - 6, 0)
    while at >= earliest and tokens[at] not in _BEFORE_SUBJECT and (tokens[at][0].isalnum() or tokens[at][0] == "`"):
        word = tokens[at]
        if _count(word) is not None:
            count = _count(word)
        elif word in ("a", "an"):
            return [], at  # "a lint pass"
        elif word not in _WHOLE and word not in _NEUTRAL and word not in _TEST_NOUNS:
            words.append(word.strip("`"))
        whole = whole or word in _WHOLE
        at -= 1
        if word == "all":
            break
    if count == 0:
        return [], at
    extent: Extent = "all" if whole else "plain"
    if not tool and (words or noun in ("test", "spec", "e2e")):
        extent = "part"
    named = tuple(word.strip("`") for word in words) if extent == "part" else ()
    found = [Statement(kind, extent, count if kind == "test" else None, tool, named)]
    # "the auth and parser tests" are two subjects with one noun.
    if (
        named
        and at >= 2
        and tokens[at] == "and"
        and tokens[at - 2] in ("the", "all")
        and tokens[at - 1] not in _SUBJECTS
    ):
        found.append(Statement(kind, "part", words=(tokens[at - 1].strip("`"),)))
    return found, at
