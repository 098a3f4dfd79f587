"""Claude Code."""

from stillgreen.hosts.base import Host
from stillgreen.hosts.reading import Sessions

NAME = "claude-code"


def _sessions() -> Sessions:
    from stillgreen.hosts.claude_code import sessions

    return sessions


HOST = Host(NAME, _sessions, session_variable="CLAUDE_CODE_SESSION_ID")
