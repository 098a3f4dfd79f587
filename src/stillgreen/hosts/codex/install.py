"""Setting Codex up."""

import hashlib
import json
import os
import re
import tomllib
from typing import Any

from stillgreen.hosts import setup
from stillgreen.hosts.codex import NAME

PROGRAM = "codex"
#: The first to run hooks by default.
OLDEST = (0, 124, 0)
APPROVAL = (
    "Codex skips hooks that you have not trusted. Start `codex` here, trust the project, and approve them in /hooks."
)
_EVENTS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": "Bash",
    "PostToolUse": "Bash|apply_patch|update_plan",
    "Stop": "",
    "Interrupt": "",
    "SessionEnd": "",
}
remove, command = setup.remove_hooks, setup.hook_command


def home() -> str:
    return os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")


def settings_file(root: str | None) -> str:
    return os.path.join(os.path.join(root, ".codex") if root else home(), "hooks.json")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    lease = setup.lease_group(NAME, root, "Bash|apply_patch")
    handlers = setup.context_handlers(NAME, root, 1, additionalContextLimit=0)
    return setup.add_hooks(
        text, NAME, _EVENTS, dict.fromkeys(("SessionStart", "SubagentStart", "PreToolUse"), handlers), lease
    )


def obstacles(root: str, path: str, text: str) -> list[str]:
    try:
        with open(os.path.join(home(), "config.toml"), encoding="utf-8-sig") as file:
            config = tomllib.loads(file.read())
    except (OSError, ValueError):
        config = {}
    found = []
    if _at(config, "features", "hooks") is False:
        found.append("Hooks are switched off by `[features] hooks = false` in Codex's config.toml.")
    if path != settings_file(None) and _at(config, "projects", root, "trust_level") != "trusted":
        found.append("The project is not trusted, so Codex ignores its hooks. Start `codex` here and trust it.")
    untrusted = [
        key
        for key, digest in trust_hashes(path, text).items()
        if _at(config, "hooks", "state", key, "trusted_hash") != digest
    ]
    if untrusted:
        found.append(f"{len(untrusted)} of the hooks are not trusted, so Codex skips them. Approve them in /hooks.")
    return found


def trust_hashes(path: str, text: str) -> dict[str, str]:
    """What Codex would record for each of our hooks once the user has approved it."""
    hashes = {}
    for event, place, group, at in setup.our_hooks(text):
        name = re.sub("(?<=[a-z])([A-Z])", r"_\1", event).lower()
        definition = group | {"event_name": name, "hooks": [{"async": False} | group["hooks"][at]]}
        compact = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        hashes[f"{path}:{name}:{place}:{at}"] = f"sha256:{hashlib.sha256(compact.encode()).hexdigest()}"
    return hashes


def _at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table
