"""A session's key: the name of its host and the host's own id for it, in one string, as events store it."""

from typing import NamedTuple


class SessionKeyParts(NamedTuple):
    """The two halves of a session's key."""

    host: str
    id: str


def session_key(host: str, session_id: str) -> str:
    """Return the key of the session that `host` knows as `session_id`."""
    return f"{host}:{session_id}"


def split_session_key(key: str) -> SessionKeyParts:
    """Take a key apart. The id may hold colons of its own, and both parts of the empty key are empty."""
    host, _, session_id = key.partition(":")
    return SessionKeyParts(host, session_id)
