"""The one list of agent programs. To add one, write its folder and name it in `_REGISTERED`."""

from collections.abc import Iterable

from stillgreen.core.session_keys import split_session_key
from stillgreen.hosts.antigravity import ANTIGRAVITY
from stillgreen.hosts.base import Client, Host
from stillgreen.hosts.claude_code.host import CLAUDE_CODE
from stillgreen.hosts.claude_desktop import CLAUDE_DESKTOP
from stillgreen.hosts.codex.host import CODEX
from stillgreen.hosts.copilot_cli.host import COPILOT_CLI
from stillgreen.hosts.gemini_cli.host import GEMINI_CLI
from stillgreen.hosts.opencode.host import OPENCODE
from stillgreen.hosts.pi.host import PI

#: In the order in which they are shown.
_REGISTERED: tuple[Client, ...] = (
    CLAUDE_CODE,
    CODEX,
    PI,
    OPENCODE,
    GEMINI_CLI,
    COPILOT_CLI,
    ANTIGRAVITY,
    CLAUDE_DESKTOP,
)

#: Every program that can be given the MCP server, by name.
CLIENTS: dict[str, Client] = {client.name: client for client in _REGISTERED}
#: Those of them that also have hooks and sessions.
HOSTS: dict[str, Host] = {client.name: client for client in _REGISTERED if isinstance(client, Host)}


def host_of(session: str) -> Host:
    """Return the host of a session, given its key."""
    return HOSTS[split_session_key(session).host]


def titles(conjunction: str, clients: Iterable[Client] | None = None) -> str:
    """Name `clients`, or else every host, as a sentence would: "A, B or C"."""
    if clients is None:
        clients = HOSTS.values()
    *others, last = (client.title for client in clients)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def settings_folders() -> list[str]:
    """List the folders at a project's root in which the hosts keep their settings."""
    return [folder for host in HOSTS.values() for folder in host.settings_folders]
