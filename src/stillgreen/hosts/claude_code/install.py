"""Setting Claude Code up."""

import json
import os

from stillgreen.hosts import setup
from stillgreen.hosts.claude_code import NAME

PROGRAM = "claude"
#: The first to give a Stop hook the closing message.
OLDEST = (2, 1, 47)
APPROVAL = "Claude Code runs hooks only in a folder that you have trusted. Start a new session to load them."
_TOOLS = "Bash|PowerShell|Read|Edit|Write|MultiEdit|NotebookEdit|TodoWrite|TaskCreate|TaskUpdate"
_EVENTS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": "Bash|PowerShell",
    "PostToolUse": _TOOLS,
    "PostToolUseFailure": "Bash|PowerShell",
    "SubagentStop": "",
    "Stop": "",
    "StopFailure": "",
    "SessionEnd": "",
}
# Each carries at most 10,000 characters. A manifest may come, or grow, after `init`.
_CONTEXT_HOOKS, MAX_CONTEXT_HOOKS = 8, 64
remove, command = setup.remove_hooks, setup.hook_command


def home() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def settings_file(root: str | None) -> str:
    return os.path.join(root, ".claude", "settings.local.json") if root else os.path.join(home(), "settings.json")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    count = min(max(parts + 2, _CONTEXT_HOOKS), MAX_CONTEXT_HOOKS)
    lease = setup.lease_group(NAME, root, "Bash|PowerShell|Edit|Write|MultiEdit|NotebookEdit")
    handlers = setup.context_handlers(NAME, root, count)
    return setup.add_hooks(text, NAME, _EVENTS, dict.fromkeys(("SessionStart", "SubagentStart"), handlers), lease)


def obstacles(root: str, path: str, text: str) -> list[str]:
    files = (settings_file(None), os.path.join(root, ".claude", "settings.json"), settings_file(root))
    found = [f"`disableAllHooks` is set in {file}." for file in files if setup.read_json(file).get("disableAllHooks")]
    try:
        json.loads(text)
    except ValueError:
        found.append(f"{path} has comments or trailing commas, for which Claude Code may skip the whole file.")
    account = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")
    projects = setup.read_json(account).get("projects")
    project = projects.get(root) if isinstance(projects, dict) else None
    if isinstance(project, dict) and project.get("hasTrustDialogAccepted") is False:
        found.append("The folder is not trusted, so only `claude -p` runs the hooks. Start `claude` here and trust it.")
    return found
