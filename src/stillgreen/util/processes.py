"""Which process is the host, and whether it still runs."""

import os
import subprocess
import sys
from typing import NamedTuple

_SHELLS = ("sh", "bash", "dash", "zsh", "fish")
#: A process in one of these states has ended, and only waits to be reaped.
_ENDED_STATES = ("Z", "X")
#: In /proc/<pid>/stat, the place of the start time among the fields after the parent's id.
_START_TIME_FIELD = 17
#: `ps` writes a start time as so many words.
_START_TIME_WORDS = 5
#: Windows has no `exec`, so each shell and launcher between the host and us is still there.
_WINDOWS_GO_BETWEENS = (*_SHELLS, "cmd", "powershell", "pwsh", "stillgreen", "stillgreen-hook")


class _Process(NamedTuple):
    state: str = ""
    parent: int = 0
    name: str = ""
    started: str = ""


def host_process() -> int:
    """Return the id of our parent, past any shell that was started only to run us."""
    if sys.platform == "win32":
        from stillgreen.util.windows_system import ancestors

        above = ancestors()
        if above[0][1] == "python":  # the launcher of a virtual environment
            above = above[1:] or above
        return next((pid for pid, name in above if name not in _WINDOWS_GO_BETWEENS), above[-1][0])
    pid = os.getppid()
    process = _running(pid)
    if process and process.name in _SHELLS and process.parent > 1:
        return process.parent
    return pid


def start_time(pid: int) -> str | None:
    """Return a text that tells a process from a later one with its id, or None once it has ended."""
    process = _running(pid)
    return process.started if process else None


def _running(pid: int) -> _Process | None:
    if sys.platform == "win32":
        from stillgreen.util.windows_system import creation_time

        created = creation_time(pid)
        return None if created is None else _Process(started=str(created))
    try:
        process = _ask_proc(pid) if os.path.exists("/proc/self/stat") else _ask_ps(pid)
    except (OSError, ValueError, IndexError):
        return None
    return None if process.state.startswith(_ENDED_STATES) else process


def _ask_proc(pid: int) -> _Process:
    with open(f"/proc/{pid}/stat", errors="replace") as file:
        _, _, after_id = file.read().partition("(")
    name, _, after_name = after_id.rpartition(")")  # the name may hold brackets of its own
    state, parent, *fields = after_name.split()
    return _Process(state=state, parent=int(parent), name=name, started=fields[_START_TIME_FIELD])


def _ask_ps(pid: int) -> _Process:
    command = ["ps", "-o", "stat=,ppid=,lstart=,comm=", "-p", str(pid)]
    # It writes the time for the caller's zone and language, and two callers must get the same text.
    listed = subprocess.run(command, capture_output=True, env=os.environ | {"TZ": "UTC0", "LC_ALL": "C"})
    state, parent, *words = listed.stdout.decode(errors="replace").split()
    started = " ".join(words[:_START_TIME_WORDS])
    return _Process(state=state, parent=int(parent), name=os.path.basename(words[-1]), started=started)
