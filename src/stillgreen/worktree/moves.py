"""Finds the files that git itself has rewritten, by a rebase, a merge, a pull, a reset or a change of branch.

It goes by git's log of `HEAD`, so it does not matter who ran git, or through which script. Where there is no such log,
nothing is put down to git.
"""

import os
import time
from itertools import groupby

from msgspec import Struct

from stillgreen.worktree.fingerprints import modified_at
from stillgreen.worktree.git import GitCommand, OutOfTime, git_folder
from stillgreen.worktree.scan import Index

#: How the log's messages begin when `HEAD` goes to work that was done elsewhere.
_MOVES = (b"checkout", b"rebase", b"pull", b"merge", b"reset", b"commit (merge)")
_LOG_TAIL_BYTES = 256 << 10
_SECONDS = 2.0
#: A file's time comes from a clock that may be this far behind.
_TICK_NS = 10**7


class _LogEntry(Struct, frozen=True):
    old: str
    new: str
    is_move: bool


def head_log_size(root: str) -> int:
    """Return how long the log of `HEAD` is now, or 0 if there is none."""
    try:
        return os.path.getsize(git_folder(os.fsencode(root)) + b"/logs/HEAD")
    except OSError:
        return 0


def moved_by_git(root: str, changed: dict[bytes, int], before: Index) -> set[bytes]:
    """Pick the files that git has brought from other commits since a scan. `changed` has when each file changed."""
    folder = git_folder(os.fsencode(root))
    log = folder + b"/logs/HEAD"
    merge_ns = modified_at(folder + b"/MERGE_HEAD")
    # Git writes the files before either of these, so a file that is newer has been edited since.
    finished_ns = max(modified_at(log), merge_ns)
    if finished_ns < before.scanned_ns - _TICK_NS:
        return set()
    entries = _entries_since(log, before)
    if not merge_ns and not any(entry.is_move for entry in entries):
        return set()
    deadline = time.monotonic() + _SECONDS
    brought: set[bytes] = set()
    committed: set[bytes] = set()
    try:
        if merge_ns:  # a merge that stopped at a conflict is not in the log yet
            brought |= _differing(root, ["HEAD...MERGE_HEAD"], deadline)
        for is_move, group in groupby(entries, key=lambda entry: entry.is_move):
            steps = list(group)
            names = _differing(root, [steps[0].old, steps[-1].new], deadline)
            (brought if is_move else committed).update(names)
    except OutOfTime:
        return set()
    return {name for name in brought - committed if name in changed and changed[name] <= finished_ns}


def _entries_since(log: bytes, before: Index) -> list[_LogEntry]:
    """Read the end of the log. A line is `OLD NEW NAME <ADDRESS> SECONDS ZONE`, a tab, and a message."""
    try:
        with open(log, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            known = before.head_log_size if before.head_log_size <= size else 0  # git prunes its logs
            file.seek(max(known, size - _LOG_TAIL_BYTES))
            lines = file.read().splitlines()
    except OSError:
        return []
    entries = []
    for line in reversed(lines):
        header, _, message = line.partition(b"\t")
        words = header.decode("ascii", "replace").split()
        is_whole = len(words) >= 4 and words[0].isalnum() and words[1].isalnum() and words[-2].isdigit()
        if not is_whole or int(words[-2]) < (before.scanned_ns - _TICK_NS) // 10**9:
            break
        entries.append(_LogEntry(words[0], words[1], message.startswith(_MOVES)))
    return entries[::-1]


def _differing(root: str, commits: list[str], deadline: float) -> set[bytes]:
    arguments = ["diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", *commits, "--"]
    output = GitCommand(root, arguments).output(deadline) or b""
    return set(output.split(b"\0")[:-1])
