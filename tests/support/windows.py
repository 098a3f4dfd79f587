"""Real PowerShell, and Windows CPython under Wine, as `.ci/install-windows` leaves them."""

import os
import shutil
import subprocess
from pathlib import Path

from support.needs import need

ROOT = Path(__file__).parents[2]
_INSTALLED = ROOT / ".windows"
_SECONDS = 900
_CURE = "run .ci/install-windows"


def find_pwsh():
    """Return the path of PowerShell 7, or skip the test."""
    found = shutil.which("pwsh", path=_INSTALLED / "powershell" / "bin") or shutil.which("pwsh")
    need(found, _CURE)
    return found


def in_wine(path):
    """Return a path as a program under Wine spells it."""
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A new Windows in `folder`, with this package in a virtual environment whose path has a space."""

    def __init__(self, folder):
        self._folder = folder
        self._base = _INSTALLED / "python"
        self._variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder / "prefix"),
            "WINEPATH": in_wine(self._base / "Library" / "bin"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",  # the debugger waits for a click
        }

    def __enter__(self):
        need(shutil.which("wine") and (_INSTALLED / "installed").exists(), _CURE)
        environment = self._folder / "prefix" / "drive_c" / "my tools"
        self._run(self._base / "python.exe", "-m", "venv", "--without-pip", "--system-site-packages", r"C:\my tools")
        packages = environment / "Lib" / "site-packages"
        (packages / "stillgreen.pth").write_text(in_wine(ROOT / "src"))
        # `platform` asks WMI, which Wine 8 has only in part.
        (packages / "no_wmi.pth").write_text("import sys; sys.modules['_wmi'] = None")
        self._python = environment / "Scripts" / "python.exe"
        return self

    def __exit__(self, *_):
        subprocess.run(["wineserver", "--kill"], env=self._variables, capture_output=True)  # this prefix's alone

    def python(self, *arguments, folder=ROOT, **variables):
        """Run Python, and return what it printed. It must succeed."""
        return self._run(self._python, *arguments, folder=folder, **variables)

    def _run(self, *command, folder=ROOT, **variables):
        # Python dies unless all three of its streams are pipes.
        streams = {"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(
            ["wine", *command], cwd=folder, env=self._variables | variables, timeout=_SECONDS, **streams
        )
        output = done.stdout.decode(errors="replace")
        assert done.returncode == 0, output
        return output
