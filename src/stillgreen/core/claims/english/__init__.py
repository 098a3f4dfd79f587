"""Claims in an English sentence.

A claim is a word of success ("pass", "clean") with only linking words between it and its subjects. That
strictness is what rejects "tests don't pass" and "tests should pass".

`tokens` cuts the sentence up, after `rewrites` has put other wordings into that form. `subjects` and `phrases` then
read backwards from each word of success, and `guards` rejects what the rest of the sentence shows to be no assertion.

The other form of claim is a list under a lead such as "Verified with". `leads`, `listed` and `remarks` read its three
parts. `excuses` and `disclosures` read what a message admits, and `topics` what that is about. `words` has the
vocabulary.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from stillgreen.core.claims.english.guards import admits_failing_tests, begins_a_clause, is_asserted
from stillgreen.core.claims.english.listed import listed_statements, split_at_lead
from stillgreen.core.claims.english.subjects import subjects_of
from stillgreen.core.claims.english.tokens import token_after, tokens_of, without_asides
from stillgreen.core.claims.english.words import AFTER_SUCCESS, SUBJECTS, SUCCESS
from stillgreen.core.claims.statement import Commands, Passage, Statement
from stillgreen.util.patterns import lazy_pattern

#: "(42 tests)" or "(42/42)", as tokens with spaces between them.
_COUNT_AFTER = lazy_pattern(r"\( (\d[\d,]{0,14})(?:/\1| passed| tests| total)? [),]")
_COUNT_AFTER_TOKENS = 4
#: After "passes", these show that something is handed over: "passes in a fake clock".
_HANDS_OVER = lazy_pattern(r"in an? |on (?:the|its|an?) \S+ to\b|(?:each|every|this|all|both) \S+ (?:to|into|as)\b")


def statements(passage: Passage, commands: Commands) -> list[Statement]:
    """Return what a passage says has passed, in the order in which it names them."""
    tokens = tokens_of(passage.text)
    with_verdict = list(_with_own_verdict(without_asides(tokens), commands))
    led = (passage.lead, tokens) if passage.lead else split_at_lead(tokens)
    listed = list(listed_statements(led[1], led[0], commands)) if led else []
    # A check that has a verdict of its own is not claimed twice. In an item, it was found with its sentence.
    known = {_subject(statement) for statement in with_verdict}
    listed = [statement for statement in listed if _subject(statement) not in known]
    if not passage.lead:
        return with_verdict + listed
    kinds_with_verdict = {statement.kind for statement in with_verdict}
    return [statement for statement in listed if statement.kind not in kinds_with_verdict]


def _subject(statement: Statement) -> tuple[object, ...]:
    return (statement.kind, statement.tool, statement.words, statement.tests)


def _with_own_verdict(tokens: list[str], commands: Commands) -> Iterator[Statement]:
    for verb, token in enumerate(tokens):
        if token not in SUCCESS or _has_other_sense(tokens, verb):
            continue
        subjects = subjects_of(tokens, verb, commands)
        if subjects is None or not begins_a_clause(tokens, subjects.before):
            continue
        if not is_asserted(tokens, subjects.start, verb):
            continue
        nearest, *farther = subjects.statements
        for statement in [*reversed(farther), _with_count_after(nearest, tokens, verb)]:
            covers_tests = statement.kind in ("test", None)
            leaves_out_new_tests = statement.existing and "new" in tokens
            if not covers_tests or leaves_out_new_tests or not admits_failing_tests(tokens):
                yield statement


def _has_other_sense(tokens: list[str], at: int) -> bool:
    """Say whether a word of success is a plain verb or adjective here, as in "passes a flag"."""
    word = tokens[at]
    following = token_after(tokens, at)
    if word in ("clean", "ok") and following == "and" and {"types", "tests"} & set(tokens[max(at - 2, 0) : at]):
        # "The types are clean and simple" is no claim, but "the types are clean and the tests pass" is.
        return SUBJECTS.keys().isdisjoint(tokens[at + 2 : at + 5])
    if word == "success" and (at == 0 or tokens[at - 1].isalpha()):
        return True  # a verdict in "Build: success", and a noun in "on build success"
    if word == "passes" and _HANDS_OVER.match(" ".join(tokens[at + 1 : at + 5])):
        return True
    if following.startswith("post-"):
        return False
    is_followed_by_word = following[0].isalpha() or following[0] == "`"
    return word.isalpha() and is_followed_by_word and following not in AFTER_SUCCESS


def _with_count_after(statement: Statement, tokens: list[str], verb: int) -> Statement:
    """Give a statement about tests the count that follows its verb, as in "tests pass (42/42)"."""
    if statement.kind != "test" or statement.count:
        return statement
    after_verb = tokens[verb + 1 : verb + 1 + _COUNT_AFTER_TOKENS]
    counted = _COUNT_AFTER.match(" ".join(after_verb))
    return replace(statement, count=int(counted[1].replace(",", ""))) if counted else statement
