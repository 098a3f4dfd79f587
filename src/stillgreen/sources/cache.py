"""Results that can be computed again, a file each, so that any number of processes can share them unlocked."""

import os
import time
from contextlib import suppress
from hashlib import blake2b

KEPT_DAYS = 30


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


class Cache:
    """An entry is found by `name`, and is valid only for the `inputs` it was stored with.

    Every fault (a read-only folder, a full disk, a damaged entry) is a miss.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def get(self, name: str, inputs: bytes) -> bytes | None:
        try:
            with open(self._path(name), "rb", buffering=0) as file:
                stored = file.read()
        except OSError:
            return None
        value = stored[16:]
        return value if stored[:16] == _digest(inputs + value) else None

    def put(self, name: str, inputs: bytes, value: bytes) -> None:
        path = self._path(name)
        draft = f"{path}.{os.getpid()}"
        with suppress(OSError):
            if not os.path.isdir(self._folder):
                os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
                os.makedirs(self._folder, 0o700, exist_ok=True)
            with open(draft, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                file.write(_digest(inputs + value) + value)
            os.replace(draft, path)

    def prune(self) -> None:
        """Drop old entries, so that nothing long outlives the transcript that it came from."""
        oldest = time.time() - KEPT_DAYS * 86400
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.stat().st_mtime < oldest:
                    os.unlink(entry.path)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, _digest(os.fsencode(name)).hex())
