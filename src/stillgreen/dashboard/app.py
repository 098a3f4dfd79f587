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

from stillgreen.compat.yokodori.observations import Refusal, validated
from stillgreen.compat.yokodori.streams import OURS, Stream, Streams
from stillgreen.dashboard import assets
from stillgreen.dashboard.catalog import Catalog
from stillgreen.dashboard.guard import Guard
from stillgreen.dashboard.own_streams import OwnStreams
from stillgreen.dashboard.updates import Updates
from stillgreen.errors import InputError, NotFoundError
from stillgreen.util.jsonl import BAD_JSON, repair_json
from stillgreen.util.recent import remember

MAX_BODY_BYTES = 64 << 10
_KEPT_PAGES = 16
_EVENT_NUMBER = re.compile(r"[0-9]{1,15}")


def _as_javascript_reads(text: str) -> float:
    """Decode a number with a point. In JavaScript, 1.0 is 1."""
    number = float(text)
    return int(number) if number.is_integer() else number


_BODY = json.Decoder(float_hook=_as_javascript_reads)


def _reply(value: object, status: int = 200) -> Response:
    body = value if isinstance(value, bytes) else json.encode(value)
    return Response(body, status, media_type="application/json")


def parse_body(data: bytes) -> object:
    """Decode a request's body, which must be JSON in UTF-8. Raises Refusal."""
    try:
        data.decode()  # since the repair would let bad bytes through
        return _BODY.decode(repair_json(data))
    except BAD_JSON:
        raise Refusal(400, "INVALID_JSON") from None


async def _body(request: Request) -> object:
    """Read a bounded body of JSON. It is decoded whole, so a character may be split between chunks."""
    media_type, _, _ = request.headers.get("content-type", "").partition(";")
    if media_type.strip().lower() != "application/json":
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
        status = 404 if isinstance(error, NotFoundError) else 500
        return _reply({"error": error.code.upper(), "message": str(error)}, status)
    return _reply({"error": "NOT_FOUND"}, 404)


class Service:
    """The web application, which is `app`, and its stream of `updates`."""

    def __init__(self, catalog: Catalog, token: str, *, open_posts: bool = False) -> None:
        self.updates = Updates(catalog)
        posted = Streams(text=catalog.text)
        routes = [
            Route("/health", lambda _: _reply({"status": "ok"})),
            Route("/api/v1/live", self.updates, methods=["GET"]),
            *_asset_routes(token),
            *_StreamRoutes(catalog, posted, self.updates).routes(),
            *_PageRoutes(catalog, posted).routes(),
        ]
        handled = (Refusal, HTTPException, InputError, ClientDisconnect)
        app = Starlette(routes=routes, exception_handlers=dict.fromkeys(handled, _refused))
        app.router.redirect_slashes = False
        self.app: ASGIApp = Guard(app, token, open_posts=open_posts)


def _asset_routes(token: str) -> list[Route]:
    style = assets.read("dashboard.css")
    script = assets.script(served=True)
    index = assets.document(
        head=f'<link rel="stylesheet" href="/dashboard.css?token={token}">',
        body=f'<script src="/dashboard.js?token={token}"></script>',
    )
    return [
        Route("/", lambda _: HTMLResponse(index)),
        Route("/dashboard.css", lambda _: Response(style, media_type="text/css")),
        Route("/dashboard.js", lambda _: Response(script, media_type="text/javascript")),
    ]


class _StreamRoutes:
    """Takes the streams that other programs post, and shows them with those of our own sessions."""

    def __init__(self, catalog: Catalog, posted: Streams, updates: Updates) -> None:
        self._own = OwnStreams(catalog)
        self._posted = posted
        self._updates = updates

    def routes(self) -> list[Route]:
        return [
            Route("/api/v1/streams", self._summaries),
            Route("/api/v1/streams/{name}", self._stream),
            Route("/api/v1/snapshot", self._snapshot),
            Route("/api/v1/events", self._events),
            Route("/api/v1/streams", self._create, methods=["POST"]),
            Route("/api/v1/streams/{name}/events", self._accept, methods=["POST"]),
        ]

    async def _create(self, request: Request) -> Response:
        name, is_new = self._posted.create(await _body(request))
        if is_new:
            self._updates.changed()
        return _reply({"streamId": name}, 201 if is_new else 200)

    async def _accept(self, request: Request) -> Response:
        name = request.path_params["name"]
        self._posted.get(name)  # an unknown stream is refused before the body is read
        event = validated(await _body(request))
        is_new = self._posted.accept(name, event)
        if is_new:
            self._updates.changed()
        return _reply({"accepted": True, "duplicate": not is_new}, 201 if is_new else 200)

    async def _all_streams(self) -> list[Stream]:
        own = await run_in_threadpool(self._own.latest)
        return [*own, *self._posted.by_name.values()]

    async def _summaries(self, _: Request) -> Response:
        return _reply([stream.summary() for stream in await self._all_streams()])

    async def _stream(self, request: Request) -> Response:
        name = request.path_params["name"]
        own = await run_in_threadpool(self._own.find, name) if name.startswith(OURS) else None
        stream = own or self._posted.get(name)
        return _reply(stream.in_full())

    async def _snapshot(self, _: Request) -> Response:
        return _reply({"streams": [stream.in_full() for stream in await self._all_streams()]})

    async def _events(self, _: Request) -> Response:
        return _reply([event for stream in await self._all_streams() for event in stream.events()])


class _PageRoutes:
    """Gives our own page its data."""

    def __init__(self, catalog: Catalog, posted: Streams) -> None:
        self._catalog = catalog
        self._posted = posted
        self._answers: dict[tuple[object, ...], asyncio.Future[bytes]] = {}

    def routes(self) -> list[Route]:
        return [
            Route("/_page/overview", self._overview),
            Route("/_page/ledger", self._ledger),
            Route("/_page/sessions/{key}", self._session),
            Route("/_page/sessions/{key}/E{number:int}", self._evidence),
        ]

    async def _overview(self, request: Request) -> Response:
        await self._scan_if_opened(request)
        await run_in_threadpool(self._catalog.poll, everything=True)
        streams = [stream.summary() for stream in self._posted.by_name.values()]
        return _reply(self._catalog.overview() | {"streams": streams})

    def _ledger(self, request: Request) -> Response:
        return _reply(self._catalog.ledger(request.query_params.get("project", "")))

    async def _session(self, request: Request) -> Response:
        await self._scan_if_opened(request)
        at = request.query_params.get("at", "")
        number = int(at) if _EVENT_NUMBER.fullmatch(at) else None
        return await self._shared(self._catalog.session, request.path_params["key"], number)

    async def _evidence(self, request: Request) -> Response:
        event = f"E{request.path_params['number']}"
        return await self._shared(self._catalog.evidence, request.path_params["key"], event)

    async def _scan_if_opened(self, request: Request) -> None:
        if "opened" in request.query_params:
            await run_in_threadpool(self._catalog.scan_for, request.path_params.get("key", ""))

    async def _shared(self, make: Callable[..., Any], *arguments: object) -> Response:
        """Reply with `make(*arguments)`. Pages that ask for the same thing in the same second get the one answer."""
        version = await run_in_threadpool(self._catalog.poll, everything=True)
        second = int(asyncio.get_running_loop().time())
        question = (version, second, *arguments)
        if question not in self._answers:
            answer = asyncio.ensure_future(run_in_threadpool(lambda: json.encode(make(*arguments))))
            remember(self._answers, question, answer, _KEPT_PAGES)
        # The shield keeps a page that goes away from cancelling the others' answer.
        return _reply(await asyncio.shield(self._answers[question]))
