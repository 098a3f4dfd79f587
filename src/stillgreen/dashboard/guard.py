"""Who may ask: a program on this machine that has the token, and no page from anywhere else."""

import re
from hmac import compare_digest

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", _POLICY.encode()),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
# Any port, so that a tunnel works. A name that was pointed at this machine is none of these.
_LOOPBACK = re.compile(r"(?i)(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?")
_HINTS = {401: "Use the URL that `stillgreen dashboard` printed, or send its token as a Bearer token."}


class Guard:
    """There is no cookie, since a browser would send that to every other port of this machine too."""

    def __init__(self, app: ASGIApp, token: str, *, open_posts: bool) -> None:
        self._app, self._token, self._open_posts = app, token.encode(), open_posts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refused := self._refusal(Request(scope))):
            status, code = refused
            hint = {"hint": _HINTS[status]} if status in _HINTS and scope["path"] == "/" else {}
            app = JSONResponse({"error": code} | hint, status)
        await app(scope, receive, with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return 403, "FORBIDDEN_HOST"
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "FORBIDDEN_ORIGIN"
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")
        is_open = request.scope["path"] == "/health" or (self._open_posts and request.method == "POST")
        return None if is_open or compare_digest(given.encode(errors="replace"), self._token) else (401, "UNAUTHORIZED")
