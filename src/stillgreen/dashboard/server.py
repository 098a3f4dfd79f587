"""Listens on loopback, and says where: on the terminal, and in Yokodori's descriptor."""

import asyncio
import os
import re
import secrets
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException

import uvicorn
from msgspec import DecodeError, Struct, json

from stillgreen.dashboard.app import Service
from stillgreen.dashboard.catalog import Catalog
from stillgreen.errors import InputError
from stillgreen.hosts.base import Recording
from stillgreen.store.locks import FileLock
from stillgreen.util.files import make_private, write_private
from stillgreen.util.locations import data_folder

_ADDRESS = "127.0.0.1"
_URL = re.compile(r"http://127\.0\.0\.1:([0-9]{1,4}|[1-5][0-9]{4}|6[0-5][0-9]{3})")


class _Endpoint(Struct):
    url: str = ""
    token: str = ""

    @property
    def port(self) -> int:
        found = _URL.fullmatch(self.url)
        return int(found[1]) if found and int(found[1]) < 2**16 else 0


class _Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            service.app,
            ws="none",
            lifespan="off",
            log_level="critical",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._live = service.live

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._live.start()

    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second, for headers that we do without."""
        while not self.should_exit:
            await asyncio.sleep(0.5)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._live.stop()
        await super().shutdown(sockets)


def serve(
    recordings: list[Recording] | None,
    port: int | None,
    ready: Callable[[str, list[str]], None],
    *,
    text: bool,
    open_posts: bool,
) -> None:
    """Until it is interrupted. `ready` is given the URL, and any warnings.

    The port and the token are those of the last time, so that an open page outlasts a restart.
    """
    memory = os.path.join(data_folder(), "dashboard.json")
    last = _read(memory)
    token = last.token if re.fullmatch(r"[\w-]{32,}", last.token, re.ASCII) else secrets.token_urlsafe(24)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listening(port, last.port) as listener, suppress(KeyboardInterrupt):
        endpoint = _Endpoint(f"http://{_ADDRESS}:{listener.getsockname()[1]}", token)
        with _described(endpoint) as warnings:
            if token != last.token or not _answers(last, endpoint):
                with suppress(OSError):
                    _write(memory, endpoint)
            ready(f"{endpoint.url}/?token={token}", warnings)
            _Server(Service(Catalog(recordings, text=text), token, open_posts=open_posts)).run([listener])


def _listening(port: int | None, last: int) -> socket.socket:
    try:
        return socket.create_server((_ADDRESS, last if port is None else port), backlog=256)
    except OSError as error:
        if port is None and last:
            return _listening(None, 0)
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Port {port} cannot be used: {cause}. Choose another, or leave --port out.") from None


@contextmanager
def _described(endpoint: _Endpoint) -> Iterator[list[str]]:
    """The descriptor is left to a daemon that still runs, ours or Yokodori's."""
    folder = os.path.abspath(os.path.expanduser(os.environ.get("YOKODORI_RUNTIME_DIR") or "~/.cache/yokodori"))
    path, warnings = os.path.join(folder, "endpoint.json"), []
    with ExitStack() as stack:
        try:
            make_private(folder)
            stack.enter_context(stack.enter_context(closing(FileLock(os.path.join(folder, "endpoint.lock"), 0))))
            if _answers(_read(path), endpoint):
                raise TimeoutError
            _write(path, endpoint)
        except TimeoutError:
            warnings.append(f"Another dashboard has {path}, so programs that stream will go on using that one.")
        except OSError as error:
            warnings.append(f"{path} cannot be written ({error.strerror}), so other programs will not find this.")
        try:
            yield warnings
        finally:
            with suppress(OSError):
                if _read(path).url == endpoint.url:
                    os.unlink(path)


def _answers(other: _Endpoint, own: _Endpoint) -> bool:
    if other.port in (0, own.port):
        return False
    with suppress(OSError, HTTPException), closing(HTTPConnection(_ADDRESS, other.port, timeout=1)) as connection:
        connection.request("GET", "/health")
        return b'"ok"' in connection.getresponse().read(100)
    return False


def _read(path: str) -> _Endpoint:
    with suppress(OSError, DecodeError, UnicodeError), open(path, "rb") as file:
        return json.decode(file.read(4096), type=_Endpoint)
    return _Endpoint()


def _write(path: str, endpoint: _Endpoint) -> None:
    make_private(os.path.dirname(path))
    write_private(draft := f"{path}.{os.getpid()}", json.encode(endpoint))
    os.replace(draft, path)
