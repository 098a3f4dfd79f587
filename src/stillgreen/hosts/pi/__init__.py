"""Pi, whose entry in the registry is in `host`.

This file is its fast path: see `hosts/__init__.py` for what it may import.
Our extension uses the command hooks' names for the fields that they share.
"""

from stillgreen.hosts import COMMON_PHASES, Glance, cwd_of, glance_at_common_fields, names_its_event, trim_value

TYPE_CHECKING = False

if TYPE_CHECKING:
    from stillgreen.hosts import Payload

NAME = "pi"
PHASES = COMMON_PHASES
_SHELL_TOOLS = ("bash", "powershell")
#: Whole files travel in these fields of a tool's input, and nothing reads them.
_UNREAD = ("content", "edits")

is_payload = names_its_event
project_folder = cwd_of


def glance(payload: "Payload") -> Glance:
    """Return what decides a hook's course. No edit needs a reply, since the extension asks for the brief itself."""
    return glance_at_common_fields(payload, PHASES, _SHELL_TOOLS, edit_tools=())


def trim(payload: "Payload", seen: Glance) -> "Payload":
    """Return the payload without the content of files."""
    trimmed: Payload = trim_value(payload, _UNREAD if seen.command is None else ())
    return trimmed
