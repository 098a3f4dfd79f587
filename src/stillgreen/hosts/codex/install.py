"""Sets Codex up."""

import hashlib
import json
import os

from stillgreen.hosts.codex import EDIT_TOOL, NAME, SHELL_TOOL
from stillgreen.hosts.command_hooks import settings, shared, wire
from stillgreen.hosts.fields import Json
from stillgreen.hosts.installing import MAX_CONSULTED_BYTES, value_at
from stillgreen.util.files import read_text
from stillgreen.util.locations import main_checkout
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.toml import load_toml

#: The first to run hooks by default.
OLDEST_VERSION = (0, 124, 0)
WRITES_PROGRAM = False
_WINDOWS_FIELD = "commandWindows"
_WORD_BOUNDARY = lazy_pattern("(?<=[a-z])(?=[A-Z])")

remove = settings.remove_entries
command = settings.ordinary_command
context_slots = settings.count_context_handlers
probe = wire.probe_payload


def home() -> str:
    """Return Codex's own folder."""
    return os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")


def config_file() -> str:
    """Return the file that lists the user's own MCP servers, and the projects and hooks that they trust."""
    return os.path.join(home(), "config.toml")


def settings_file(root: str | None) -> str:
    """Return the file for our hooks."""
    folder = os.path.join(root, ".codex") if root else home()
    return os.path.join(folder, "hooks.json")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    """Put our hooks in. One carries the whole initial context, since a limit of 0 is no limit."""
    return settings.add_entries(text, _entries(root))


def shared_file(root: str) -> str:
    """Return the project's only file for hooks."""
    return settings_file(root)


def add_shared(text: str, parts: int = 0) -> str:
    """Put in hooks that can be committed."""
    return settings.add_entries(text, shared.as_shared(NAME, _entries(None), windows_field=_WINDOWS_FIELD))


def _entries(root: str | None) -> list[settings.Entry]:
    context = settings.context_group(NAME, root, 1, additionalContextLimit=0)
    parting = settings.event_group(NAME, timeout=settings.PARTING_TIMEOUT_SECONDS)
    return [
        ("SessionStart", settings.event_group(NAME)),
        ("UserPromptSubmit", settings.event_group(NAME)),
        ("PreToolUse", settings.event_group(NAME, (SHELL_TOOL,))),
        ("PostToolUse", settings.event_group(NAME, (SHELL_TOOL, EDIT_TOOL, "update_plan"))),
        ("Stop", settings.event_group(NAME)),
        ("Interrupt", parting),
        ("SessionEnd", parting),
        ("SessionStart", context),
        ("SubagentStart", context),
        # Codex fires no start for a subagent that has compacted, so its next call is the earliest chance.
        ("PreToolUse", context),
        ("PreToolUse", settings.lease_group(NAME, root, (SHELL_TOOL, EDIT_TOOL))),
    ]


def approval(root: str | None) -> str:
    """Say what the user must do before the hooks run."""
    return (
        "Codex skips hooks that you have not trusted. "
        "Start `codex` here, trust the project, and approve them in /hooks."
    )


def shortcomings(text: str) -> list[str]:
    """Say what the entries in a file lack that `add` would give them."""
    return []


def obstacles(root: str, path: str, text: str) -> list[str]:
    """Say why Codex would not run the hooks in the file at `path`."""
    config = _read_config()
    found = []
    if value_at(config, "features", "hooks") is False:
        found.append("Hooks are switched off by `[features] hooks = false` in Codex's config.toml.")
    levels = (value_at(config, "projects", folder, "trust_level") for folder in (root, main_checkout(root)))
    if path != settings_file(None) and next(filter(None, levels), None) != "trusted":
        found.append("The project is not trusted, so Codex ignores its hooks. Start `codex` here and trust it.")
    hashes = trust_hashes(path, text)
    untrusted = [key for key in hashes if value_at(config, "hooks", "state", key, "trusted_hash") != hashes[key]]
    if untrusted:
        found.append(f"{len(untrusted)} of the hooks are not trusted, so Codex skips them. Approve them in /hooks.")
    return found


def trust_hashes(path: str, text: str) -> dict[str, str]:
    """Return what Codex would record for each of our hooks once the user has approved it."""
    hashes = {}
    for handler in settings.our_handlers(text):
        event = _WORD_BOUNDARY.sub("_", handler.event).lower()
        hook = {"async": False} | handler.definition
        for_windows = hook.pop(_WINDOWS_FIELD, None)  # only the command that is used here counts
        if for_windows and os.name == "nt":
            hook["command"] = for_windows
        definition = handler.group | {"event_name": event, "hooks": [hook]}
        compact = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        key = f"{path}:{event}:{handler.group_index}:{handler.index}"
        hashes[key] = f"sha256:{hashlib.sha256(compact.encode()).hexdigest()}"
    return hashes


def _read_config() -> Json:
    try:
        return load_toml(read_text(config_file(), MAX_CONSULTED_BYTES))
    except (OSError, ValueError):
        return {}
