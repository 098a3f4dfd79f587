"""Which files make up a worktree: what git tracks or would add, and `.env*`, less the by-products of checks."""

import os
import re
import time

from stillgreen.util.globs import matches

# Left out unless they are tracked, since projects often forget to ignore them.
BY_PRODUCTS = (
    "__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/", ".nox/",
    ".venv/", "venv/", "*.egg-info/", ".coverage", ".coverage.*", "htmlcov/", "coverage.xml", "coverage.json",
    "coverage.out", "cover.out", "lcov.info", "junit.xml", ".nyc_output/", "node_modules/", ".eslintcache",
    "*.tsbuildinfo", ".turbo/", ".next/", ".gradle/", ".phpunit.result.cache", ".DS_Store", "*.log", "*.swp", "*~",
    "/coverage/", "/test-results/", "/dist/", "/build/", "/_build/", "/target/",
    # The hosts' own settings, and ours.
    "/.claude/", "/.codex/", "/.pi/", "/.stillgreen/", "/trace-output/", "/replay-output/",
)  # fmt: skip
#: Left out even when they are tracked, since every run rewrites them.
CACHES = re.compile(rb"\.pyc$|\.(?:pytest|mypy|ruff)_cache/|\.hypothesis/|\.coverage$")
_GIT = ("git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
_RULES = ("!.env*", ".env*/", *BY_PRODUCTS)


class OutOfTime(Exception):
    pass


class Listing:
    """Starts git at once, so that it works while the caller looks at the files that it already knows."""

    def __init__(self, root: bytes, deadline: float) -> None:
        self._root, self._deadline = root, deadline
        self._git = _start_git(root) if os.path.exists(root + b"/.git") else None

    def names(self) -> list[bytes]:
        """Paths from the root. A submodule or nested checkout is listed as its folder. Raises OutOfTime."""
        if self._git:
            output = _finish(*self._git, self._deadline)
            if output is not None:
                return output.split(b"\0")[:-1]
        return self._walk()

    def _walk(self) -> list[bytes]:
        found, folders = [], [b""]
        skipped = (*BY_PRODUCTS, ".git", ".hg", ".svn")
        plain = {rule.strip("/").encode() for rule in skipped if "*" not in rule}
        endings = tuple(rule.strip("*/").encode() for rule in skipped if rule.startswith("*"))
        while folders:
            if time.monotonic() > self._deadline:
                raise OutOfTime
            folder = folders.pop()
            try:
                entries = list(os.scandir(self._root + b"/" + folder))
            except OSError:
                continue
            for entry in entries:
                name = folder + entry.name
                suspect = entry.name in plain or entry.name.endswith(endings) or entry.name.startswith(b".coverage.")
                if suspect and matches(os.fsdecode(name), skipped):
                    continue
                if entry.is_dir(follow_symlinks=False) and not os.path.exists(entry.path + b"/.git"):
                    folders.append(name + b"/")
                else:
                    found.append(name)
        return found


def is_own_checkout(folder: bytes) -> bool:
    """True for a submodule or nested repository; False for a linked worktree, which is another agent's place."""
    try:
        with open(folder + b"/.git", "rb") as file:
            return b"/worktrees/" not in file.read(4096).rpartition(b"/modules/")[2]
    except OSError:
        return os.path.isdir(folder + b"/.git")


def _start_git(root: bytes) -> tuple[int, int] | None:
    """A process id and the pipe from it. `subprocess` takes longer to import than git takes to run."""
    arguments = [_GIT[0], "-C", os.fsdecode(root), *_GIT[1:], *(f"--exclude={rule}" for rule in _RULES)]
    # Inside a git hook, these would point git at another index or repository.
    env = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    if not hasattr(os, "posix_spawnp"):
        return _start_git_portably(arguments, env)
    ours, theirs = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, theirs, 1), *((os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in (0, 2))]
    try:
        return os.posix_spawnp("git", arguments, env, file_actions=actions), ours
    except OSError:
        os.close(ours)
        return None
    finally:
        os.close(theirs)


def _start_git_portably(arguments: list[str], env: dict[str, str]) -> tuple[int, int] | None:
    import subprocess
    import tempfile

    with tempfile.TemporaryFile() as file:
        try:
            subprocess.run(arguments, stdout=file, stderr=subprocess.DEVNULL, env=env, check=True, timeout=10)
        except (OSError, subprocess.SubprocessError):
            return None
        file.seek(0)
        return 0, os.dup(file.fileno())


def _finish(process: int, pipe: int, deadline: float) -> bytes | None:
    """What git printed; None if it failed."""
    import select

    chunks = []
    try:
        while True:
            if process and not select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
                os.kill(process, 9)
                raise OutOfTime
            chunks.append(os.read(pipe, 1 << 20))
            if not chunks[-1]:
                break
    finally:
        os.close(pipe)
        status = os.waitpid(process, 0)[1] if process else 0
    return None if status else b"".join(chunks)
