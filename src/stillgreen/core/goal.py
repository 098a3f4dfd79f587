"""What the words of a prompt, or of a closing message, say about the task."""

from stillgreen.util.patterns import lazy_pattern

_CONTINUATION_WORDS = frozenset(
    """
    a again agreed ahead all alright and approve approved carry confirm confirmed continue cool correct do
    fine finish for go going good great is it just k keep let's lets lgtm looks next no nope now ok okay on
    perfect please pls proceed resume retry right so sounds sure thank thanks that that's the then thx try
    ty with work working y yeah yep yes you yup n from where left off to me
    task until done complete finished fix them all this one now as planned plan
    """.split()
)
_CJK_CONTINUATION = lazy_pattern(
    "(?:はい|ええ|うん|了解|続けて|続き|続行|進めて|どうぞ|お願い|おねがい|ください|します|を|それで|ありがとう"
    "|继续|繼續|好|是|对|對|可以|行|嗯|请|請|吧|的|谢谢|謝謝)+"
)
_PASTED_PASS = lazy_pattern(r" (?<=\d )pass(?:ed|ing)|\n(?:ok  |PASS\b)| result: ok| 0 failures")
_WORD = lazy_pattern(r"[\w']+")
_UNFINISHED = lazy_pattern(
    r"not (?:yet )?(?:finished|done|complete)|n't (?:yet )?(?:finish|complete|done)|could(?:n't| not)|unable to"
    r"|can(?:'t|not) "
    r"|blocked|still (?:need|fail|running|working)|waiting (?:for|on)|未完了|できませんでした|尚未|未完成|无法"
)


def is_continuation(prompt: str) -> bool:
    """Say whether a prompt only tells the agent to go on ("continue", "yes please", "2")."""
    if len(prompt) > 60:
        return False
    words = _WORD.findall(prompt.lower().replace("’", "'"))
    return all(word in _CONTINUATION_WORDS or word.isdigit() or _CJK_CONTINUATION.fullmatch(word) for word in words)


def shows_runner_output(prompt: str) -> bool:
    """Say whether the user pasted a passing run of their own."""
    return "\n" in prompt and _PASTED_PASS.search(prompt) is not None


def sounds_finished(message: str) -> bool:
    """Say whether a closing message neither ends on a question nor says that work remains."""
    ending = message[-400:].rstrip(" \n*_)").lower().replace("’", "'")
    return bool(ending) and not ending.endswith(("?", "？")) and not _UNFINISHED.search(ending)
