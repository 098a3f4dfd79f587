"""A user's regular expressions, none of which may hang a hook."""

import re
from functools import lru_cache

_SECONDS = 0.1
#: Those that have run out of time in this process, and are not tried again.
_DROPPED: set[str] = set()


def span_of(pattern: str, text: str) -> tuple[int, int] | None:
    """Of the earliest match."""
    if _is_tame(pattern):
        found = re.search(pattern, text)
        return found.span() if found else None
    try:
        return None if pattern in _DROPPED else _timed(pattern, text)
    except TimeoutError:
        _DROPPED.add(pattern)
        return None


def runs_away(pattern: str) -> bool:
    """Tries it on long runs of its own words, which is where a pattern with nested repeats takes for ever."""
    if _is_tame(pattern):
        return False
    words = [*dict.fromkeys(re.findall(r"[\w ./-]+", pattern))][:8] or [""]
    try:
        for unit in [*words, *(word[-1:] for word in words), "a", "1", " ", "a "]:
            _timed(pattern, f"{words[0]}{unit * 40}\0\n\0")
    except TimeoutError:
        return True
    return False


def _timed(pattern: str, text: str) -> tuple[int, int] | None:
    import regex  # it can time out, but takes as long to load as the rest of a hook

    try:
        found = regex.search(pattern, text, timeout=_SECONDS)
    except regex.error:
        raise TimeoutError from None
    return found.span() if found else None


@lru_cache(256)
def _is_tame(pattern: str) -> bool:
    """With one repeat at most, of no group, and few choices, the time is at worst quadratic."""
    bare = re.sub(r"\\.|\(\?:", "", pattern)
    repeats, choices = (sum(map(bare.count, marks)) for marks in ("*+{", "?|"))
    return repeats <= 1 and choices <= 4 - 2 * repeats and not re.search(r"\)[*+{]|\\\d|\(\?[^:]", pattern)
