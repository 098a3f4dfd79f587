"""Sets OpenCode up. It gets a copy of the plugin, so a deleted install leaves nothing that OpenCode cannot load."""

import json
import os
import re
from pathlib import Path

from stillgreen.hosts.command_hooks import settings, wire
from stillgreen.hosts.installing import value_at
from stillgreen.hosts.opencode import NAME, places
from stillgreen.util.launcher import string_literal

#: The oldest on which the plugin has been run.
OLDEST_VERSION = (1, 19, 5)
WRITES_PROGRAM = True
#: The line of the plugin that names the hooks' commands.
_COMMANDS_LINE = re.compile(r"^const INSTALLED = (\{.*\});\r?$", re.MULTILINE)
_OUR_MARK = "// stillgreen's plugin"

home = places.config_folder
probe = wire.probe_payload


def settings_file(root: str | None) -> str:
    """Return the place for the copy of the plugin."""
    folder = os.path.join(root, ".opencode") if root else home()
    return os.path.join(folder, "plugins", "stillgreen.js")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    """Return the plugin with the hooks' commands filled in. Raises ValueError if the file is another's."""
    if text.strip() and not _is_ours(text):
        raise ValueError("it is not stillgreen's plugin")
    scope = string_literal("project" if root else "user")
    commands = {
        "event": settings.hook_arguments(NAME),
        "context": settings.hook_arguments(NAME, f"part=(1,1,{scope})"),
        "lease": settings.hook_arguments(NAME, "lease=True"),
    }
    source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    line = f"const INSTALLED = {json.dumps(commands)};"
    return _COMMANDS_LINE.sub(lambda _: line, source)  # a function, so that backslashes stay as they are


def remove(text: str) -> str:
    """Return nothing in place of our plugin, and any other text as it is."""
    return "" if _is_ours(text) else text


def approval(root: str | None) -> str:
    """Say what the user must do before the plugin is loaded. It needs no trust."""
    return "OpenCode loads plugins as it starts. If it is running, start it again."


def command(text: str) -> list[str] | None:
    """Return the command that a copy of the plugin runs for an ordinary event."""
    found = _COMMANDS_LINE.search(text)
    words = value_at(json.loads(found[1]), "event") if found else None
    return words if isinstance(words, list) else None


def context_slots(text: str) -> int:
    """Return 0, since the plugin takes a context of any size."""
    return 0


def shortcomings(text: str) -> list[str]:
    """Say if a copy of the plugin is not this version's."""
    is_current = _COMMANDS_LINE.sub("", text) == _COMMANDS_LINE.sub("", add(""))
    return [] if is_current else ["Its plugin is not the one that this version has."]


def obstacles(root: str, path: str, text: str) -> list[str]:
    """Return nothing: OpenCode loads every plugin in its folders, unless it is run with `--pure`."""
    return []


def _is_ours(text: str) -> bool:
    return text.startswith(_OUR_MARK) and _COMMANDS_LINE.search(text) is not None
