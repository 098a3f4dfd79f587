"""A lock between processes that the system frees when its holder dies."""

import os
import sys
import time

from stillgreen.util.files import OWNER_ONLY

_FIRST_PAUSE = 0.0002
_LONGEST_PAUSE = 0.003
_PAUSE_GROWTH = 1.5


class FileLock:
    """A lock on the file at `path`, held in a `with` block. Entering raises TimeoutError after `wait` seconds."""

    def __init__(self, path: str, wait: float) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, OWNER_ONLY)
        self._wait = wait

    def __enter__(self) -> None:
        deadline = time.monotonic() + self._wait
        pause = _FIRST_PAUSE
        while True:
            try:
                return _set_lock(self.descriptor, held=True)
            except (BlockingIOError, PermissionError):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"another process has held it for {self._wait:g} s") from None
                time.sleep(pause)
                pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)

    def __exit__(self, *_: object) -> None:
        _set_lock(self.descriptor, held=False)

    def close(self) -> None:
        """Close the lock's file, which frees the lock if it is held."""
        os.close(self.descriptor)


def _set_lock(descriptor: int, *, held: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, 0, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)
