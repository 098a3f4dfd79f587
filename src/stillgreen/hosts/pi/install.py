"""Sets Pi up. It gets a copy of the extension, so a deleted install leaves nothing that Pi cannot load."""

import json
import os
import re
from pathlib import Path

from stillgreen.hosts.command_hooks import wire
from stillgreen.hosts.installing import consult_json
from stillgreen.util.launcher import launch_command
from stillgreen.util.paths import inside

#: The first with `agent_before_settle`.
OLDEST_VERSION = (0, 87, 0)
WRITES_PROGRAM = True
#: The extension as a package that Pi can load where it is.
PACKAGE = os.path.join(os.path.dirname(__file__), "extension")
_FILE = "stillgreen.ts"
#: The line of the extension that names the child's command.
_COMMAND_LINE = re.compile(r"^const INSTALLED: string\[\] = (.*);\r?$", re.MULTILINE)

probe = wire.probe_payload


def home() -> str:
    """Return Pi's own folder."""
    return os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")


def mcp_file() -> str:
    """Return the file that lists the user's own MCP servers."""
    return os.path.join(home(), "mcp.json")


def settings_file(root: str | None) -> str:
    """Return the place for the copy of the extension."""
    folder = os.path.join(root, ".pi") if root else home()
    return os.path.join(folder, "extensions", _FILE)


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    """Return the extension with the child's command filled in. Raises ValueError if the file is another's."""
    return _with_command(text, launch_command("cli.pi_child"))


def shared_file(root: str) -> str:
    """Return the place for the project's only copy of the extension."""
    return settings_file(root)


def add_shared(text: str, parts: int = 0) -> str:
    """Return an extension that looks for stillgreen on the PATH. Raises ValueError if the file is another's."""
    return _with_command(text, ["stillgreen", "pi-child"])


def _with_command(text: str, child: list[str]) -> str:
    if text.strip() and not _COMMAND_LINE.search(text):
        raise ValueError("it is not stillgreen's extension")
    source = Path(PACKAGE, _FILE).read_text(encoding="utf-8")
    line = f"const INSTALLED: string[] = {json.dumps(child)};"
    return _COMMAND_LINE.sub(lambda _: line, source)  # a function, so that backslashes stay as they are


def remove(text: str) -> str:
    """Return nothing in place of our extension, and any other text as it is."""
    return "" if _COMMAND_LINE.search(text) else text


def approval(root: str | None) -> str:
    """Say what the user must do before the extension is loaded. Their own extensions need no trust."""
    if root is None:
        return ""
    return "Pi loads a project's extensions only once you trust the project. Start `pi` here and approve it."


def command(text: str) -> list[str] | None:
    """Return the command of the child that a copy of the extension starts."""
    found = _COMMAND_LINE.search(text)
    if found is None:
        return None
    return list(json.loads(found[1])) or None


def context_slots(text: str) -> int:
    """Return 0, since the extension adds the initial context itself."""
    return 0


def shortcomings(text: str) -> list[str]:
    """Say what the entries in a file lack that `add` would give them."""
    return []


def obstacles(root: str, path: str, text: str) -> list[str]:
    """Say why Pi would not load the extension at `path`."""
    if path == settings_file(None) or _is_trusted(root):
        return []
    return [
        "The project is not trusted, so Pi skips the extension unless run with --approve. Start `pi` here and trust it."
    ]


def _is_trusted(root: str) -> bool:
    decisions = consult_json(os.path.join(home(), "trust.json"))
    if not isinstance(decisions, dict):
        return False
    return any(is_trusted is True and inside(root, folder) for folder, is_trusted in decisions.items())
