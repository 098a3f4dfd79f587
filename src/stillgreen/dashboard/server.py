"""Runs the dashboard's web server, on loopback."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from stillgreen.compat.yokodori.descriptor import Endpoint
from stillgreen.dashboard import endpoints
from stillgreen.dashboard.app import Service
from stillgreen.dashboard.catalog import Catalog
from stillgreen.errors import InputError
from stillgreen.hosts.reading import Recording

_ANY_FREE_PORT = 0


class _Server(uvicorn.Server):
    """A quiet uvicorn, which starts and stops the updates with itself."""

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
        self._updates = service.updates

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._updates.start()

    async def main_loop(self) -> None:
        """Wait to be stopped. Uvicorn's own loop wakes ten times a second, for headers that we do without."""
        while not self.should_exit:
            await asyncio.sleep(0.5)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._updates.stop()
        await super().shutdown(sockets)


def serve(
    recordings: list[Recording] | None,
    port: int | None,
    ready: Callable[[str, list[str]], None],
    *,
    text: bool,
    open_posts: bool,
) -> None:
    """Serve until interrupted. `ready` is given the URL, and any warnings.

    The port and the token are those of the last time, so that an open page outlasts a restart.
    """
    last = endpoints.last_endpoint()
    token = endpoints.token_after(last)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listener(port, last.port) as listener, suppress(KeyboardInterrupt):
        _, own_port = listener.getsockname()
        endpoint = Endpoint(f"http://{endpoints.ADDRESS}:{own_port}", token)
        with endpoints.advertised(endpoint) as warnings:
            endpoints.remember(endpoint, last)
            ready(f"{endpoint.url}/?token={token}", warnings)
            service = Service(Catalog(recordings, text=text), token, open_posts=open_posts)
            _Server(service).run([listener])


def _listener(asked: int | None, last: int) -> socket.socket:
    """Listen on the port that was asked for; if none was, on the last one, or failing that on any."""
    if asked is None and last:
        with suppress(OSError):
            return _listen(last)
    try:
        return _listen(asked or _ANY_FREE_PORT)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Port {asked} cannot be used: {cause}. Choose another, or leave --port out.") from None


def _listen(port: int) -> socket.socket:
    return socket.create_server((endpoints.ADDRESS, port), backlog=256)
