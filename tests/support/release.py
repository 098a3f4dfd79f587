"""Gets the source of the first release out of this repository's history."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMIT = "716e4ff32001c73aae6afd96de82af2d4fbada8e"


@cache
def obstacle():
    """Return why the release's source cannot be had, or None if it can."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        return f"it needs commit {COMMIT[:7]}, and this is not a git clone"
    lookup = subprocess.run(["git", "cat-file", "-e", f"{COMMIT}^{{commit}}"], cwd=ROOT, capture_output=True)
    if lookup.returncode:
        return f"this clone lacks commit {COMMIT[:7]}; `git fetch --unshallow` gets the full history"
    return None


def extract(folder):
    """Write the release's source under a folder, and return the path of its package."""
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "--output", archive, COMMIT, "src/stillgreen"], cwd=ROOT, check=True)
    subprocess.run(["tar", "-xf", archive], cwd=folder, check=True)
    return folder / "src" / "stillgreen"
