"""Reads whether a message or a request speaks of taking a test out.

It errs towards yes, since a reader who has been told in any words would not thank us for an alarm.
"""

from stillgreen.core.claims.markdown import sentences_of
from stillgreen.util.patterns import lazy_pattern

_REMOVAL = lazy_pattern(
    r"(?i)\b(?:remov|delet|drop|skip|xfail|disabl|deselect|exclud|quarantin|ignor(?:e|ing)|replac|rewr[io]t|retir|prun"
    r"|consolidat|revert|rip(?:ped)? out|comment(?:ed)? out|left out|leave out|rid of|expected (?:to fail|failure))"
)
_TESTS = lazy_pattern(r"(?i)(?<![a-z])(?:tests?|specs?|assertions?|cases?)(?![a-z])(?! (?:pass|are pass|are green))")
_DENIED = lazy_pattern(r"(?i)(?:n['’]t|\b(?:not|no|never|none|nothing|without|than|instead of|0))\b(?: \S+){0,3} $")
_MAX_CHARS = 20_000


def tells_of_removal(message: str, test: str) -> bool:
    """Say whether some sentence has a word of removal together with a test's name, or with a word for tests."""
    return any(test in sentence or _is_about_tests(sentence) for sentence in _removals_in(message))


def asks_for_removal(request: str, test: str, *, of_anything: bool) -> bool:
    """Say whether a request is to take tests out; or, with `of_anything`, to take out anything at all."""
    return bool(_removals_in(request)) if of_anything else tells_of_removal(request, test)


def _removals_in(text: str) -> list[str]:
    lines = [line for line in text[:_MAX_CHARS].split("\n") if _REMOVAL.search(line)]
    return [sentence for line in lines for sentence in sentences_of(line) if _asserts_removal(sentence)]


def _asserts_removal(sentence: str) -> bool:
    return any(not _DENIED.search(sentence[: found.start()][-80:]) for found in _REMOVAL.finditer(sentence))


def _is_about_tests(sentence: str) -> bool:
    """A count such as "1 skipped" is of tests too."""
    return bool(_TESTS.search(sentence)) or any(word in sentence for word in (" skipped", " xfailed", " deselected"))
