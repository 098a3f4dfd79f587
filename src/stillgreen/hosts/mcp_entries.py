"""The usual form of a client's list of MCP servers: a table of entries by name, in a JSON or a TOML file."""

from stillgreen.hosts.fields import Json
from stillgreen.hosts.installing import ServerCommand
from stillgreen.util import json_edit
from stillgreen.util.locations import HOME_VARIABLE
from stillgreen.util.toml import load_toml
from stillgreen.util.toml_edit import parse_toml, write_toml

_JSON_TABLE = "mcpServers"
_TOML_TABLE = "mcp_servers"
#: The keys that we write for some client, and one that clients add of their own accord.
_PLAIN_KEYS = {"command", "args", "env", "exposure", "type"}


def entry_for(server: ServerCommand) -> Json:
    """Return the entry that starts `server`."""
    entry: Json = {"command": server.program, "args": server.arguments}
    if server.environment:
        entry["env"] = server.environment
    return entry


def is_ours(entry: Json) -> bool:
    """Say whether an entry is as some install of ours wrote it, with nothing added by the user."""
    arguments = entry.get("args")
    environment = entry.get("env", {})
    if not (isinstance(arguments, list) and isinstance(environment, dict)):
        return False
    is_plain = entry.keys() <= _PLAIN_KEYS and environment.keys() <= {HOME_VARIABLE}
    starts_our_server = "--owner" in arguments and "stillgreen" in (entry.get("command"), *arguments)
    return is_plain and starts_our_server


def read_entry(path: str, text: str, name: str, json_table: str = _JSON_TABLE) -> Json | None:
    """Return the entry of the server called `name`, if there is one. Raises ValueError."""
    if not text.strip():
        return None
    if _is_toml(path):
        servers = load_toml(text).get(_TOML_TABLE, {})
    else:
        document = json_edit.parse(text).value
        servers = document.get(json_table, {}) if isinstance(document, dict) else None
    if not isinstance(servers, dict) or not isinstance(servers.get(name, {}), dict):
        raise ValueError("its list of servers is not a table of tables")
    entry: Json | None = servers.get(name)
    return entry


def with_entry(path: str, text: str, name: str, entry: Json | None, json_table: str = _JSON_TABLE) -> str:
    """Return the text with `entry` as the server called `name`; None takes it out. Raises ValueError."""
    present = read_entry(path, text, name, json_table)
    if present == entry:
        return text
    if _is_toml(path):
        return _with_toml_entry(text, name, entry)
    if present is not None:
        text = json_edit.remove_member(text, json_table, name)
    if not entry:
        return text
    return json_edit.add_member(json_edit.or_empty_object(text), (json_table, name), entry)


def _is_toml(path: str) -> bool:
    return path.endswith(".toml")


def _with_toml_entry(text: str, name: str, entry: Json | None) -> str:
    import tomlkit

    document = parse_toml(text)
    if entry:
        document.setdefault(_TOML_TABLE, tomlkit.table(is_super_table=True))[name] = entry
    else:
        del document[_TOML_TABLE][name]
    return write_toml(document, like=text)
