"""Codex."""

from stillgreen.hosts.base import Host
from stillgreen.hosts.reading import Sessions

NAME = "codex"


def _sessions() -> Sessions:
    from stillgreen.hosts.codex import sessions

    return sessions


HOST = Host(NAME, _sessions, session_variable="CODEX_THREAD_ID")
