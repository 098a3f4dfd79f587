"""A user's regular expressions, none of which may hang a hook.

A pattern that is plainly quick is matched by `re`. Any other is matched under a time limit, so the answer can depend
on the clock: a search that runs out of time finds nothing. Use these patterns only where no match is the safe answer.
"""

import re
from functools import lru_cache

_TIME_LIMIT_SECONDS = 0.1
_MAX_PROBE_WORDS = 8
_PROBE_REPEATS = 40

#: Where a match starts and ends.
Span = tuple[int, int]


class _GaveUp(Exception):
    """A search ran out of time, or could not be run under a time limit."""


class SafePattern:
    """A pattern for many searches. Once it has run out of time it matches nothing, so that it costs that time once."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._gave_up = False

    def span_in(self, text: str) -> Span | None:
        """Return the span of the earliest match in `text`, or None if none was found in time."""
        if self._gave_up:
            return None
        if _is_quick(self._pattern):
            match = re.search(self._pattern, text)
            return match.span() if match else None
        try:
            return _search_with_limit(self._pattern, text)
        except _GaveUp:
            self._gave_up = True
            return None


def span_of(pattern: str, text: str) -> Span | None:
    """Search once: return the span of the earliest match in `text`, or None if none was found in time."""
    return SafePattern(pattern).span_in(text)


def runs_away(pattern: str) -> bool:
    """Say whether a pattern runs out of time on long runs of its own words, where nested repeats take for ever."""
    if _is_quick(pattern):
        return False
    distinct_words = list(dict.fromkeys(re.findall(r"[\w ./-]+", pattern)))
    words = distinct_words[:_MAX_PROBE_WORDS] or [""]
    last_letters = [word[-1:] for word in words]
    try:
        for unit in [*words, *last_letters, "a", "1", " ", "a "]:
            # The ending fits no likely pattern, which forces the search to try every way through.
            _search_with_limit(pattern, f"{words[0]}{unit * _PROBE_REPEATS}\0\n\0")
    except _GaveUp:
        return True
    return False


def _search_with_limit(pattern: str, text: str) -> Span | None:
    import regex  # it can time out, but takes as long to load as the rest of a hook

    try:
        match = regex.search(pattern, text, timeout=_TIME_LIMIT_SECONDS)
    except (TimeoutError, regex.error):
        raise _GaveUp from None
    return match.span() if match else None


@lru_cache(256)
def _is_quick(pattern: str) -> bool:
    """Say whether a search is at worst quadratic: the pattern has few choices, and one repeat at most, of no group."""
    operators = re.sub(r"\\.|\(\?:", "", pattern)
    repeats = sum(map(operators.count, "*+{"))
    choices = sum(map(operators.count, "?|"))
    max_choices = 2 if repeats else 4
    # A repeated group, a back-reference, or an extension such as a look-ahead.
    has_costly_construct = re.search(r"\)[*+{]|\\\d|\(\?[^:]", pattern)
    return repeats <= 1 and choices <= max_choices and not has_costly_construct
