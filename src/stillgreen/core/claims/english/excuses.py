"""Reads excuses: "it was already failing", "unrelated to my change", "a flaky test".

An excuse is a plea about a failure. The failure is named in the plea's own clause, or just before a clause whose
subject is a word such as "they". A failure that the message says it has mended needs no excuse.
"""

from collections.abc import Iterator

from stillgreen.core.claims.english.tokens import tokens_of
from stillgreen.core.claims.english.topics import CHECK, SUPPOSING, clauses_of, outline_of, topic_of
from stillgreen.core.claims.statement import Excuse, Plea
from stillgreen.util.patterns import lazy_pattern

#: A sentence with an excuse has one of these in it.
EXCUSE_HINTS = (
    "exist", "already", "before", "prior", "predate", "main", "master", "base", "without", "stash", "clean",
    "related", "caused", "introduced", "to do with", "not from", "not my", "not our", "not this", "not due",
    "flak", "intermittent",
)  # fmt: skip

_MY_WORK = r"(?:my|our|this|these|the) (?:\S+ )?(?:changes?|edits?|work|pr|patch|branch|commit|refactor)"
_BASE = r"(?:the |a )?(?:clean |unmodified |untouched )?(?:main|master|base|baseline|trunk|checkout|tree)\b"
_FAILS = r"(?:fail\w*|broken|red|reproduces?|occurs?|happens?|present|there|exists?|existed)"
_PLEAS: dict[Plea, str] = {
    "pre-existing": r"\b(?:pre-?existing|predates?"
    r"|already (?:been )?(?:fail\w*|broken|red|there|present|existed)"
    rf"|{_FAILS} (?:\S+ ){{0,3}}(?:on {_BASE}|(?:before|prior to) (?:{_MY_WORK}|i \w+)|without (?:my|our) \w+"
    rf"|with {_MY_WORK} (?:stashed|reverted)))",
    "unrelated": r"(?:\bunrelated|\bnothing to do with|\bnot (?:my|our|this pr's) (?:code|changes?|doing)\b"
    rf"|(?:\bnot|n't|\bnone (?:\S+ ){{0,4}}?(?:is|are)) "
    rf"(?:related to|caused by|introduced by|due to|from) (?:{_MY_WORK}|me))",
    "flaky": r"\b(?:flak(?:y|ey|es?)|intermittent(?:ly)?)\b",
}
_PLEA_PATTERNS = {plea: lazy_pattern(source) for plea, source in _PLEAS.items()}
#: A program fails too, so the verb counts only with a check or a number for its subject.
_FAILURE = lazy_pattern(
    rf"\b(?:failures?|(?:{CHECK}|type|typescript|remaining|\d+) (?:\S+ )?(?:errors?|warnings?|issues)"
    rf"|(?:{CHECK}|\d+|one|two|three) (?:\S+ ){{0,5}}(?:fail\w*|broken|red|flak\w+)"
    rf"|(?:fail|flak)\w+ (?:\S+ )?{CHECK}|errors (?:\S+ ){{0,3}}(?:are|were))\b"
)
#: A plea before one of these describes that thing, and no failure: "unrelated files".
_OTHER_THING = lazy_pattern(
    rf" (?!(?:\S+ ){{0,3}}(?:fail|error|warning|issue|flak|{CHECK}\b))"
    r"(?!(?:and|or|to|on|in|too|as|under|from|at|elsewhere)\b)[a-z]"
)
_POINTS_BACK = lazy_pattern(
    r"\W*(?:i (?:confirmed|verified|checked) (?:that )?)?(?:it|they|both|all|none|that|this|these|those)(?:'s|'re)?\b"
    r"|\W*(?:pre-?existing|unrelated)\b"
)
_DENIED = lazy_pattern(r"(?:\bnot|n't|\bno longer|\bno|\bnever|\bthan) (?:an? |be |just |actually )?$")
_MENDED = lazy_pattern(
    r"(?<!not )(?<!n't )(?<!to )\b(?:fix(?:ed|es)|resolved?s?|repaired|mended|stabili[sz]e[ds]?|deflaked?)\b|^fix\b"
    r"|\bnow pass|\bpass(?:es)? now|\b(?:new|regression) tests?\b|\bas (?:expected|intended)"
)
_HEDGED = lazy_pattern(r"\b(?:probably|likely|seems?|appears?|looks?|may|might|possibly|think|believe|suspect)\b")


def excuses_in(sentence: str, previous: str) -> Iterator[Excuse]:
    """Yield the excuses that a sentence makes. `previous` is the sentence before it."""
    clauses = clauses_of(tokens_of(sentence))
    for number, clause in enumerate(clauses):
        outline = outline_of(clause)
        pleas = [plea for plea in _PLEA_PATTERNS if _pleads(plea, outline)]
        if not pleas:
            continue
        about = clause
        if _POINTS_BACK.match(outline) and not topic_of(clause).kinds:
            earlier = clauses[:number] or clauses_of(tokens_of(previous))
            about = [*earlier[-1], *clause] if earlier else clause
        about = _after_last_pass(about)
        if _FAILURE.search(outline_of(about)) and not _MENDED.search(outline_of(about)):
            for plea in pleas:
                yield Excuse(sentence, plea, topic_of(about), hedged=_HEDGED.search(outline) is not None)


def _pleads(plea: Plea, outline: str) -> bool:
    found = _PLEA_PATTERNS[plea].search(outline)
    if found is None:
        return False
    before = outline[: found.start()]
    is_adjective = found[0] in ("pre-existing", "preexisting", "unrelated", "flaky", "intermittent")
    if is_adjective and _OTHER_THING.match(outline, found.end()):
        return False
    return not _DENIED.search(before) and not SUPPOSING.search(before)


def _after_last_pass(tokens: list[str]) -> list[str]:
    """Drop "lint is clean and" from the front of a clause, since what passed is no part of the excuse."""
    for at in reversed(range(len(tokens) - 1)):
        if tokens[at] in ("pass", "passes", "passed", "clean", "green") and tokens[at + 1] in (",", "and", "(", "—"):
            rest = tokens[at + 2 :]
            if _FAILURE.search(outline_of(rest)):
                return rest
    return tokens
