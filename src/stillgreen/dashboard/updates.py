"""Tells open pages that something has changed. Each waits on its own, so a stuck one holds up no other."""

import asyncio
import threading
import time
from contextlib import suppress

from starlette.types import Receive, Scope, Send

from stillgreen.compat.yokodori.observations import Refusal
from stillgreen.dashboard.catalog import Catalog
from stillgreen.store.faults import log_fault
from stillgreen.util.redact import redact

MAX_CLIENTS = 32
_TICK_SECONDS = 0.1
_STUCK_SECONDS = 10
_PAUSE_AFTER_FAULT_SECONDS = 5
_MOST_AT_ONCE = 64
_GREETING = b": connected\n\n"
_UPDATE = b"event: update\ndata: {}\n\n"


class Updates:
    """The ASGI application of the stream of server-sent events, and the thread that watches the catalog for it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        #: For each open stream, the event that wakes it.
        self._clients: set[asyncio.Event] = set()
        self._changes = 0
        #: Is set while the thread has a reason to run.
        self._wanted = threading.Event()
        self._stopped = False

    def changed(self) -> None:
        """Tell every client of a change. Call this in the event loop."""
        self._changes += 1
        for client in self._clients:
            client.set()

    def start(self) -> None:
        """Start watching. Call this in the event loop."""
        threading.Thread(target=self._watch, args=(asyncio.get_running_loop(),), daemon=True).start()

    def stop(self) -> None:
        """Stop watching, and end every client's stream."""
        self._stopped = True
        self._wanted.set()
        self.changed()

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """Poll the catalog at every tick. With no page open, do nothing."""
        seen = None
        while not self._stopped:
            try:
                if seen is None:
                    self._catalog.warm()
                version = self._catalog.poll()
                if seen is not None and version != seen:
                    loop.call_soon_threadsafe(self.changed)
                seen = version
                self._wanted.wait()
                self._catalog.scan_when_due()
            except Exception as error:  # a page that silently stopped following would go on showing green
                log_fault(redact(f"dashboard: {error!r}"))
                seen = seen or 0  # so that a warming that failed is not tried again
                time.sleep(_PAUSE_AFTER_FAULT_SECONDS)
            time.sleep(_TICK_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._clients) >= MAX_CLIENTS:
            raise Refusal(503, "TOO_MANY_CLIENTS")
        client = asyncio.Event()
        self._clients.add(client)
        self._wanted.set()
        left = asyncio.ensure_future(_disconnection(receive))
        left.add_done_callback(lambda _: client.set())
        try:
            await self._stream(send, client, left)
        finally:
            left.cancel()
            self._clients.discard(client)
            if not (self._clients or self._stopped):
                self._wanted.clear()

    async def _stream(self, send: Send, client: asyncio.Event, left: asyncio.Future[None]) -> None:
        """Send an update for each change, until the client has left or is stuck, or the server stops."""
        told = self._changes
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
        body = _GREETING
        with suppress(TimeoutError):
            while not (left.done() or self._stopped):
                async with asyncio.timeout(_STUCK_SECONDS):
                    await send({"type": "http.response.body", "body": body, "more_body": True})
                await client.wait()
                client.clear()
                body = _UPDATE * min(self._changes - told, _MOST_AT_ONCE)
                told = self._changes
            async with asyncio.timeout(1):
                await send({"type": "http.response.body"})


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
