"""The routes. Those under /api/v1 are Yokodori's, and `page_routes` has those that serve our own page."""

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
from stillgreen.dashboard.page_routes import PageRoutes, json_reply
from stillgreen.dashboard.updates import Updates
from stillgreen.errors import InputError, NotFoundError
from stillgreen.util.jsonl import BAD_JSON, repair_json

MAX_BODY_BYTES = 64 << 10


def _as_javascript_reads(text: str) -> float:
    """Decode a number with a point. In JavaScript, 1.0 is 1."""
    number = float(text)
    return int(number) if number.is_integer() else number


_BODY = json.Decoder(float_hook=_as_javascript_reads)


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
        return json_reply({"error": error.code}, error.status)
    if isinstance(error, InputError):
        status = 404 if isinstance(error, NotFoundError) else 500
        return json_reply({"error": error.code.upper(), "message": str(error)}, status)
    return json_reply({"error": "NOT_FOUND"}, 404)


class Service:
    """The web application, which is `app`, and its stream of `updates`."""

    def __init__(self, catalog: Catalog, token: str, *, open_posts: bool = False) -> None:
        self.updates = Updates(catalog)
        posted = Streams(text=catalog.text)
        routes = [
            Route("/health", lambda _: json_reply({"status": "ok"})),
            Route("/api/v1/live", self.updates, methods=["GET"]),
            *_asset_routes(token),
            *_StreamRoutes(catalog, posted, self.updates).routes(),
            *PageRoutes(catalog, posted).routes(),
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
        return json_reply({"streamId": name}, 201 if is_new else 200)

    async def _accept(self, request: Request) -> Response:
        name = request.path_params["name"]
        self._posted.get(name)  # an unknown stream is refused before the body is read
        event = validated(await _body(request))
        is_new = self._posted.accept(name, event)
        if is_new:
            self._updates.changed()
        return json_reply({"accepted": True, "duplicate": not is_new}, 201 if is_new else 200)

    async def _all_streams(self) -> list[Stream]:
        own = await run_in_threadpool(self._own.latest)
        return [*own, *self._posted.by_name.values()]

    async def _summaries(self, _: Request) -> Response:
        return json_reply([stream.summary() for stream in await self._all_streams()])

    async def _stream(self, request: Request) -> Response:
        name = request.path_params["name"]
        own = await run_in_threadpool(self._own.find, name) if name.startswith(OURS) else None
        stream = own or self._posted.get(name)
        return json_reply(stream.in_full())

    async def _snapshot(self, _: Request) -> Response:
        return json_reply({"streams": [stream.in_full() for stream in await self._all_streams()]})

    async def _events(self, _: Request) -> Response:
        return json_reply([event for stream in await self._all_streams() for event in stream.events()])
