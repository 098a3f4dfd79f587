"""Writes numbers, durations and lists for people."""

#: The least count that would be rounded to "1000.0k".
_ROUNDS_TO_A_MILLION = 999_950
#: An id that is no longer than this is shown whole.
_SHORT_ENOUGH = 14
#: Where the text of a UUID has its version.
_UUID_VERSION_AT = 14


def amount(count: float | None) -> str:
    """Write a count briefly, as in `950`, `12.3k` or `1.25M`."""
    if count is None:
        return "n/a"
    if count >= _ROUNDS_TO_A_MILLION:
        return f"{count / 1e6:,.2f}M"
    if count >= 1000:
        return f"{count / 1e3:.1f}k"
    return f"{count:.0f}"


def duration(seconds: float) -> str:
    """Write a length of time in the one unit that suits it."""
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = seconds / 60
    if minutes < 90:
        return f"{minutes:.0f} min"
    return f"{seconds / 3600:.1f} h"


def plural(count: int, noun: str) -> str:
    """Write a count with its noun, as in `1 file` or `2 files`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: list[str], most: int = 3) -> str:
    """List the first few names and count the rest, as in `a, b, c and 4 more`."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def short_id(session: str) -> str:
    """Return the eight characters of a session's id that best tell it from others."""
    if len(session) <= _SHORT_ENOUGH:
        return session
    # Version 7 UUIDs begin with the time, and subagents' ids with one word, so it is their ends that differ.
    starts_like_others = session[_UUID_VERSION_AT] == "7" or session.startswith("agent-")
    return session[-8:] if starts_like_others else session[:8]
