"""The file in which Yokodori's daemon says where it listens, so that its clients find it."""

import os
import re

from msgspec import Struct

_LOOPBACK_URL = re.compile(r"http://127\.0\.0\.1:([0-9]{1,5})")
_PORTS = 2**16


class Endpoint(Struct):
    """The content of a descriptor."""

    url: str = ""
    token: str = ""

    @property
    def port(self) -> int:
        """Return the port, or 0 unless the URL is on this machine's loopback address."""
        found = _LOOPBACK_URL.fullmatch(self.url)
        port = int(found[1]) if found else 0
        return port if port < _PORTS else 0


def descriptor_path() -> str:
    """Return where the descriptor is."""
    return os.path.join(_runtime_folder(), "endpoint.json")


def lock_path() -> str:
    """Return the file that a daemon locks for as long as the descriptor is its own."""
    return os.path.join(_runtime_folder(), "endpoint.lock")


def _runtime_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("YOKODORI_RUNTIME_DIR") or "~/.cache/yokodori"))
