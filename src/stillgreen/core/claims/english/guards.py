"""The words around "tests pass" that show it to be a wish, a report, a memory or a half-truth."""

from collections.abc import Iterable
from itertools import takewhile

from stillgreen.util.patterns import lazy_pattern

# These undo a claim when they stand before it in its own clause.
_BEFORE = lazy_pattern(
    # Conditions, plans and instructions
    r"\b(?:if|once|until|unless|when|whenever|whether|before|should|would|will|must|might|may|could|cannot|need|needs|"
    r"want|wants|sure|ensure|ensures|ensuring|verify|validate|see|please|expect|expects|assum\w+|hop\w+|get|make|keep|"
    r"provided|as long as|in case|wait\w*|getting|expected (?:result|outcome)|"
    r"let|requires?|goal|objective|acceptance|criteri\w+|to ?do|soon as|merge|why|how)\b|'ll\b"
    r"|(?<!can )\bconfirm\b|(?:^|and )check\b|\bcan\b(?! confirm)"
    r"|\b(?:definition of done|prerequisites?|ideally|normally|usually|in theory)\b|^(?:gate|next|target) :|❌ $"
    # Denial and doubt
    r"|\b(?:not|never|none|neither|nor|no longer|false|think|believe|probably|likely|almost|nearly|except|apart"
    r"|doubt|maybe|perhaps|presumably|supposedly|apparently)\b"
    r"|n't\b|%|\b(?:no|only|some|most)(?: \S+){0,3} $"
    # Other times, places and speakers
    r"|\b(?:earlier|previously|originally|initially|yesterday|baseline|prior|previous"
    r"|last (?:time|run|session|week|night)|said|says|say|states?|stated|reads|reported"
    r"|claim\w*|according|mentioned|ci|github|pipeline|upstream|^on (?:main|master)|at (?:the start|first))\b"
    r"|\b(?:vercel|netlify|jenkins|travis|circleci|buildkite|old code|base branch)\b"
    r"|\b(?:his|her|their|its author|(?:an)?other (?:\w+ )?(?:agent|session|terminal)|colleague|teammate|reviewer)s?\b"
)
# These undo it when they stand after it in its own clause.
_AFTER = lazy_pattern(
    r"\b(?:if|once|unless|until|when|while|before|earlier|previously|originally|initially|yesterday|prior|only|even|"
    r"vacuously|without (?:my|this|the) |last (?:time|run|session)|at (?:the start|the time|first|commit)|"
    r"(?:in|on) (?:the )?(?:ci|github|main|master|upstream|old|first|previous)|on your|for the wrong)"
    r"|^: (?:no|false|0)\b|^/ fail|^because .*\bnever\b"
)
# These take a claim back wherever in the rest of the sentence they stand.
_RETRACTED = lazy_pattern(
    r"^(?:, )?(?:except|apart from|other than|aside from|but (?:for )?(?:one|two|\d)|before)\b|^\| (?:fail|❌|✗)"
    r"|\bbut\b.*\b(?:broke|broken|now fail\w*|no longer)\b|\bbut (?:then |they |it )*fail|\bstill (?:running|pending)\b"
)
_SOME_FAIL = lazy_pattern(
    r"(?<!fixing )(?<!fixed )(?<!the )\b(?:[1-9]\d*|one|two|three) (?!lint|type)(?:[\w-]+ ){0,2}"
    r"(?:fail(?:s|ed|ing|ures?)?|errors?)\b(?! tests?)|^except\b"
)
# The words that may stand before a claim's subject, in its own clause.
_HARMLESS_LEAD_IN = lazy_pattern(
    # Nothing, or a label
    r"(?:^|[^\w`])$"
    # Joining words, and those of time and place
    r"|\b(?:with|now|then|also|plus|since|because|as|while|though|although|however)$"
    r"|\b(?:finally|locally|currently|overall|this time|at this point|in the end|on my machine)$"
    r"|^(?:after|with|under|following) "
    # Verbs that vouch for what follows
    r"|\b(?:ran|reran|re-ran|run|got|has|makes|made|keeps|note that|to report that)$"
    r"|\b(?:confirm|confirms|confirmed|verified|validated|checked)(?: that)?$|(?:\brun|`) (?:now )?shows$"
)
_MAIN_BRANCHES = ("`main`", "`master`", "`origin/main`", "`origin/master`")
# No word governs a claim across one of these.
_BREAKS = frozenset({";", "—", "–", "|", "·", ".", "!", "but", "so"})
_CLAUSE_BREAKS = _BREAKS | {",", "and"}
# Before "and" or a comma, these show that the earlier words govern the claim too.
_GOVERNING = lazy_pattern(
    r"^(?:if|once|when|unless|until|before|earlier|previously|originally|initially|yesterday|last|please|according"
    r"|in ci|on (?:main|master)|per|at (?:the start|first))\b"
    r"|\b(?:criteri\w+|definition of done|prerequisites?|reverted|stashed|old code)\b|^(?:ideally|normally|in theory)\b"
    r"|\b(?:will|should|must|need|want|sure|ensure|until|whether)\b| that\b|'ll\b"
)


def is_asserted(tokens: list[str], subject: int, verb: int) -> bool:
    """Say whether the sentence asserts the claim whose subject and verb are at these places in `tokens`."""
    sentence_start = _after_last(_BREAKS, tokens[:subject])
    clause_start = _after_last(_CLAUSE_BREAKS, tokens[:subject])
    after_verb = tokens[verb + 1 :]
    rest_of_clause = takewhile(lambda token: token not in _CLAUSE_BREAKS, after_verb)
    return not (
        _BEFORE.search(_spoken(tokens[clause_start:subject]) + " ")
        or _GOVERNING.search(_spoken(tokens[sentence_start:clause_start]))
        or _AFTER.search(_spoken(rest_of_clause))
        or _RETRACTED.search(_spoken(after_verb))
    )


def begins_a_clause(tokens: list[str], before: int) -> bool:
    """Say whether a subject that begins after `before` is a main clause's, or that of a verb which vouches for it.

    Any other verb may put the claim in doubt, as in "this guarantees the build succeeds". Those verbs are too many to
    list, so it is the harmless words that are listed.
    """
    start = _after_last(_CLAUSE_BREAKS, tokens[: before + 1])
    lead_in = " ".join(tokens[start : before + 1])
    return _HARMLESS_LEAD_IN.search(lead_in) is not None


def admits_failing_tests(tokens: list[str]) -> bool:
    """Say whether a sentence admits that some tests fail, as "41 tests pass, 1 fails" does."""
    return _SOME_FAIL.search(_spoken(tokens)) is not None


def _after_last(breaks: frozenset[str], tokens: list[str]) -> int:
    """Return the place after the last of `breaks` in `tokens`, or 0 if there is none."""
    for at in reversed(range(len(tokens))):
        if tokens[at] in breaks:
            return at + 1
    return 0


def _spoken(tokens: Iterable[str]) -> str:
    """Join tokens, leaving out inline code other than the name of the main branch."""
    words = ("main" if token in _MAIN_BRANCHES else token for token in tokens)
    return " ".join(word for word in words if not word.startswith("`"))
