"""OpenCode, whose entry in the registry is in `host`. Its versions 1 and 2 are different programs, and both are served.

This file is its fast path: see `hosts/__init__.py` for what it may import.
Our plugin uses the command hooks' names for the fields that they share.
"""

from stillgreen.hosts import COMMON_PHASES, Glance, cwd_of, glance_at_common_fields, names_its_event, trim_value

TYPE_CHECKING = False

if TYPE_CHECKING:
    from stillgreen.hosts import Payload, Phase

NAME = "opencode"
PHASES: "dict[str, Phase]" = COMMON_PHASES | {"StopFailure": "aborted"}
SHELL_TOOLS = ("bash", "shell")
PATCH_TOOLS = ("apply_patch", "patch")
EDIT_TOOLS = ("edit", "write", "multiedit", *PATCH_TOOLS)
#: Whole files travel in these fields of a tool's input, and nothing reads them.
_UNREAD = ("content", "oldString", "newString", "edits")

is_payload = names_its_event
project_folder = cwd_of


def glance(payload: "Payload") -> Glance:
    """Return what decides a hook's course."""
    return glance_at_common_fields(payload, PHASES, SHELL_TOOLS, EDIT_TOOLS)


def trim(payload: "Payload", seen: Glance) -> "Payload":
    """Return the payload without the content of files."""
    trimmed: Payload = trim_value(payload, _UNREAD if seen.command is None else ())
    return trimmed
