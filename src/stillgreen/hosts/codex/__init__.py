"""Codex, whose entry in the registry is in `host`.

This file is its fast path: see `hosts/__init__.py` for what it may import.
"""

from stillgreen.hosts import COMMON_PHASES, Glance, cwd_of, glance_at_common_fields, names_its_event, trim_value

TYPE_CHECKING = False

if TYPE_CHECKING:
    from stillgreen.hosts import Payload, Phase

NAME = "codex"
PHASES: "dict[str, Phase]" = {**COMMON_PHASES, "Interrupt": "aborted"}
SHELL_TOOL = "Bash"
EDIT_TOOL = "apply_patch"

is_payload = names_its_event
project_folder = cwd_of


def glance(payload: "Payload") -> Glance:
    """Return what decides a hook's course."""
    return glance_at_common_fields(payload, PHASES, (SHELL_TOOL,), (EDIT_TOOL,))


def trim(payload: "Payload", seen: Glance) -> "Payload":
    """Return the payload with its long texts cut. A patch is kept, since it alone names the files."""
    trimmed: Payload = trim_value(payload)
    return trimmed
