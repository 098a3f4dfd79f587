"""Which process is the host, and whether it still runs."""

import os
import subprocess
import sys

_SHELLS = ("sh", "bash", "dash", "zsh", "fish")


def host_process() -> int:
    """Our parent, past any shell that was started only to run us."""
    pid = os.getppid()
    parent, name, _ = _describe(pid) or (0, "", "")
    return parent if name in _SHELLS and parent > 1 else pid


def start_time(pid: int) -> str | None:
    """Tells a process from a later one with its id. None once it has ended."""
    found = _describe(pid)
    return found[2] if found else None


def _describe(pid: int) -> tuple[int, str, str] | None:
    """Its parent, its name, and when it started."""
    if sys.platform == "win32":
        import ctypes

        handle = ctypes.windll.kernel32.OpenProcess(0x00100000, False, pid)
        running = handle and ctypes.windll.kernel32.WaitForSingleObject(handle, 0) != 0
        ctypes.windll.kernel32.CloseHandle(handle)
        return (0, "", "") if running else None
    try:
        if os.path.exists("/proc/self/stat"):
            with open(f"/proc/{pid}/stat", errors="replace") as file:
                name, _, rest = file.read().partition("(")[2].rpartition(")")
            state, parent, *fields = rest.split()
            started = fields[17]
        else:
            listed = subprocess.run(["ps", "-o", "stat=,ppid=,lstart=,comm=", "-p", str(pid)], capture_output=True)
            state, parent, *fields = listed.stdout.decode(errors="replace").split()
            started, name = " ".join(fields[:5]), os.path.basename(fields[-1])
    except (OSError, ValueError, IndexError):
        return None
    return None if state.startswith(("Z", "X")) else (int(parent), name, started)
