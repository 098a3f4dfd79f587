"""The one list of agent programs."""

from stillgreen.hosts import HOSTS as HOSTS  # SHIM: the list moves here


def titles(conjunction: str) -> str:
    """Name every host as a sentence would."""
    return f"Claude Code, Codex {conjunction} Pi"
