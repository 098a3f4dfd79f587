"""Faults of our own, which never reach the host. `doctor` shows them."""

import os
import time
from contextlib import suppress

from stillgreen.util.files import make_private, write_private
from stillgreen.util.locations import data_folder

_MAX_BYTES = 100_000


def log_fault(text: str) -> None:
    """Add a line to the log of faults, if that can be written. `text` must already be redacted."""
    path = os.path.join(data_folder(), "faults.log")
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {' '.join(text.split())[:500]}\n"
    with suppress(OSError):
        make_private(data_folder())
        if os.path.exists(path) and os.path.getsize(path) > _MAX_BYTES:
            os.replace(path, f"{path}.old")
        write_private(path, line.encode(errors="replace"), append=True)


def recent_faults(days: int = 7) -> list[str]:
    """Return the lines of the last few days."""
    oldest = time.strftime("%Y-%m-%d", time.gmtime(time.time() - days * 86400))
    try:
        with open(os.path.join(data_folder(), "faults.log"), encoding="utf-8", errors="replace") as file:
            return [line.rstrip() for line in file if line >= oldest]
    except OSError:
        return []
