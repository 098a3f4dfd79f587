"""What is read of one file: a stamp of its stat, a digest of its content, and when it last changed."""

import os
import stat
import sys
import time
from _blake2 import blake2b  # the one that `hashlib` gives, without its 2 ms to load OpenSSL
from contextlib import suppress

from stillgreen.worktree.git import OutOfTime

MAX_HASHED_BYTES = 256 << 20
#: The stamps of what is no file. That of a file or a link is positive.
FOLDER = -1
MISSING = 0

_ON_WINDOWS = sys.platform == "win32"
_SECOND_NS = 10**9
_STAMP_BITS = (1 << 60) - 1


def stamp_of(path: bytes) -> int:
    """Return a number that is different whenever the file has been touched; or FOLDER, or MISSING."""
    try:
        found = os.lstat(path)
    except OSError:
        return MISSING
    mode = found.st_mode
    if stat.S_ISREG(mode):
        ctime = ctime_of(path, found) if _ON_WINDOWS else found.st_ctime_ns  # a scan cannot spare the call
        return hash((found.st_size, found.st_mtime_ns, ctime, found.st_ino, mode)) & _STAMP_BITS | 1
    if stat.S_ISLNK(mode):
        return hash((found.st_ctime_ns, found.st_ino, changed_at(path))) & _STAMP_BITS | 1
    return FOLDER if stat.S_ISDIR(mode) else MISSING


def digest_of(path: bytes, deadline: float) -> str:
    """Hash a file's content, whether it can be run, and where it leads if it is a link.

    Return "" for a file that is too large or cannot be read. Raises OutOfTime.
    """
    digest = blake2b(digest_size=10)
    try:
        if os.path.islink(path):
            digest.update(b"link " + os.readlink(path))
        if not os.path.isfile(path):
            return digest.hexdigest()
        with open(path, "rb", buffering=0) as file:
            found = os.fstat(file.fileno())
            if found.st_size > MAX_HASHED_BYTES:
                return ""
            digest.update(b"x" if found.st_mode & stat.S_IXUSR else b"-")
            while block := file.read(1 << 20):
                if time.monotonic() > deadline:
                    raise OutOfTime
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()


def digest_of_content(content: bytes, *, executable: bool) -> str:
    """Return what `digest_of` does for a plain file with this content."""
    return blake2b((b"x" if executable else b"-") + content, digest_size=10).hexdigest()


def changed_at(path: bytes) -> int:
    """Return the latest time at which a file, or what it leads to, can have changed; 0 if it is missing.

    That is its ctime, which no program can set back.
    """
    latest = max((ctime_of(path, found) for found in _stats(path)), default=0)
    # Some file systems keep only whole seconds, or pairs of them.
    if latest and latest % _SECOND_NS == 0:
        return latest + 2 * _SECOND_NS
    return latest


def ctime_of(path: bytes, found: os.stat_result) -> int:
    """Return the ctime of a file whose stat is `found`. On Windows, the stat has the time of creation in its place."""
    if sys.platform == "win32":
        from stillgreen.util.windows_system import change_time_ns

        return change_time_ns(os.fsdecode(path)) or found.st_mtime_ns
    return found.st_ctime_ns


def modified_at(path: bytes) -> int:
    """Return a file's mtime, or that of what it leads to if that is later; 0 if it is missing."""
    return max((found.st_mtime_ns for found in _stats(path)), default=0)


def _stats(path: bytes) -> list[os.stat_result]:
    """Stat a path and, if it is a link, what it leads to."""
    stats = []
    with suppress(OSError):
        stats.append(os.lstat(path))
        if stat.S_ISLNK(stats[0].st_mode):
            stats.append(os.stat(path))
    return stats
