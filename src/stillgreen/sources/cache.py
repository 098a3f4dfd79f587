"""What was made of each recorded session, a file each, so that any number of processes can share them unlocked.

An entry is named by its session's address. It opens with a digest of its value and of all that the value depends on:
the session's content, the settings, and this package's code. So an entry that is out of date and one that is damaged
are told in the same way, and every fault (a read-only folder, a full disk) is only a miss.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b

from msgspec import msgpack

from stillgreen.hosts.recordings import address_of
from stillgreen.sources.mapping import Job
from stillgreen.util.files import make_private, remove_older_than, write_atomically

KEPT_DAYS = 30
_DIGEST_BYTES = 16


class Cache:
    """The entries in one folder."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def get(self, job: Job) -> bytes | None:
        """Return what was stored for a session, or None unless it still holds."""
        try:
            with open(self._path(job), "rb", buffering=0) as file:
                stored = file.read()
        except OSError:
            return None
        value = stored[_DIGEST_BYTES:]
        return value if stored[:_DIGEST_BYTES] == _seal(job, value) else None

    def put(self, job: Job, value: bytes) -> None:
        """Store what was made of a session, if the folder allows."""
        with suppress(OSError):
            make_private(self._folder)
            write_atomically(self._path(job), _seal(job, value) + value)

    def prune(self) -> None:
        """Drop old entries, so that nothing long outlives the transcript that it came from."""
        remove_older_than(self._folder, time.time() - KEPT_DAYS * 86400)

    def _path(self, job: Job) -> str:
        address = address_of(job.recording.transcript)
        return os.path.join(self._folder, _digest(os.fsencode(address)).hex())


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _seal(job: Job, value: bytes) -> bytes:
    version = job.stamp.version if job.stamp else ""
    return _digest(msgpack.encode((_code_version(), version, job.settings)) + value)


@cache
def _code_version() -> str:
    """It changes whenever this package's code does, so that no result outlives the rules that made it."""
    stats = list(_module_stats(os.path.dirname(os.path.dirname(__file__))))
    return f"{sum(stat.st_size for stat in stats)} {sum(stat.st_mtime_ns for stat in stats)}"


def _module_stats(folder: str) -> Iterator[os.stat_result]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                yield entry.stat()
            elif entry.name != "__pycache__" and entry.is_dir():
                yield from _module_stats(entry.path)
