"""Finds the record that a call's shell has left.

A record does not say which call it is of. It is taken for one only if all of this holds:

1. Its shell was given the call's command, and began in the call's folder or elsewhere in the project.
2. It was last written while the call ran.
3. No other record fits as well, and no other call with the same command was open at the time. The caller sees to the
   second half, since the other call's record may be missing, or this one's.

A record holds a command unredacted, so it is removed once its call is in the journal. One that no call takes is removed
when it is old.
"""

import os
import time
from contextlib import suppress
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.shell.replay.matching import is_record_of
from stillgreen.shell.replay.record import Mismatch, Record, read_record
from stillgreen.util.files import read_bytes
from stillgreen.util.paths import inside

MAX_RECORD_BYTES = 16 << 20
_UNCLAIMED_SECONDS = 2 * 3600
#: A transcript's times are cut to milliseconds.
_ROUNDING_NS = 1_000_000


class Search(Struct, kw_only=True):
    """What was found for one call."""

    #: The call's own record, if exactly one fits.
    record: Record | None = None
    #: The files that fit the call, or that a witness emptied while it ran.
    files: list[str] = []
    #: The files that no call has taken in time.
    expired: list[str] = []


def search(folder: str, command: str, places: tuple[str, ...], started_ns: int, ended_ns: int) -> Search:
    """Look in `folder` for the record of a command that ran between two times, and began within one of `places`."""
    found = Search()
    fitting = []
    expired_ns = time.time_ns() - _UNCLAIMED_SECONDS * 10**9
    for path, status in _files_in(folder):
        if not started_ns <= status.st_mtime_ns <= ended_ns + _ROUNDING_NS:
            if status.st_mtime_ns < expired_ns:
                found.expired.append(path)
        elif status.st_size == 0:
            found.files.append(path)
        elif record := _read_if_fitting(path, command, places):
            found.files.append(path)
            fitting.append(record)
    if len(fitting) == 1:
        found.record = fitting[0]
    return found


def _files_in(folder: str) -> list[tuple[str, os.stat_result]]:
    files = []
    with suppress(OSError):
        for entry in os.scandir(folder):
            with suppress(FileNotFoundError):  # another project's sync has just removed it
                files.append((entry.path, entry.stat()))
    return files


def _read_if_fitting(path: str, command: str, places: tuple[str, ...]) -> Record | None:
    try:
        record = read_record(read_bytes(path, MAX_RECORD_BYTES))
    except (OSError, Mismatch):
        return None
    if not is_record_of(record, command):
        return None
    # A shell names its folder as it was reached, which may be through a link.
    real_path = cache(os.path.realpath)
    directory = real_path(record.directory)
    if not any(inside(directory, place) for place in places):
        return None
    rows = [replace(row, directory=row.directory and real_path(row.directory)) for row in record.rows]
    return replace(record, directory=directory, rows=rows)
