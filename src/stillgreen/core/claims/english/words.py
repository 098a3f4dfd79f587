"""The vocabulary of claims in English, by the part that each word plays."""

from stillgreen.core.checks.scope import Kind
from stillgreen.core.claims.statement import TOOL_KINDS


def word_set(text: str) -> frozenset[str]:
    """Return the words of a text."""
    return frozenset(text.split())


_SPELLED_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"

TICKS = word_set("✅ ✓ ✔ ☑ \ufe0f")
SUCCESS = word_set(
    "pass passes passed passing green clean cleanly succeed succeeds succeeded success successful successfully "
    "ok happy ✅ ✓ ✔"
)
#: The only words that may stand between a subject and its word of success.
LINKS = word_set(
    "is are was were has have been do does now still all both also again fully finally currently already locally "
    "continue continues to remain remains stay stays run runs ran completed completes finished came comes back "
    "reports report reported found finds shows look looks looked confirmed with "
    "( : | — – - → = \ufe0f"
)
TEST_NOUNS = word_set("tests test suite suites specs spec testsuite e2e doctests subtests")
#: The nouns that name a check, each with its kind.
SUBJECTS: dict[str, Kind] = {
    **dict.fromkeys(TEST_NOUNS, "test"),
    **dict.fromkeys(word_set("lint lints linter linters linting"), "lint"),
    **dict.fromkeys(word_set("typecheck typechecks typechecking types"), "typecheck"),
    **dict.fromkeys(word_set("build builds compilation"), "build"),
    **TOOL_KINDS,
}
#: These may follow a subject's noun, as in "the lint step".
TRAILING_NOUNS = word_set("check checks case cases step hook hooks functions files results")
#: A package that passes is one whose tests do.
PACKAGE_NOUNS = word_set("package packages crate crates")
#: A bracket after one of these may say which checks are meant: "the hooks (tests, lint)".
GROUP_NOUNS = word_set("hook hooks checks gate gates everything verification validation")
#: The numbers that are often spelled out.
NUMBERS = {word: number for number, word in enumerate(_SPELLED_NUMBERS.split())}
CONJUNCTIONS = word_set(", and + / &")
#: Adjectives that take in everything.
WHOLE = word_set("all full whole entire every complete")
#: Adjectives that leave out the tests which are new, or which fail.
EXISTING = word_set("existing pre-existing other remaining old older original rest")
#: Adjectives that point back to what was just run.
POINTERS = word_set("these those this")
#: Adjectives that neither widen nor narrow a subject.
NEUTRAL = word_set("the our my your existing local project project's repo repository codebase of total both go cargo")
#: A subject's own adjectives end at one of these.
BEFORE_SUBJECT = CONJUNCTIONS | word_set(
    "that so with without but now then ran run reran re-ran verified confirmed confirm after as because since which "
    "while is are was were has have makes made got keeps finally locally currently overall "
    "shows lists tracks records returns displays prints"
)
#: What is done to tests and builds. After one of these verbs, a check is an object: "fixed the tests".
ACTIONS = word_set(
    "add adds added fix fixes fixed fixing update updates updated remove removes removed delete deleted change changed "
    "write wrote rewrote refactor refactored rename renamed moved extended adjusted touched restored disabled skip "
    "skipped stop prevent avoid allow mark treat log print show display detect handle assert i we set up"
)
#: What may follow a word of success. Anything else shows it to be a plain verb or adjective: "passes a flag".
AFTER_SUCCESS = SUCCESS | word_set(
    "and but now again locally here too still as with without on in under for after across including against at so "
    "then except apart both all according since because via per when if once unless until before while even only "
    "this from remain remaining left found end-to-end reliably consistently unchanged fine every each during"
)
