"""Whether a real workspace's checks go stale when they should, and only then.

    python benchmarks/workspace_trial.py --check 'go test ./{}' --folders FOLDER... --break FILE...

It records a check for each package's folder. Then, one file at a time, it adds a syntax error, asks which checks are
current, runs every check again and restores the file. Run it from the root of a scratch clone whose dependencies are
installed. It fails if a check that was current fails.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

STILLGREEN = [sys.executable, "-m", "stillgreen"]


def passes(words: list[str]) -> bool:
    return subprocess.run(words, capture_output=True).returncode == 0


def current_commands() -> set[str]:
    status = json.loads(subprocess.run([*STILLGREEN, "status", "--json"], capture_output=True).stdout)
    return {check["command"] for check in status["checks"] if check["freshness"] == "current"}


def try_breaking(file: Path, commands: list[str]) -> Counter[tuple[str, str]]:
    """Count the checks by what stillgreen says of them once a file is broken, and by how they then end."""
    counts: Counter[tuple[str, str]] = Counter()
    original = file.read_bytes()
    try:
        file.write_bytes(original + b"\n)(\n")
        current = current_commands()
        for command in commands:
            freshness = "current" if command in current else "stale"
            outcome = "passes" if passes(shlex.split(command)) else "fails"
            counts[freshness, outcome] += 1
            if (freshness, outcome) == ("current", "fails"):
                print(f"`{command}` is current, but fails when {file} is broken")
    finally:
        file.write_bytes(original)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", required=True, help="a command, with {} for a package's folder")
    parser.add_argument("--folders", required=True, nargs="+")
    parser.add_argument("--break", required=True, nargs="+", type=Path, dest="files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STILLGREEN_HOME"] = scratch
        commands = []
        for folder in options.folders:
            command = options.check.replace("{}", folder)
            if passes([*STILLGREEN, "check", "--", *shlex.split(command)]):
                commands.append(command)
            else:
                print(f"`{command}` is left out, since it fails already")
        if missing := set(commands) - current_commands():
            sys.exit(f"These are not current to begin with: {sorted(missing)}")
        counts = sum((try_breaking(file, commands) for file in options.files), Counter())
    print(f"{len(commands)} checks, {len(options.files)} files broken in turn")
    for freshness in ("current", "stale"):
        print(f"  {freshness:8} {counts[freshness, 'passes']:4} pass again, {counts[freshness, 'fails']:4} fail")
    sys.exit(1 if counts["current", "fails"] else 0)


if __name__ == "__main__":
    main()
