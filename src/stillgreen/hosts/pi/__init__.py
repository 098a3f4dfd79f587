"""Pi."""

from stillgreen.hosts.base import Host
from stillgreen.hosts.reading import Sessions

NAME = "pi"


def _sessions() -> Sessions:
    from stillgreen.hosts.pi import sessions

    return sessions


HOST = Host(NAME, _sessions, session_variable="PI_SESSION_ID", shapes_requests=True)
