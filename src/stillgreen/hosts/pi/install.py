"""Setting Pi up. It gets a copy of the extension, so a deleted install leaves nothing that Pi cannot load."""

import json
import os
import re

from stillgreen.hosts import setup
from stillgreen.util.paths import inside

PROGRAM = "pi"
#: The first with `agent_before_settle`.
OLDEST = (0, 87, 0)
APPROVAL = "Pi loads a project's extensions only once you trust the project. Start `pi` here and approve it."
PACKAGE = os.path.join(os.path.dirname(__file__), "extension")
_COMMAND = re.compile(r"^const INSTALLED: string\[\] = (.*);\r?$", re.MULTILINE)


def home() -> str:
    return os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")


def settings_file(root: str | None) -> str:
    return os.path.join(os.path.join(root, ".pi") if root else home(), "extensions", "stillgreen.ts")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    if text.strip() and not _COMMAND.search(text):
        raise ValueError("it is not stillgreen's extension")
    with open(os.path.join(PACKAGE, "stillgreen.ts"), encoding="utf-8") as file:
        source = file.read()
    child = json.dumps(setup.launcher("cli.pi_child", "", site=True))
    return _COMMAND.sub(lambda _: f"const INSTALLED: string[] = {child};", source)


def remove(text: str) -> str:
    return "" if _COMMAND.search(text) else text


def command(text: str) -> list[str] | None:
    found = _COMMAND.search(text)
    return list(json.loads(found[1])) or None if found else None


def obstacles(root: str, path: str, text: str) -> list[str]:
    trusted = [folder for folder, yes in setup.read_json(os.path.join(home(), "trust.json")).items() if yes is True]
    if path == settings_file(None) or any(inside(root, folder) for folder in trusted):
        return []
    return [
        "The project is not trusted, so Pi skips the extension unless run with --approve. Start `pi` here and trust it."
    ]
