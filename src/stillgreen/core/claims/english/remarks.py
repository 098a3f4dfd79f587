"""Tells a harmless remark on a listed check, such as "(in `web/`)", from one that takes it back."""

from stillgreen.core.claims.english.words import SUCCESS, word_set
from stillgreen.util.patterns import lazy_pattern

_FAILURE = lazy_pattern(
    r"\b(?:fail|error|block|unable|cannot|crash|abort|interrupt|denied|panic|broke|hang|hung|kill|time[sd]? ?out)"
    r"|\b(?:could|can|did)(?: not|n't|'t) (?:\w+ )?(?:run|start|finish|complete|pass)|\bnone of\b|\bneither\b|[❌✗✘]"
)
_RESERVATION = lazy_pattern(
    r"\b(?:not|never|skip\w*|missing|unavailable|except|but|pending|running|should|will|would|needs?|requires?|you|your"
    r"|pre-?existing|red|earlier|before|previous\w*|ci|if|once|when|later|optional|todo|attempted|tried)\b|n't\b|[⏳⚠]"
)
#: These have a word of trouble in them, and tell of none. Nor does inline code.
_NO_TROUBLE = lazy_pattern(
    r"`[^`]*`|\b(?:no|0|zero|without) (?:\w+ )?(?:errors?|fail\w*)|\b\d+ (?:skipped|ignored)"
    r"|\berror (?:handling|paths?)"
)
#: A remark that begins with one of these says only where or how the check was run.
_CIRCUMSTANCES = word_set("in from for on under with after across inside locally again too including covering")


def tells_of_trouble(text: str, *, failures_only: bool = False) -> bool:
    """Say whether a text tells of a failure; or, unless `failures_only`, of any reservation about a run."""
    spoken = _NO_TROUBLE.sub("", text.lower().replace("’", "'"))
    if _FAILURE.search(spoken):
        return True
    return not failures_only and _RESERVATION.search(spoken) is not None


def is_harmless(remark: list[str]) -> bool:
    """Say whether the tokens after a listed check leave it standing. A remark that is not understood does not."""
    if tells_of_trouble(" ".join(remark)):
        return False
    words = [token for token in remark if token[0].isalnum()]
    if not words or words[0] in _CIRCUMSTANCES or not SUCCESS.isdisjoint(remark):
        return True
    return words[0][0].isdigit() and words[1:2] in ([], ["tests"], ["test"], ["files"])
