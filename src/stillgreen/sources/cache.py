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

from stillgreen.hosts.reading import Transcript
from stillgreen.hosts.recordings import address_of
from stillgreen.sources.mapping import Job
from stillgreen.util.files import make_private, remove_older_than, write_atomically

KEPT_DAYS = 30
_DIGEST_BYTES = 16
_CHECKPOINT = ".checkpoint"


class Cache:
    """The entries in one folder."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def get(self, job: Job) -> bytes | None:
        """Return what was stored for a session, or None unless it still holds."""
        return self._read(self._path(job.recording.transcript), _conditions_of(job))

    def put(self, job: Job, value: bytes) -> None:
        """Store what was made of a session, if the folder allows."""
        self._write(self._path(job.recording.transcript), _conditions_of(job), value)

    def has_entry(self, transcript: Transcript) -> bool:
        """Say whether anything was stored for a session, even if it no longer holds."""
        return os.path.exists(self._path(transcript))

    def get_checkpoint(self, transcript: Transcript, conditions: object) -> bytes | None:
        """Return the half-done work on a session, or None unless it was stored under the same `conditions`."""
        return self._read(self._path(transcript) + _CHECKPOINT, conditions)

    def put_checkpoint(self, transcript: Transcript, conditions: object, value: bytes) -> None:
        """Store the half-done work on a session, if the folder allows."""
        self._write(self._path(transcript) + _CHECKPOINT, conditions, value)

    def prune(self) -> None:
        """Drop old entries, so that nothing long outlives the transcript that it came from."""
        remove_older_than(self._folder, time.time() - KEPT_DAYS * 86400)

    def _path(self, transcript: Transcript) -> str:
        return os.path.join(self._folder, _digest(os.fsencode(address_of(transcript))).hex())

    def _read(self, path: str, conditions: object) -> bytes | None:
        try:
            with open(path, "rb", buffering=0) as file:
                stored = file.read()
        except OSError:
            return None
        value = stored[_DIGEST_BYTES:]
        return value if stored[:_DIGEST_BYTES] == _seal(conditions, value) else None

    def _write(self, path: str, conditions: object, value: bytes) -> None:
        with suppress(OSError):
            make_private(self._folder)
            write_atomically(path, _seal(conditions, value) + value)


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _conditions_of(job: Job) -> object:
    return (job.stamp.version if job.stamp else "", job.settings)


def _seal(conditions: object, value: bytes) -> bytes:
    return _digest(msgpack.encode((_code_version(), conditions)) + value)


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
