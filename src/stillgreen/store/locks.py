"""A lock between processes that the system frees when its holder dies."""

import os
import sys
import time


class FileLock:
    def __init__(self, path: str, wait: float) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._wait = wait

    def __enter__(self) -> None:
        """Raises TimeoutError."""
        limit, pause = time.monotonic() + self._wait, 0.0002
        while True:
            try:
                return _lock(self.descriptor, held=True)
            except (BlockingIOError, PermissionError):
                if time.monotonic() > limit:
                    raise TimeoutError(f"another process has held it for {self._wait:g} s") from None
                time.sleep(pause)
                pause = min(pause * 1.5, 0.003)

    def __exit__(self, *_: object) -> None:
        _lock(self.descriptor, held=False)

    def close(self) -> None:
        os.close(self.descriptor)


def _lock(descriptor: int, *, held: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, 0, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)
