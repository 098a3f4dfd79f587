"""Sets Claude Code up."""

import json
import os

from stillgreen.hosts.claude_code import EDIT_TOOLS, NAME, SHELL_TOOLS
from stillgreen.hosts.command_hooks import settings, shared, wire
from stillgreen.hosts.installing import consult_json

#: The first to give a Stop hook the closing message.
OLDEST_VERSION = (2, 1, 47)
WRITES_PROGRAM = False
_RECORDED_TOOLS = (*SHELL_TOOLS, "Read", *EDIT_TOOLS, "TodoWrite", "TaskCreate", "TaskUpdate")
#: Regular expressions, which would match within a longer name without their anchors.
_OTHER_WRITERS = ("^Monitor$", "^mcp__.*")
# A manifest may come, or grow, after `init`, so there are more hooks than the context has parts.
_SPARE_CONTEXT_HOOKS = 2
_FEWEST_CONTEXT_HOOKS = 8
_MOST_CONTEXT_HOOKS = 64

remove = settings.remove_entries
command = settings.ordinary_command
context_slots = settings.count_context_handlers
probe = wire.probe_payload


def home() -> str:
    """Return Claude Code's own folder."""
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def account_file() -> str:
    """Return the file that lists the user's own MCP servers and the folders that they trust."""
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def settings_file(root: str | None) -> str:
    """Return the file for our hooks. In a project it is the one that is not meant to be committed."""
    return os.path.join(root, ".claude", "settings.local.json") if root else os.path.join(home(), "settings.json")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    """Put our hooks in, with room for an initial context of so many `parts`."""
    count = min(max(parts + _SPARE_CONTEXT_HOOKS, _FEWEST_CONTEXT_HOOKS), _MOST_CONTEXT_HOOKS)
    return settings.add_entries(text, _entries(root, count))


def shared_file(root: str) -> str:
    """Return the project's settings that are meant to be committed."""
    return os.path.join(root, ".claude", "settings.json")


def add_shared(text: str, parts: int = 0) -> str:
    """Put in hooks that can be committed. No guard spares them a start of Python, so there are few for the context."""
    count = min(parts + _SPARE_CONTEXT_HOOKS, _MOST_CONTEXT_HOOKS)
    return settings.add_entries(text, shared.as_shared(NAME, _entries(None, count)))


def _entries(root: str | None, context_hooks: int) -> list[settings.Entry]:
    context = settings.context_group(NAME, root, context_hooks)
    return [
        ("SessionStart", settings.event_group(NAME)),
        ("UserPromptSubmit", settings.event_group(NAME)),
        # Copilot CLI runs these hooks too, and denies a call if one for this event fails. The other events' may
        # fail, which is how the user hears that an install has gone.
        ("PreToolUse", settings.never_failing(settings.event_group(NAME, SHELL_TOOLS))),
        ("PostToolUse", settings.event_group(NAME, _RECORDED_TOOLS)),
        ("PostToolUseFailure", settings.event_group(NAME, SHELL_TOOLS)),
        ("SubagentStop", settings.event_group(NAME)),
        ("Stop", settings.event_group(NAME)),
        ("StopFailure", settings.event_group(NAME)),
        ("SessionEnd", settings.event_group(NAME, timeout=settings.PARTING_TIMEOUT_SECONDS)),
        ("SessionStart", context),
        ("SubagentStart", context),
        ("PreToolUse", settings.never_failing(settings.lease_group(NAME, root, SHELL_TOOLS + EDIT_TOOLS))),
        ("PreToolUse", settings.never_failing(settings.lease_group(NAME, root, _OTHER_WRITERS))),
    ]


def approval(root: str | None) -> str:
    """Say what the user must do before the hooks run."""
    return "Claude Code runs hooks only in a folder that you have trusted. Start a new session to load them."


def shortcomings(text: str) -> list[str]:
    """Say what the entries in a file lack that `add` would give them."""
    if settings.may_fail(text, "PreToolUse"):
        return ["If this install is moved or removed, its hooks make Copilot CLI deny every command."]
    return []


def obstacles(root: str, path: str, text: str) -> list[str]:
    """Say why Claude Code would not run the hooks in the file at `path`."""
    files = (settings_file(None), shared_file(root), settings_file(root))
    found = [f"`disableAllHooks` is set in {file}." for file in files if consult_json(file, "disableAllHooks")]
    try:
        json.loads(text)
    except ValueError:
        found.append(f"{path} has comments or trailing commas, for which Claude Code may skip the whole file.")
    if consult_json(account_file(), "projects", root, "hasTrustDialogAccepted") is False:
        found.append("The folder is not trusted, so only `claude -p` runs the hooks. Start `claude` here and trust it.")
    return found
