"""Models behind OpenAI-compatible and Anthropic endpoints. Each step is one stateless request."""

import random
import time
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import httpx2
from msgspec import DecodeError, json

from stillgreen.core.events import Tokens
from stillgreen.core.state_patch import Json
from stillgreen.errors import ModelError, ValidationError
from stillgreen.skills.protocol import CHANGING, Reply
from stillgreen.util.redact import REDACTED, excerpt
from stillgreen.util.retries import attempts
from stillgreen.util.text import printable

MAX_BODY_BYTES = 4 << 20
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
#: Each pause is cut to a random share of itself, down to this, so that workers do not all come back at once.
_LEAST_SHARE_OF_PAUSE = 0.75
#: Besides the server's own errors: a time-out, a conflict, and too many requests.
_PASSING_STATUSES = (408, 409, 429)
_QUOTED_CHARS = 300
_MAX_TOKEN_COUNT = 10**13


class _Response(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class _FailedRequest(Exception):
    """A request gave no reply. `pause` is how long to wait before another, or None if no other would do better."""

    def __init__(self, cause: str, pause: float | None) -> None:
        super().__init__(cause)
        self.pause = pause


class _Endpoint:
    """Connections are pooled until `close`. Redirects and proxy settings are not followed."""

    _route = ""

    def __init__(
        self,
        base_url: str,
        model: str,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 4,
        **fields: Any,
    ) -> None:
        """Set up the client. `fields`, such as `temperature`, are added to every request."""
        if not _is_plain_url(base_url):
            raise ValidationError("The base URL must be http(s)://host/path, with no credentials or query in it.")
        self._key = (api_key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValidationError("The API key has characters that no key has.")
        self._url = self._address(base_url.rstrip("/"))
        self._fields = {"model": model} | fields
        self._timeout = timeout
        self._retries = retries
        headers = {"content-type": "application/json"} | self._headers()
        self._client = httpx2.Client(timeout=timeout, trust_env=False, headers=headers)

    def __call__(self, context: Json) -> Reply:
        """Ask the model, trying again after a passing fault until the retries or the time-out run out."""
        fixed = json.encode({key: value for key, value in context.items() if key not in CHANGING}).decode()
        changing = json.encode({key: value for key, value in context.items() if key in CHANGING}).decode()
        deadline = time.monotonic() + self._timeout
        try:
            for attempt in attempts(
                _pause_after,
                most=self._retries + 1,
                seconds=self._timeout,
                first_pause=_FIRST_PAUSE,
                longest_pause=_LONGEST_PAUSE,
            ):
                with attempt:
                    pause = attempt.next_wait * random.uniform(_LEAST_SHARE_OF_PAUSE, 1)
                    reply = self._request(self._body(fixed, changing) | self._fields, deadline, pause)
        except _FailedRequest as failure:
            raise ModelError(
                f"The model at {self._url} failed: {failure}. The run is unchanged, and can be resumed."
            ) from None
        return reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the pooled connections."""
        self._client.close()

    def _request(self, body: Json, deadline: float, usual_pause: float) -> Reply:
        try:
            response = self._post(body, deadline)
            if response.status == httpx2.codes.OK:
                return self._read(json.decode(response.body))
        except httpx2.HTTPError as error:
            raise _FailedRequest(f"it could not be reached ({type(error).__name__})", usual_pause) from None
        except (DecodeError, UnicodeError, LookupError, TypeError, AttributeError):
            raise _FailedRequest("its answer is not in the form of that API", usual_pause) from None
        raise self._refusal(response, usual_pause)

    def _post(self, body: Json, deadline: float) -> _Response:
        with self._client.stream("POST", self._url, content=json.encode(body)) as response:
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_BODY_BYTES or time.monotonic() > deadline:
                    raise ModelError(f"The answer from {self._url} is over {MAX_BODY_BYTES >> 20} MiB, or too slow.")
            return _Response(response.status_code, response.headers.get("retry-after", ""), bytes(data))

    def _refusal(self, response: _Response, usual_pause: float) -> _FailedRequest:
        message = response.body.decode(errors="replace")
        without_key = message.replace(self._key, REDACTED) if self._key else message
        cause = f"it answered {response.status}: {printable(excerpt(without_key, _QUOTED_CHARS))}"
        may_pass = response.status >= httpx2.codes.INTERNAL_SERVER_ERROR or response.status in _PASSING_STATUSES
        if not may_pass and not self._adapt_to(message):
            return _FailedRequest(cause, None)
        if response.retry_after.isdecimal():
            return _FailedRequest(cause, min(float(response.retry_after), _LONGEST_PAUSE))
        return _FailedRequest(cause, usual_pause)

    def _address(self, base: str) -> str:
        """Return the URL to post to, whether or not `base` has the route already."""
        return base.removesuffix(self._route) + self._route

    def _adapt_to(self, refusal: str) -> bool:
        """Change later requests so as to avoid this refusal, and say whether that could be done."""
        return False

    def _headers(self) -> dict[str, str]:
        raise NotImplementedError

    def _body(self, fixed: str, changing: str) -> Json:
        raise NotImplementedError

    def _read(self, answer: Json) -> Reply:
        raise NotImplementedError


class OpenAIModel(_Endpoint):
    """A model on any server with `/chat/completions`. `base_url` usually ends in `/v1`."""

    _route = "/chat/completions"
    _has_json_mode = True

    def _headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self._key}"} if self._key else {}

    def _body(self, fixed: str, changing: str) -> Json:
        body: Json = {"messages": [{"role": "system", "content": fixed}, {"role": "user", "content": changing}]}
        if self._has_json_mode:
            body["response_format"] = {"type": "json_object"}
        return body

    def _adapt_to(self, refusal: str) -> bool:
        if self._has_json_mode and "response_format" in refusal:
            self._has_json_mode = False
            return True
        return False

    def _read(self, answer: Json) -> Reply:
        text = answer["choices"][0]["message"].get("content") or ""
        usage = answer.get("usage") or {}
        if not usage.get("prompt_tokens"):
            return Reply(text)
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        tokens = _tokens(
            input=usage["prompt_tokens"] - cached,
            cache_read=cached,
            cache_write=0,
            output=usage.get("completion_tokens"),
        )
        return Reply(text, tokens)


class AnthropicModel(_Endpoint):
    """A model behind Anthropic's Messages API. The part of the input that never changes is marked for its cache."""

    _route = "/v1/messages"

    def _address(self, base: str) -> str:
        return f"{base.removesuffix('/v1').removesuffix(self._route)}{self._route}"

    def _headers(self) -> dict[str, str]:
        headers = {"anthropic-version": "2023-06-01"}
        if self._key:
            headers["x-api-key"] = self._key
        return headers

    def _body(self, fixed: str, changing: str) -> Json:
        system = [{"type": "text", "text": fixed, "cache_control": {"type": "ephemeral"}}]
        return {"max_tokens": 8192, "system": system, "messages": [{"role": "user", "content": changing}]}

    def _read(self, answer: Json) -> Reply:
        text = "".join(block["text"] for block in answer["content"] if block["type"] == "text")
        usage = answer.get("usage")
        if not usage:
            return Reply(text)
        tokens = _tokens(
            input=usage.get("input_tokens"),
            cache_read=usage.get("cache_read_input_tokens"),
            cache_write=usage.get("cache_creation_input_tokens"),
            output=usage.get("output_tokens"),
        )
        return Reply(text, tokens)


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        names_server = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return names_server and not (parts.username or parts.password or parts.query)


def _pause_after(error: BaseException) -> float | bool:
    """Return how long to wait before another attempt, or False if there is to be none."""
    if isinstance(error, _FailedRequest) and error.pause is not None:
        return error.pause
    return False


def _tokens(**counts: Any) -> Tokens | None:
    """Return the usage that a server reported, or None if any count makes no sense. One that is missing is 0."""
    given = [count for count in counts.values() if count is not None]
    if not all(type(count) is int and 0 <= count < _MAX_TOKEN_COUNT for count in given):
        return None
    return Tokens(**{name: count or 0 for name, count in counts.items()})
