"""Runs git in the background, and collects what it printed by a deadline.

`subprocess` takes longer to import than git takes to run, so it is used only where `posix_spawn` is missing.
"""

import os
import time

# Inside a git hook, these would point git at another index or repository.
_REDIRECTING_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
_SIGKILL = 9
_ASKING_SECONDS = 10


class OutOfTime(Exception):
    """The scan has reached its deadline, or has met more files than it can afford."""


class GitCommand:
    """One command, which starts at once, so that it works while the caller does something else."""

    def __init__(self, folder: str, arguments: list[str]) -> None:
        self._command = _command(folder, arguments)
        self._environment = _environment()
        self._started = self._spawn() if hasattr(os, "posix_spawnp") else None

    def output(self, deadline: float) -> bytes | None:
        """Return what git printed, or None if it failed or is missing. Raises OutOfTime."""
        if self._started is None:
            return self._run_with_subprocess(deadline)
        import select

        process, pipe = self._started
        chunks = []
        try:
            while True:
                readable, _, _ = select.select([pipe], [], [], max(0, deadline - time.monotonic()))
                if not readable:
                    os.kill(process, _SIGKILL)
                    raise OutOfTime
                chunk = os.read(pipe, 1 << 20)
                if not chunk:
                    break
                chunks.append(chunk)
        finally:
            os.close(pipe)
            _, status = os.waitpid(process, 0)
        return None if status else b"".join(chunks)

    def _spawn(self) -> tuple[int, int] | None:
        """Start git, and return its process id and the pipe from it."""
        ours, theirs = os.pipe()
        actions = [
            (os.POSIX_SPAWN_DUP2, theirs, 1),
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_RDWR, 0),
        ]
        try:
            return os.posix_spawnp("git", self._command, self._environment, file_actions=actions), ours
        except OSError:
            os.close(ours)
            return None
        finally:
            os.close(theirs)

    def _run_with_subprocess(self, deadline: float) -> bytes | None:
        import subprocess

        seconds = max(0, deadline - time.monotonic())
        try:
            done = subprocess.run(self._command, capture_output=True, env=self._environment, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise OutOfTime from None
        except OSError:
            return None
        return None if done.returncode else done.stdout


def git_folder(root: bytes) -> bytes:
    """Return the folder that has a checkout's `HEAD` and index. In a linked worktree, `.git` only points to it."""
    try:
        with open(root + b"/.git", "rb") as pointer:
            return os.path.join(root, pointer.read(4096).removeprefix(b"gitdir:").strip())
    except OSError:
        return root + b"/.git"


def ask_git(root: str, arguments: list[str], stdin: bytes = b"") -> bytes | None:
    """Run git to its end, for a command that a person waits for. Return what it printed, or None if it failed."""
    import subprocess

    try:
        done = subprocess.run(_command(root, arguments), input=stdin, capture_output=True, env=_environment())
    except OSError:
        return None
    return None if done.returncode else done.stdout


def why_git_fails(root: str) -> str:
    """Return the first line of git's complaint about a checkout, or "" if git accepts it or it is no checkout."""
    import subprocess

    if not os.path.exists(os.path.join(root, ".git")):
        return ""
    try:
        done = subprocess.run(
            _command(root, ["rev-parse", "--git-dir"]), capture_output=True, env=_environment(), timeout=_ASKING_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"git cannot be run: {error}"
    if not done.returncode:
        return ""
    return os.fsdecode(done.stderr).partition("\n")[0] or f"git exits with status {done.returncode}"


def _command(folder: str, arguments: list[str]) -> list[str]:
    # A repository's own settings may name a program as its monitor, which must not be run.
    return ["git", "-C", folder, "-c", "core.fsmonitor=false", *arguments]


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}
