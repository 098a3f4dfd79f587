"""Tells open pages that something has changed. Each waits on its own, so a stuck one holds up no other."""

import asyncio
import threading
import time
from contextlib import suppress

from starlette.types import Receive, Scope, Send

from stillgreen.dashboard.catalog import Catalog
from stillgreen.dashboard.observations import Refusal
from stillgreen.store.faults import log_fault
from stillgreen.util.redact import redact

MAX_CLIENTS = 32
_TICK_SECONDS = 0.1
_STUCK_SECONDS = 10
_MOST_AT_ONCE = 64


class Live:
    """The ASGI application of the event stream."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._clients: set[asyncio.Event] = set()
        self._changes = 0
        self._watched, self._stopped = threading.Event(), False

    def changed(self) -> None:
        self._changes += 1
        for client in self._clients:
            client.set()

    def start(self) -> None:
        threading.Thread(target=self._watch, args=(asyncio.get_running_loop(),), daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._watched.set()
        self.changed()

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """With no page open, it does nothing."""
        seen = None
        while not self._stopped:
            try:
                if seen is None:
                    self._catalog.warm()
                now = self._catalog.poll()
                if seen not in (None, now):
                    loop.call_soon_threadsafe(self.changed)
                seen = now
                self._watched.wait()
                self._catalog.scan_when_due()
            except Exception as error:  # a page that silently stopped following would go on showing green
                log_fault(redact(f"dashboard: {error!r}"))
                seen = seen or 0
                time.sleep(5)
            time.sleep(_TICK_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._clients) >= MAX_CLIENTS:
            raise Refusal(503, "TOO_MANY_CLIENTS")
        client, told = asyncio.Event(), self._changes
        self._clients.add(client)
        self._watched.set()
        left = asyncio.ensure_future(_disconnection(receive))
        left.add_done_callback(lambda _: client.set())
        try:
            await send(
                {"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]}
            )
            body = b": connected\n\n"
            with suppress(TimeoutError):
                while not (left.done() or self._stopped):
                    async with asyncio.timeout(_STUCK_SECONDS):
                        await send({"type": "http.response.body", "body": body, "more_body": True})
                    await client.wait()
                    client.clear()
                    body, told = (
                        b"event: update\ndata: {}\n\n" * min(self._changes - told, _MOST_AT_ONCE),
                        self._changes,
                    )
                async with asyncio.timeout(1):
                    await send({"type": "http.response.body"})
        finally:
            left.cancel()
            self._clients.discard(client)
            if not (self._clients or self._stopped):
                self._watched.clear()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
