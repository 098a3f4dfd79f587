"""Who may ask: a program on this machine that has the token, and no page from anywhere else."""

import re
from hmac import compare_digest

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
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
_TOKEN_HINT = "Use the URL that `stillgreen dashboard` printed, or send its token as a Bearer token."
_NO_TOKEN_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>stillgreen</title>
<h1>This address lacks the dashboard's token</h1>
<p>Open the whole URL that <code>stillgreen dashboard</code> printed. It ends in <code>?token=</code> and the token.
<p>If you no longer have it, stop the dashboard and run <code>stillgreen dashboard --open</code>.
"""


class Guard:
    """Stands before an application: refuses whoever may not ask, and adds the security headers to every reply.

    There is no cookie, since a browser would send that to every other port of this machine too.
    """

    def __init__(self, app: ASGIApp, token: str, *, open_posts: bool) -> None:
        self._app = app
        self._token = token.encode()
        self._open_posts = open_posts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        responder = refusal or self._app
        await responder(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return JSONResponse({"error": "FORBIDDEN_HOST"}, 403)
        own_origin = f"http://{host}"
        if request.headers.get("origin", own_origin) != own_origin:
            return JSONResponse({"error": "FORBIDDEN_ORIGIN"}, 403)
        path = request.scope["path"]
        needs_no_token = path == "/health" or (self._open_posts and request.method == "POST")
        if needs_no_token or compare_digest(_token_of(request).encode(errors="replace"), self._token):
            return None
        if path == "/" and "text/html" in request.headers.get("accept", ""):
            return HTMLResponse(_NO_TOKEN_PAGE, 401)
        hint = {"hint": _TOKEN_HINT} if path == "/" else {}
        return JSONResponse({"error": "UNAUTHORIZED", **hint}, 401)


def _token_of(request: Request) -> str:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return bearer.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")
