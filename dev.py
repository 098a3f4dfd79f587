#!/usr/bin/env python3
"""Works from a checkout with nothing installed but Python: sets up `.venv`, then runs what you ask.

python3 dev.py audit --examples    any stillgreen command
python3 dev.py test [ARGS]         the quick tests; ARGS go to pytest
python3 dev.py test --tier all     the slow tiers as well, or those that you name: --tier hosts,browser
python3 dev.py lint                ruff, mypy and import-linter
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
LINTERS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])
#: Options for pytest-xdist. They come first, so that `-n 0` among the arguments turns it off.
IN_PARALLEL = ("--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal")


def set_up(extras: str) -> None:
    """Install the checkout, unless that was done since its dependencies last changed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")) + bytes(ROOT)
    stamp = VENV / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if stamp.exists() and stamp.read_text() in (extras, "[dev]"):
        return
    print(f"Setting up {VENV} ...", file=sys.stderr)
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    pip = [PYTHON, "-m", "pip"]
    if subprocess.call([sys.executable, "-m", "venv", VENV], **quietly):
        # Debian ships Python without the part of venv that installs pip.
        subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", VENV])
        pip = [sys.executable, "-m", "pip", "--python", PYTHON]
    options = ["--quiet", "--disable-pip-version-check", "--constraint", "constraints.txt"]
    if subprocess.call([*pip, "install", *options, "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The install failed; see above. On Debian or Ubuntu, pip comes with the python3-venv package.")
    stamp.write_text(extras)


def main(arguments: list[str]) -> int:
    """Set up what the command needs, run it, and return its exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"stillgreen needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not arguments:
        sys.exit(__doc__)
    set_up("[dev]" if arguments[0] in ("test", "lint") else "")
    if arguments[0] == "test":
        return subprocess.call([PYTHON, "-m", "pytest", *IN_PARALLEL, *arguments[1:]], cwd=ROOT)
    if arguments[0] == "lint":
        return max([subprocess.call([str(BIN / tool), *options], cwd=ROOT) for tool, *options in LINTERS])
    return subprocess.call([PYTHON, "-m", "stillgreen", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
