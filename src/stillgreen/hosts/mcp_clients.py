"""Where each MCP client keeps its servers, and how our entry is put there."""

import os
import shutil
import sys
from collections.abc import Callable
from glob import glob
from typing import Any

from msgspec import Struct

from stillgreen.hosts import HOSTS
from stillgreen.util import json_edit
from stillgreen.util.locations import worktree_folder

Entry = dict[str, Any]
_AGENTS_FILES = ("AGENTS.override.md", "AGENTS.md")


class Client(Struct, frozen=True):
    name: str
    program: str
    #: Its file in a project, and the user's own.
    in_project: str
    of_user: Callable[[], str]
    #: Its folder of skills in a project.
    skills: str = ""
    #: The files of instructions that it looks for in a project, in that order.
    instructions: tuple[str, ...] = ()
    extras: Entry = {}

    def instructions_file(self, root: str) -> str:
        """The one that it reads now, since a new one could hide that."""
        present = (name for name in self.instructions if os.path.exists(os.path.join(root, name)))
        usual = "AGENTS.md" if "AGENTS.md" in self.instructions else "CLAUDE.md"
        return os.path.realpath(os.path.join(root, next(present, usual)))

    def config_file(self, root: str | None) -> str:
        return os.path.join(root, self.in_project) if root and self.in_project else self.of_user()

    def server_name(self, root: str | None) -> str:
        """A client with one file for every project needs a name for each."""
        return (
            "stillgreen"
            if self.in_project or not root
            else f"stillgreen-{os.path.basename(worktree_folder(root))[:-10]}"
        )


def _in_home(host: str, name: str) -> Callable[[], str]:
    return lambda: os.path.join(HOSTS[host].part("install").home(), name)


def _claude_account() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def _claude_desktop() -> str:
    """ "" where it has no known place."""
    if sys.platform == "darwin":
        folders = [os.path.expanduser("~/Library/Application Support/Claude")]
    else:
        packaged = glob(os.path.expandvars(r"%LOCALAPPDATA%\Packages\Claude_*\LocalCache\Roaming\Claude"))
        folders = [*packaged, os.path.expandvars(r"%APPDATA%\Claude")] if os.name == "nt" else []
    return os.path.join(folders[0], "claude_desktop_config.json") if folders else ""


CLIENTS = {
    client.name: client
    for client in (
        Client("claude-code", "claude", ".mcp.json", _claude_account, ".claude/skills", ("CLAUDE.md",)),
        Client(
            "codex", "codex", ".codex/config.toml", _in_home("codex", "config.toml"), ".agents/skills", _AGENTS_FILES
        ),
        Client(
            "pi",
            "pi",
            ".pi/mcp.json",
            _in_home("pi", "mcp.json"),
            ".agents/skills",
            (*_AGENTS_FILES, "CLAUDE.md"),
            {"exposure": "direct"},
        ),
        Client(
            "antigravity",
            "agy",
            ".agents/mcp_config.json",
            lambda: os.path.expanduser("~/.gemini/config/mcp_config.json"),
            ".agents/skills",
        ),
        Client("claude-desktop", "", "", _claude_desktop),
    )
}


def entry_for(client: Client, root: str | None, *, everything: bool = False) -> Entry:
    """It names no project, and no path at all if our command is on the usual PATH, so the file can be shared."""
    found = shutil.which("stillgreen") or ""
    is_ours = os.path.dirname(os.path.realpath(found)) == os.path.realpath(os.path.dirname(sys.executable))
    is_activated = sys.prefix != sys.base_prefix and found.startswith(sys.prefix)
    command = (
        ["stillgreen"]
        if is_ours and not is_activated and client.in_project
        else [sys.executable, "-I", "-m", "stillgreen"]
    )
    command += [
        "mcp",
        "--owner",
        client.name,
        *(["--project", root] if root and not client.in_project else []),
        *(["--all-tools"] if everything else []),
    ]
    home = os.environ.get("STILLGREEN_HOME")
    env = {"env": {"STILLGREEN_HOME": os.path.abspath(os.path.expanduser(home))}} if home else {}
    return {"command": command[0], "args": command[1:]} | env | client.extras


def read_entry(path: str, text: str, name: str) -> Entry | None:
    """Raises ValueError."""
    import tomllib

    if not text.strip():
        return None
    table = tomllib.loads(text) if path.endswith(".toml") else json_edit.parse(text).value
    servers = (
        table.get("mcp_servers" if path.endswith(".toml") else "mcpServers", {}) if isinstance(table, dict) else None
    )
    if not isinstance(servers, dict) or not isinstance(servers.get(name, {}), dict):
        raise ValueError("its list of servers is not a table of tables")
    entry: Entry | None = servers.get(name)
    return entry


def is_ours(entry: Entry) -> bool:
    """As some install of ours wrote it, with nothing added by the user."""
    arguments, env = entry.get("args"), entry.get("env", {})
    is_plain = (
        entry.keys() <= {"command", "args", "env", "exposure", "type"}
        and isinstance(env, dict)
        and env.keys() <= {"STILLGREEN_HOME"}
    )
    return (
        is_plain
        and isinstance(arguments, list)
        and "--owner" in arguments
        and "stillgreen" in (entry.get("command"), *arguments)
    )


def with_entry(path: str, text: str, name: str, entry: Entry | None) -> str:
    """None takes it out. Raises ValueError."""
    if (present := read_entry(path, text, name)) == entry:
        return text
    if not path.endswith(".toml"):
        text = json_edit.remove_member(text, "mcpServers", name) if present is not None else text
        return json_edit.add_member(text if text.strip() else "{}\n", ("mcpServers", name), entry) if entry else text
    import tomlkit

    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    if entry:
        document.setdefault("mcp_servers", tomlkit.table(is_super_table=True))[name] = entry
    else:
        del document["mcp_servers"][name]
    return tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
