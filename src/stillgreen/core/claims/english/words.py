"""The vocabulary of claims in English, by the part that each word plays."""

from stillgreen.core.checks.scope import Kind
from stillgreen.core.claims.statement import TOOL_KINDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SUCCESS = _words(
    "pass passes passed passing green clean cleanly succeed succeeds succeeded successful successfully ok ✅ ✓ ✔"
)
#: The only words that may stand between a subject and its word of success.
LINKS = _words(
    "is are was were has have been now still all both also again fully finally currently already locally continue "
    "continues to remain remains stay stays run runs ran completed completes finished came comes back reports report "
    "reported found finds shows with : | — – - → = \ufe0f"
)
TEST_NOUNS = _words("tests test suite suites specs spec testsuite e2e")
#: The nouns that name a check, each with its kind.
SUBJECTS: dict[str, Kind] = {
    **dict.fromkeys(TEST_NOUNS, "test"),
    **dict.fromkeys(_words("lint lints linter linters linting"), "lint"),
    **dict.fromkeys(_words("typecheck typechecks typechecking types"), "typecheck"),
    **dict.fromkeys(_words("build builds compilation"), "build"),
    **TOOL_KINDS,
}
#: These may follow a subject's noun, as in "the lint step".
TRAILING_NOUNS = _words("check checks cases step hook hooks")
CONJUNCTIONS = _words(", and + / &")
#: Adjectives that take in everything.
WHOLE = _words("all full whole entire every complete")
#: Adjectives that neither widen nor narrow a subject.
NEUTRAL = _words("the our my your existing local project project's repo repository codebase of total both go cargo")
#: A subject's own adjectives end at one of these.
BEFORE_SUBJECT = CONJUNCTIONS | _words(
    "that so with but now then ran run reran re-ran verified confirmed confirm after as because since which while "
    "is are was were has have makes made got keeps"
)
#: What may follow a word of success. Anything else shows it to be a plain verb or adjective: "passes a flag".
AFTER_SUCCESS = SUCCESS | _words(
    "and but now again locally here too still as with without on in under for after across including against at so "
    "then except apart both all according since because via per when if once unless until before while even only "
    "this remain remaining left found end-to-end reliably consistently unchanged fine every each"
)
