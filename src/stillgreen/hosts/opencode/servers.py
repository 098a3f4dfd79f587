"""OpenCode's list of MCP servers, in which a command is one list of words. This module is an `McpFormat`."""

from stillgreen.hosts import mcp_entries
from stillgreen.hosts.fields import Json
from stillgreen.hosts.installing import ServerCommand

_TABLE = "mcp"
_PLAIN_KEYS = {"type", "command", "environment"}


def entry_for(server: ServerCommand) -> Json:
    """Return the entry that starts `server`."""
    entry: Json = {"type": "local", "command": [server.program, *server.arguments]}
    if server.environment:
        entry["environment"] = server.environment
    return entry


def is_ours(entry: Json) -> bool:
    """Say whether an entry is as some install of ours wrote it, with nothing added by the user."""
    words = entry.get("command")
    if not (isinstance(words, list) and words and entry.keys() <= _PLAIN_KEYS):
        return False
    return mcp_entries.is_ours({"command": words[0], "args": words[1:], "env": entry.get("environment", {})})


def read_entry(path: str, text: str, name: str) -> Json | None:
    """Return the entry of the server called `name`, if there is one. Raises ValueError."""
    return mcp_entries.read_entry(path, text, name, _TABLE)


def with_entry(path: str, text: str, name: str, entry: Json | None) -> str:
    """Return the text with `entry` as the server called `name`; None takes it out. Raises ValueError."""
    return mcp_entries.with_entry(path, text, name, entry, _TABLE)
