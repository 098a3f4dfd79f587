"""The line for a host's status bar. Installed settings name `main`, so it cannot move."""

import os
import sys
import threading
from contextlib import suppress

from msgspec import DecodeError

from stillgreen.errors import InputError
from stillgreen.hosts.installing import Viewpoint
from stillgreen.hosts.registry import HOSTS
from stillgreen.reports.status import Status, one_line, status
from stillgreen.util.jsonl import OBJECT
from stillgreen.util.locations import adopt_home, project_root

_MAX_PAYLOAD_BYTES = 1 << 16
#: A host writes its payload as it starts us. Any other program may leave the pipe open and silent.
_PAYLOAD_WAIT_SECONDS = 0.1


def main(home: str = "") -> None:
    """Print the line. `home` is the data folder that `init` was given."""
    adopt_home(home)
    try:
        line = one_line(status_from(viewpoint_on_input() or Viewpoint(".", "")))
    except InputError:
        line = "no state; run `stillgreen doctor`"
    sys.stdout.buffer.write(f"stillgreen: {line}\n".encode())


def status_from(viewpoint: Viewpoint) -> Status:
    """Report on a host's project as its session sees it. A host may ask before that session is on record."""
    root = project_root(viewpoint.folder)
    with suppress(InputError):
        return status(root, viewpoint.session)
    return status(root)


def viewpoint_on_input() -> Viewpoint | None:
    """Return the folder and the session that a host has named on standard input, if one has."""
    try:
        payload = OBJECT.decode(_waiting_input())
    except (DecodeError, UnicodeError, RecursionError):
        return None
    for host in HOSTS.values():
        viewpoint = host.status_line().viewpoint(payload) if host.status_line else None
        if viewpoint and os.path.isdir(viewpoint.folder):
            return viewpoint
    return None


def _waiting_input() -> bytes:
    """Return what has been written to standard input, without waiting for more or for its end."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    try:
        descriptor = sys.stdin.fileno()
    except OSError:  # it is in memory, and so cannot keep us waiting
        return sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES)
    chunks: list[bytes] = []

    def read() -> None:
        with suppress(OSError):
            chunks.append(os.read(descriptor, _MAX_PAYLOAD_BYTES))

    reader = threading.Thread(target=read, daemon=True)  # `select` takes no pipe on Windows
    reader.start()
    reader.join(_PAYLOAD_WAIT_SECONDS)
    return b"".join(chunks)


if __name__ == "__main__":  # as on Windows, where the only arguments are `--home FOLDER`
    main(*sys.argv[2:3])
