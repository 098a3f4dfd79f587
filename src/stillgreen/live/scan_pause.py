"""Pauses the scans of a folder that is too large for them, so that each hook does not wait for one in vain.

While they are paused no check is current, just as after a scan that ran out of time.
"""

import time

from msgspec import Struct

_FIRST_PAUSE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 3600
_MOST_DOUBLINGS = 6


class ScanPause(Struct, omit_defaults=True):
    """The latest scans that ran out of time, one after another."""

    failures: int = 0
    #: When the last one gave up, in seconds since the epoch, and how long it was allowed.
    failed_at: float = 0
    allowed_seconds: float = 0

    def is_on(self, seconds: float) -> bool:
        """Say whether to leave out a scan that would be allowed `seconds`."""
        # One failure may be down to a busy machine or a cold disk.
        if self.failures < 2 or seconds > self.allowed_seconds:
            return False
        pause = _FIRST_PAUSE_SECONDS << min(self.failures - 2, _MOST_DOUBLINGS)
        return 0 <= time.time() - self.failed_at < min(pause, _LONGEST_PAUSE_SECONDS)

    def note_failure(self, seconds: float) -> None:
        """Note a scan that was not done within `seconds`."""
        self.failures += 1
        self.failed_at = time.time()
        self.allowed_seconds = seconds

    def note_success(self) -> None:
        """End the pause."""
        self.failures = 0
