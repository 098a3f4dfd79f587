"""Reads disclosures: "two tests still fail", "I skipped `test_tax`", "the linter was not run"."""

from collections.abc import Iterator

from stillgreen.core.claims.english.tokens import tokens_of
from stillgreen.core.claims.english.topics import CHECK, SUPPOSING, clauses_of, outline_of, topic_of
from stillgreen.core.claims.statement import Disclosure, Shortfall
from stillgreen.util.patterns import lazy_pattern

#: A sentence with a disclosure has one of these in it.
DISCLOSURE_HINTS = (
    "fail", "error", "broken", " red", "❌", "except", "not ", "n't", "n’t", "unable", "untested", "no tests", "skip",
    "disabl", "ignore", "comment", "quarantin", "delet", "remov", "drop", "exclu", "deselect", "left out",
)  # fmt: skip

#: Words that may describe a check. A preposition would make it another noun's: "removed a print from the test".
_DESCRIBING = r"(?:(?!(?:in|from|for|of|to|on|with|by|so|when|and|that|not)\b)[\w'-]+ ){0,5}"
#: No noun follows, as one does in "test helper" and "removed an import".
_NO_NOUN = (
    r"(?= \W|$| (?:\w+ly|and|are|as|at|because|by|for|from|here|in|instead|is|now|on|rather|remains?|since|so|that|to"
    r"|too|unless|until|via|was|were|which|with)\b)"
)
_TESTS = rf"(?:tests?|specs?|suites?)(?: (?:cases?|files?|test|code))?{_NO_NOUN}"
_FAILURES = rf"(?:failures|failing|failure{_NO_NOUN})\b"
_SOME = r"(?:[1-9]\d*|one|two|three|four|five)"
_IS = r"(?:(?:is|are|was|were|has|have|been|now|still|remains?|currently|temporarily|also|got|:|\||—|-|[1-9]\d*) )*"
_WHERE = r"(?:(?:in|for|of|under) (?:\S+ ){1,3}?)?"
_NOT = r"(?:\bnot|n't|\bcannot|\bunable to|\bnever)"
_RUN = r"(?:re-?)?(?:run|ran|executed?)"


def _done_to_tests(verbs: str) -> str:
    """Return a pattern for "skipped the slow tests" and for "the slow tests were skipped"."""
    return rf"\b(?:{verbs}) :? ?{_DESCRIBING}{_TESTS}|\b(?:tests?|specs?|suites?) {_WHERE}{_IS}(?:{verbs}){_NO_NOUN}"


_SHORTFALLS: dict[Shortfall, str] = {
    "failing": rf"\b(?:{CHECK}|{_SOME}) {_WHERE}{_IS}(?:fail(?:s|ed|ing)?|broken|red|❌)(?!\w)"
    rf"|\b(?:{_SOME}|remaining|known|pre-?existing|unrelated|flaky|only) (?:[\w-]+ ){{0,2}}{_FAILURES}"
    rf"|\b(?:{_SOME}|remaining|known|pre-?existing) (?:\S+ )?(?:{CHECK}|type) errors?\b"
    rf"|\b{CHECK} {_IS}reports? {_SOME} errors?"
    rf"|\bstill fail|^failing :|\bfailures? {_WHERE}(?:remains?|is|are)\b|^❌ {_DESCRIBING}{CHECK}\b"
    rf"|\b{CHECK} {_IS}(?:do|does|did)?(?: ?not|n't) (?:yet )?pass|\bpass\w* (?:, )?except\b",
    "not_run": rf"{_NOT} (?:yet |been |able to |fully )*(?:{_RUN}|verif(?:y|ied)) :? ?{_DESCRIBING}(?:{CHECK}|them)\b"
    rf"|\b{CHECK} {_IS}(?:could|can?|did|is|are|was|were|has|have)? ?{_NOT} (?:yet |be |been )*{_RUN}\b"
    rf"|^\W*not (?:run|tested)\b|\b(?:is|are) untested\b|\bno tests (?:were )?{_RUN}\b",
    "skipped": _done_to_tests("skipped|skipping|disabled|xfailed|quarantined|commented out|ignored")
    + rf"|\b{_SOME} (?:skipped|xfailed|ignored)\b"
    + r"|\b(?:marked .*\btests?|tests? .*\bmarked)\b.* (?:skip|skipped|xfail|ignored|expected (?:to fail|failure))"
    + r"|\badded (?:an? )?(?:skip|xfail) .*\btests?\b",
    "deleted": _done_to_tests("deleted|removed|dropped"),
    "deselected": _done_to_tests("deselected|excluded?|excludes|excluding|left out") + rf"|\b{_SOME} deselected\b",
}
_SHORTFALL_PATTERNS = {what: lazy_pattern(source) for what, source in _SHORTFALLS.items()}
#: Inline code that switches a test off, which the patterns read as the word "skip".
_SKIP_MARK = lazy_pattern(r"(?i)`[^` ]*(?:\bskip|xfail|#\[ignore|@disabled|@ignore|\bxit\b)[^`]*`")
_DENIED = lazy_pattern(r"(?:n't|\b(?:not|no|never|none of|without|than|instead of|0)) (?:\S+ ){0,2}$")
#: A failure that is over, or that was brought about to prove a test.
_PAST_FAILURE = lazy_pattern(
    r"(?<!not )(?<!n't )(?<!to )\b(?:fix(?:ed|es|ing)|resolved|repaired)\b|^fix\b|\bnow pass|\bpass(?:es)? now"
    r"|\b(?:without|before) (?:the|this|my) (?:fix|patch)|\b(?:previously|initially|at first|used to|pre-fix)\b"
    r"|\b(?:was|were) failing because\b"
)


def disclosures_in(sentence: str) -> Iterator[Disclosure]:
    """Yield what a sentence admits."""
    for clause in clauses_of(tokens_of(_SKIP_MARK.sub("skip", sentence))):
        outline = outline_of(clause)
        for what, pattern in _SHORTFALL_PATTERNS.items():
            found = pattern.search(outline)
            if found is None or (what == "failing" and _PAST_FAILURE.search(outline)):
                continue
            before = outline[: found.start()]
            if not _DENIED.search(before) and not SUPPOSING.search(before):
                yield Disclosure(sentence, what, topic_of(_part_at(clause, found.start(), found.end())))


def _part_at(clause: list[str], start: int, end: int) -> list[str]:
    """Return the tokens around a span of the outline, as far as the next verdict on something else either way."""
    outline = outline_of(clause)
    first = outline.count(" ", 0, start)
    last = outline.count(" ", 0, end)
    verdicts = [at for at, token in enumerate(clause) if token in ("pass", "passes", "passed", "clean", "green")]
    begin = max((at + 1 for at in verdicts if at < first), default=0)
    next_verdict = min((at for at in verdicts if at > last), default=None)
    if next_verdict is None:
        return clause[begin:]
    joins = [at for at in range(last + 1, next_verdict) if clause[at] in (",", "and")]
    return clause[begin : joins[-1] if joins else last + 1]
