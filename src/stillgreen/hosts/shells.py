"""Tells which shell a host gave a command to."""

from stillgreen.core.events import Shell
from stillgreen.util.windows_paths import is_windows

_BY_NAME: dict[str, Shell] = {"powershell": "powershell", "pwsh": "powershell", "cmd": "cmd"}


def shell_named(program: str) -> Shell:
    """Return the language of a shell, given its name or path. Any that is not Windows' own is read as bash."""
    name = program.replace("\\", "/").rpartition("/")[2].lower()
    return _BY_NAME.get(name.removesuffix(".exe"), "bash")


def usual_shell(cwd: str) -> Shell:
    """Return the shell of a host that uses its system's own, going by the folder in which it works."""
    return "powershell" if is_windows(cwd) else "bash"
