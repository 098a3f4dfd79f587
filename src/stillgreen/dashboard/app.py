"""The routes. Those under /api/v1 are Yokodori's; those under /_page serve our own page, and are no promise."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from msgspec import json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from stillgreen.dashboard import assets
from stillgreen.dashboard.catalog import Catalog
from stillgreen.dashboard.guard import Guard
from stillgreen.dashboard.observations import Refusal, validated
from stillgreen.dashboard.streams import OURS, Stream, Streams
from stillgreen.dashboard.updates import Live
from stillgreen.errors import InputError
from stillgreen.util.jsonl import BAD_JSON, repair_json

MAX_BODY_BYTES = 64 << 10
_KEPT_PAGES = 16
# In JavaScript, 1.0 is 1.
_BODY = json.Decoder(float_hook=lambda text: int(number) if (number := float(text)).is_integer() else number)


def _reply(value: object, status: int = 200) -> Response:
    return Response(value if isinstance(value, bytes) else json.encode(value), status, media_type="application/json")


def parse_body(data: bytes) -> object:
    try:
        data.decode()
        return _BODY.decode(repair_json(data))
    except BAD_JSON:
        raise Refusal(400, "INVALID_JSON") from None


async def _body(request: Request) -> object:
    """It is decoded whole, so a character may be split between chunks."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(400, "INVALID_CONTENT_TYPE")
    data = b""
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise Refusal(400, "BODY_TOO_LARGE")
    return parse_body(data)


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return _reply({"error": error.code}, error.status)
    if isinstance(error, InputError):
        return _reply({"error": error.code.upper(), "message": str(error)}, 404 if error.code == "not_found" else 500)
    return _reply({"error": "NOT_FOUND"}, 404)


class Service:
    def __init__(self, catalog: Catalog, token: str, *, open_posts: bool = False) -> None:
        self._catalog, self._token = catalog, token
        self._posted, self.live = Streams(text=catalog.text), Live(catalog)
        self._pages: dict[tuple[object, ...], asyncio.Future[bytes]] = {}
        style, script = assets.read("dashboard.css"), assets.script(served=True)
        reads: dict[str, Any] = {
            "/health": lambda _: _reply({"status": "ok"}),
            "/": self._index,
            "/dashboard.css": lambda _: Response(style, media_type="text/css"),
            "/dashboard.js": lambda _: Response(script, media_type="text/javascript"),
            "/api/v1/streams": self._summaries,
            "/api/v1/streams/{name}": self._stream,
            "/api/v1/snapshot": self._snapshot,
            "/api/v1/events": self._events,
            "/api/v1/live": self.live,
            "/_page/overview": self._overview,
            "/_page/ledger": lambda request: _reply(catalog.ledger(request.query_params.get("project", ""))),
            "/_page/sessions/{key}": self._session,
            "/_page/sessions/{key}/E{number:int}": self._evidence,
        }
        routes = [Route(path, handler, methods=["GET"]) for path, handler in reads.items()]
        routes.append(Route("/api/v1/streams", self._create, methods=["POST"]))
        routes.append(Route("/api/v1/streams/{name}/events", self._accept, methods=["POST"]))
        handled = (Refusal, HTTPException, InputError, ClientDisconnect)
        app = Starlette(routes=routes, exception_handlers=dict.fromkeys(handled, _refused))
        app.router.redirect_slashes = False
        self.app: ASGIApp = Guard(app, token, open_posts=open_posts)

    def _index(self, _: Request) -> Response:
        style = f'<link rel="stylesheet" href="/dashboard.css?token={self._token}">'
        return HTMLResponse(assets.document(style, f'<script src="/dashboard.js?token={self._token}"></script>'))

    async def _create(self, request: Request) -> Response:
        name, is_new = self._posted.create(await _body(request))
        if is_new:
            self.live.changed()
        return _reply({"streamId": name}, 201 if is_new else 200)

    async def _accept(self, request: Request) -> Response:
        name = self._posted.get(request.path_params["name"]).name
        if is_new := self._posted.accept(name, validated(await _body(request))):
            self.live.changed()
        return _reply({"accepted": True, "duplicate": not is_new}, 201 if is_new else 200)

    async def _streams(self, only: str = "") -> list[Stream]:
        await run_in_threadpool(self._catalog.poll, everything=True)
        return [*await run_in_threadpool(self._catalog.streams, only), *self._posted.by_name.values()]

    async def _summaries(self, _: Request) -> Response:
        return _reply([stream.summary() for stream in await self._streams()])

    async def _stream(self, request: Request) -> Response:
        name = request.path_params["name"]
        ours = [stream for stream in await self._streams(name) if stream.name == name] if name.startswith(OURS) else []
        return _reply((ours[0] if ours else self._posted.get(name)).in_full())

    async def _snapshot(self, _: Request) -> Response:
        return _reply({"streams": [stream.in_full() for stream in await self._streams()]})

    async def _events(self, _: Request) -> Response:
        return _reply([event for stream in await self._streams() for event in stream.in_full()["events"]])

    async def _scan_if_opened(self, request: Request) -> None:
        if "opened" in request.query_params:
            await run_in_threadpool(self._catalog.scan_for, request.path_params.get("key", ""))

    async def _overview(self, request: Request) -> Response:
        await self._scan_if_opened(request)
        await run_in_threadpool(self._catalog.poll, everything=True)
        return _reply(self._catalog.overview() | {"streams": [s.summary() for s in self._posted.by_name.values()]})

    async def _session(self, request: Request) -> Response:
        await self._scan_if_opened(request)
        at = request.query_params.get("at", "")
        number = int(at) if re.fullmatch(r"[0-9]{1,15}", at) else None
        return await self._shared(self._catalog.session, request.path_params["key"], number)

    async def _evidence(self, request: Request) -> Response:
        return await self._shared(
            self._catalog.evidence, request.path_params["key"], f"E{request.path_params['number']}"
        )

    async def _shared(self, make: Callable[..., Any], *arguments: object) -> Response:
        """Pages that ask for the same thing at the same moment get the one answer."""
        version = await run_in_threadpool(self._catalog.poll, everything=True)
        key = (version, int(asyncio.get_running_loop().time()), *arguments)
        if key not in self._pages:
            self._pages = dict(list(self._pages.items())[1 - _KEPT_PAGES :])
            self._pages[key] = asyncio.ensure_future(run_in_threadpool(lambda: json.encode(make(*arguments))))
        return _reply(await asyncio.shield(self._pages[key]))
