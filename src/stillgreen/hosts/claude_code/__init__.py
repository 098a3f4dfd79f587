"""Claude Code, whose entry in the registry is in `host`.

This file is its fast path: see `hosts/__init__.py` for what it may import.
"""

import os

from stillgreen.hosts import COMMON_PHASES, Glance, cwd_of, glance_at_common_fields, names_its_event, trim_value

TYPE_CHECKING = False

if TYPE_CHECKING:
    from stillgreen.hosts import Payload, Phase

NAME = "claude-code"
PHASES: "dict[str, Phase]" = {**COMMON_PHASES, "PostToolUseFailure": "after_tool", "StopFailure": "aborted"}
SHELL_TOOLS = ("Bash", "PowerShell")
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
#: In the path of each worktree that Claude Code makes.
OWN_WORKTREES = "/.claude/worktrees/"
#: Whole files travel in these fields of a tool's input and response, and nothing reads them.
_UNREAD = ("content", "old_string", "new_string", "edits", "new_source", "originalFile", "structuredPatch", "file")


def is_payload(value: "Payload") -> bool:
    """Say whether an object is a hook's payload. Not all those of other programs name their event."""
    return names_its_event(value) or _is_another_programs(value)


def glance(payload: "Payload") -> "Glance | None":
    """Return what decides a hook's course, or None for the payload of another program."""
    if _is_another_programs(payload):
        return None
    return glance_at_common_fields(payload, PHASES, SHELL_TOOLS, EDIT_TOOLS)


def _is_another_programs(payload: "Payload") -> bool:
    """Say whether a payload is from Cursor, Copilot CLI or VS Code, which all run the hooks in Claude Code's files.

    The last two put a time on every payload, and Claude Code does not. Should it begin to, it is still known by the
    session that it names in a hook's environment.
    """
    if "cursor_version" in payload:
        return True
    return "timestamp" in payload and payload.get("session_id") != os.environ.get("CLAUDE_CODE_SESSION_ID", "")


def project_folder(payload: "Payload") -> str:
    """Return the folder in which Claude Code was started, unless it works in a worktree that it has made.

    A payload's `cwd` follows the model's `cd`, so it counts only in such a worktree.
    """
    cwd = cwd_of(payload)
    if OWN_WORKTREES in cwd:
        return cwd
    return os.environ.get("CLAUDE_PROJECT_DIR") or cwd


def trim(payload: "Payload", seen: Glance) -> "Payload":
    """Return the payload without the content of files."""
    trimmed: Payload = trim_value(payload, _UNREAD if seen.command is None else ())
    return trimmed
