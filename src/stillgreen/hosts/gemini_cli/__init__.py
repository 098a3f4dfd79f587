"""Gemini CLI, whose entry in the registry is in `host`.

This file is its fast path: see `hosts/__init__.py` for what it may import.
"""

import os

from stillgreen.hosts import PROBE_EVENT, Glance, cwd_of, glance_at_common_fields, names_its_event, trim_value

TYPE_CHECKING = False

if TYPE_CHECKING:
    from stillgreen.hosts import Payload, Phase

NAME = "gemini-cli"
PHASES: "dict[str, Phase]" = {
    "SessionStart": "session_start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
    "SessionEnd": "session_end",
    PROBE_EVENT: "probe",
}
SHELL_TOOLS = ("run_shell_command",)
EDIT_TOOLS = ("replace", "write_file")
#: Whole files travel in these fields of a tool's input and response, and nothing reads them.
_UNREAD = ("content", "old_string", "new_string", "llmContent", "returnDisplay")
#: The last row of a compaction has this. One that is further back is found at the next command, or the turn's end.
_COMPACTION_MARK = b'"removeIds"'
_SEARCHED_TAIL_BYTES = 1 << 14

is_payload = names_its_event
project_folder = cwd_of


def glance(payload: "Payload") -> Glance:
    """Return what decides a hook's course."""
    seen = glance_at_common_fields(payload, PHASES, SHELL_TOOLS, EDIT_TOOLS)
    seen.session = str(payload.get("session_id"))
    if seen.phase in ("prompt", "after_tool"):
        seen.hints_at_compaction = _COMPACTION_MARK in _tail_of(str(payload.get("transcript_path")))
    return seen


def _tail_of(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _SEARCHED_TAIL_BYTES))
            return file.read(_SEARCHED_TAIL_BYTES)
    except OSError:
        return b""


def trim(payload: "Payload", seen: Glance) -> "Payload":
    """Return the payload without the content of files."""
    trimmed: Payload = trim_value(payload, _UNREAD if seen.command is None else ())
    return trimmed
