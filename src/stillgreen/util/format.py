"""Writes numbers, durations and lists for people."""


def amount(count: float | None) -> str:
    if count is None:
        return "n/a"
    return f"{count / 1e6:,.2f}M" if count >= 999_950 else f"{count / 1e3:.1f}k" if count >= 1000 else f"{count:.0f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: list[str], most: int = 3) -> str:
    """`a, b, c and 4 more`."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def short_id(session: str) -> str:
    """Version 7 UUIDs begin with the time, so it is their ends that differ."""
    if len(session) <= 14:
        return session
    return session[-8:] if session[14:15] == "7" or session.startswith("agent-") else session[:8]
