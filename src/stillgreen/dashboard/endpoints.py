"""Says where the dashboard listens: to its own next start, and to the programs that stream to it."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from msgspec import DecodeError, json

from stillgreen.compat.yokodori.descriptor import Endpoint, descriptor_path, lock_path
from stillgreen.store.locks import FileLock
from stillgreen.util.files import make_private, read_bytes, write_atomically
from stillgreen.util.locations import data_folder

ADDRESS = "127.0.0.1"
_USABLE_TOKEN = re.compile(r"[\w-]{32,}", re.ASCII)
_MAX_FILE_BYTES = 4096


def last_endpoint() -> Endpoint:
    """Return the endpoint that was remembered, or an empty one."""
    return _read(_memory_path())


def token_after(last: Endpoint) -> str:
    """Return the token of the last time, or a new one if that is missing or weak."""
    return last.token if _USABLE_TOKEN.fullmatch(last.token) else secrets.token_urlsafe(24)


def remember(endpoint: Endpoint, last: Endpoint) -> None:
    """Keep `endpoint` for the next start, unless the dashboard that was remembered still runs."""
    if endpoint.token == last.token and _is_another_running(last, endpoint):
        return
    with suppress(OSError):
        _write(_memory_path(), endpoint)


@contextmanager
def advertised(endpoint: Endpoint) -> Iterator[list[str]]:
    """Keep `endpoint` in the descriptor during the block, and give any warnings.

    The descriptor is left to a daemon that still runs, whether or not it is ours.
    """
    path = descriptor_path()
    warnings = []
    with ExitStack() as locks:
        try:
            if not _claim(path, endpoint, locks):
                warnings.append(f"Another dashboard has {path}, so programs that stream will go on using that one.")
        except OSError as error:
            warnings.append(f"{path} cannot be written ({error.strerror}), so other programs will not find this.")
        try:
            yield warnings
        finally:
            with suppress(OSError):
                if _read(path).url == endpoint.url:
                    os.unlink(path)


def _claim(path: str, endpoint: Endpoint, locks: ExitStack) -> bool:
    """Lock and write the descriptor. Return False if it is another's."""
    make_private(os.path.dirname(path))
    lock = locks.enter_context(closing(FileLock(lock_path(), 0)))
    try:
        locks.enter_context(lock)
    except TimeoutError:
        return False
    if _is_another_running(_read(path), endpoint):
        return False
    _write(path, endpoint)
    return True


def _is_another_running(other: Endpoint, own: Endpoint) -> bool:
    if other.port in (0, own.port):
        return False
    with suppress(OSError, HTTPException), closing(HTTPConnection(ADDRESS, other.port, timeout=1)) as connection:
        connection.request("GET", "/health")
        return b'"ok"' in connection.getresponse().read(100)
    return False


def _memory_path() -> str:
    return os.path.join(data_folder(), "dashboard.json")


def _read(path: str) -> Endpoint:
    try:
        return json.decode(read_bytes(path, _MAX_FILE_BYTES), type=Endpoint)
    except (OSError, DecodeError, UnicodeError):
        return Endpoint()


def _write(path: str, endpoint: Endpoint) -> None:
    make_private(os.path.dirname(path))
    write_atomically(path, json.encode(endpoint))
