"""The routes under /_page, which give our own page its data and are no promise to other programs."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from msgspec import json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from stillgreen.compat.yokodori.streams import Streams
from stillgreen.dashboard import pages
from stillgreen.dashboard.catalog import Catalog
from stillgreen.dashboard.page_data import PageData
from stillgreen.util.recent import remember

_KEPT_PAGES = 16
_NUMBER = re.compile(r"[0-9]{1,15}")


def json_reply(value: object, status: int = 200) -> Response:
    """Reply with a value as JSON, or with bytes that are JSON already."""
    body = value if isinstance(value, bytes) else json.encode(value)
    return Response(body, status, media_type="application/json")


class PageRoutes:
    """Reads each request of the page, and has `PageData` answer it outside the event loop."""

    def __init__(self, catalog: Catalog, posted: Streams) -> None:
        self._catalog = catalog
        self._data = PageData(catalog)
        self._posted = posted
        self._answers: dict[tuple[object, ...], asyncio.Future[bytes]] = {}

    def routes(self) -> list[Route]:
        """List the routes."""
        return [
            Route("/_page/overview", self._overview),
            Route("/_page/search", self._search),
            Route("/_page/ledger", self._ledger),
            Route("/_page/sessions/{key}", self._session),
            Route("/_page/sessions/{key}/E{number:int}", self._evidence),
            Route("/_page/sessions/{key}/diff", self._diff),
            Route("/_page/sessions/{key}/report", self._report),
        ]

    async def _overview(self, request: Request) -> Response:
        await self._scan_if_opened(request)
        await run_in_threadpool(self._catalog.poll, everything=True)
        streams = [stream.summary() for stream in self._posted.by_name.values()]
        return json_reply(self._data.overview() | {"streams": streams})

    def _search(self, request: Request) -> Response:
        return json_reply(self._data.search(request.query_params.get("q", "")))

    def _ledger(self, request: Request) -> Response:
        return json_reply(self._catalog.ledger(request.query_params.get("project", "")))

    async def _session(self, request: Request) -> Response:
        await self._scan_if_opened(request)
        wanted = pages.Wanted(
            at=_number(request, "at"),
            rows=_number(request, "rows") or pages.SHOWN_ROWS,
            messages=_number(request, "messages") or pages.SHOWN_MESSAGES,
        )
        return await self._shared(self._data.session, request.path_params["key"], wanted)

    async def _evidence(self, request: Request) -> Response:
        event = f"E{request.path_params['number']}"
        return await self._shared(self._data.evidence, request.path_params["key"], event)

    async def _diff(self, request: Request) -> Response:
        failure = request.query_params.get("of", "")
        return await self._shared(self._data.diff, request.path_params["key"], _number(request, "at"), failure)

    def _report(self, request: Request) -> Response:
        return json_reply(self._data.report(request.path_params["key"]))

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
        return json_reply(await asyncio.shield(self._answers[question]))


def _number(request: Request, name: str) -> int | None:
    text = request.query_params.get(name, "")
    return int(text) if _NUMBER.fullmatch(text) else None
