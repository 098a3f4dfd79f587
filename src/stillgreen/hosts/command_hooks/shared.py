"""Our entries in a form that can be committed: they name no path, and say nothing where stillgreen is missing.

Like the ordinary ones, their text must never change.
"""

import re

from stillgreen.hosts.command_hooks.settings import Entry
from stillgreen.hosts.fields import Json
from stillgreen.util.launcher import SHARED_HOOK_PROGRAM

_PART = re.compile(r"(?:,part=\(| --part )(\d+)[, ](\d+)")
_LEASE = re.compile(",lease=| --lease")
#: Without the program, the payload is still read, since a host that cannot finish writing it reports an error.
_SILENT_IF_MISSING = "2>/dev/null || cat >/dev/null; exit 0"


def as_shared(host: str, entries: list[Entry], *, windows_field: str = "") -> list[Entry]:
    """Return `entries` with commands that look for our program on the PATH.

    With `windows_field`, each has a second command under that name, for a host that uses PowerShell or cmd there.
    """
    return [
        (event, group | {"hooks": [_shared_handler(host, handler, windows_field) for handler in group["hooks"]]})
        for event, group in entries
    ]


def _shared_handler(host: str, handler: Json, windows_field: str) -> Json:
    words = [SHARED_HOOK_PROGRAM, host]
    if part := _PART.search(handler["command"]):
        words += ["--part", *part.groups()]
    elif _LEASE.search(handler["command"]):
        words.append("--lease")
    if windows_field:
        handler = handler | {windows_field: " ".join([*words, "; exit 0"])}
    return handler | {"command": " ".join([*words, _SILENT_IF_MISSING])}
