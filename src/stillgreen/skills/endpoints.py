"""What every model behind HTTP shares: connections, retries, and falling back when a server refuses a format."""

import logging
import math
import random
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple, Self, get_args
from urllib.parse import urlsplit

import httpx2
from msgspec import DecodeError, json

from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import ModelError, ReplyFiltered, ValidationError
from stillgreen.skills.protocol import CHANGING, Reply
from stillgreen.util.redact import REDACTED, excerpt
from stillgreen.util.retries import attempts
from stillgreen.util.text import contains_any, printable

MAX_BODY_BYTES = 4 << 20
#: As in the vendors' own clients. A model that thinks, or one on a CPU, can take minutes.
DEFAULT_TIMEOUT = 600
ReplyFormat = Literal["auto", "schema", "strict", "json", "text"]
RESUMABLE = "The run is unchanged, and can be resumed."
_LONGEST_TIMEOUT = 10**6
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
#: Each pause is cut to a random share of itself, down to this, so that workers do not all come back at once.
_LEAST_SHARE_OF_PAUSE = 0.75
#: Besides the server's own errors: a time-out, a conflict, and too many requests.
_PASSING_STATUSES = (408, 409, 429)
#: Those with which servers refuse a format. llama.cpp answers 500 to some schemas.
_FORMAT_STATUSES = (400, 422, 500, 501)
_FORMAT_WORDS = ("response_format", "output_config", "schema", "grammar", "structured output", "json mode", "samplers")
_FILTER_WORDS = ("content_filter", "content_policy_violation", "content filtering policy")
_QUOTED_CHARS = 300
_log = logging.getLogger("stillgreen")


class _Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class _FailedRequest(Exception):
    """A request gave no reply. `pause` is how long to wait before another, or None if no other would do better."""

    def __init__(self, cause: str, pause: float | None) -> None:
        super().__init__(cause)
        self.pause = pause


class _FormatRefused(Exception):
    """The server will not hold a reply to the format that was asked for."""


class Endpoint:
    """Connections are pooled until `close`. Redirects and proxy settings are not followed."""

    _route = ""

    def __init__(
        self,
        base_url: str,
        model: str,
        api_key: str | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        retries: int = 4,
        max_reply_tokens: int | None = None,
        reply_format: ReplyFormat = "auto",
        extra_body: Json | None = None,
        **fields: Any,
    ) -> None:
        """Set up the client. `fields`, such as `temperature`, are added to every request, and so is `extra_body`."""
        if not _is_plain_url(base_url):
            raise ValidationError("The base URL must be http(s)://host/path, with no credentials or query in it.")
        self._key = (api_key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValidationError("The API key has characters that no key has.")
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise ValidationError(f"The time-out must be above 0, and at most {_LONGEST_TIMEOUT:,} seconds.")
        if reply_format not in get_args(ReplyFormat):
            raise ValidationError(f"`reply_format` must be one of {', '.join(get_args(ReplyFormat))}.")
        #: The seconds that one call may take, with its retries.
        self.timeout = timeout
        self._url = self._address(base_url.rstrip("/"))
        self._fields = {"model": model} | fields | validated_json(extra_body or {}, "An extra field")
        if self._fields.get("stream"):
            raise ValidationError("A reply is read whole, so the field `stream` cannot be set.")
        self._retries = retries
        self._max_reply_tokens = max_reply_tokens
        self._format = self._usual_format() if reply_format == "auto" else reply_format
        self._warnings: set[str] = set()
        headers = {"content-type": "application/json"} | self._headers()
        self._client = httpx2.Client(timeout=timeout, trust_env=False, headers=headers)

    def __call__(self, context: Json) -> Reply:
        """Ask the model, trying again after a passing fault until the retries or the time-out run out."""
        fixed = json.encode({key: value for key, value in context.items() if key not in CHANGING}).decode()
        changing = json.encode({key: value for key, value in context.items() if key in CHANGING}).decode()
        deadline = time.monotonic() + self.timeout
        while True:
            reply_format = self._format
            format_fields = self._format_fields(reply_format, context)
            body = _merged(self._body(fixed, changing) | format_fields, self._fields)
            try:
                return self._request_with_retries(body, deadline, asks_format=bool(format_fields))
            except _FormatRefused as refusal:
                self._fall_back(reply_format, str(refusal))
            except _FailedRequest as failure:
                raise ModelError(f"The model at {self._url} failed: {failure}. {RESUMABLE}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the pooled connections."""
        self._client.close()

    def _request_with_retries(self, body: Json, deadline: float, *, asks_format: bool) -> Reply:
        most = self._retries + 1
        for attempt in attempts(_pause_after, most=most, first_pause=_FIRST_PAUSE, longest_pause=_LONGEST_PAUSE):
            with attempt:
                pause = attempt.next_wait * random.uniform(_LEAST_SHARE_OF_PAUSE, 1)
                try:
                    reply = self._request(body, deadline, pause, asks_format=asks_format)
                except _FailedRequest as failure:
                    raise _within_deadline(failure, deadline) from None
        return reply

    def _request(self, body: Json, deadline: float, usual_pause: float, *, asks_format: bool) -> Reply:
        try:
            response = self._post(body, deadline)
            if response.status == httpx2.codes.OK:
                return self._read(json.decode(response.body))
        except httpx2.ReadTimeout:
            raise _FailedRequest(f"it gave no answer within the time-out of {self.timeout:g} s", None) from None
        except httpx2.HTTPError as error:
            raise _FailedRequest(f"it could not be reached ({type(error).__name__})", usual_pause) from None
        except (DecodeError, UnicodeError, LookupError, TypeError, AttributeError):
            raise _FailedRequest("its answer is not in the form of that API", usual_pause) from None
        raise self._failure(response, usual_pause, asks_format=asks_format)

    def _post(self, body: Json, deadline: float) -> _Response:
        seconds_left = max(deadline - time.monotonic(), 0.001)
        with self._client.stream("POST", self._url, content=json.encode(body), timeout=seconds_left) as response:
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_BODY_BYTES or time.monotonic() > deadline:
                    raise ModelError(f"The answer from {self._url} is over {MAX_BODY_BYTES >> 20} MiB, or too slow.")
            return _Response(response.status_code, response.headers, bytes(data))

    def _failure(self, response: _Response, usual_pause: float, *, asks_format: bool) -> Exception:
        message = response.body.decode(errors="replace")
        cause = f"it answered {response.status}: {self._quoted(message)}"
        if response.status == httpx2.codes.BAD_REQUEST and contains_any(message.lower(), _FILTER_WORDS):
            return ReplyFiltered(f"A content filter at {self._url} blocked the request: {cause}. {RESUMABLE}")
        if asks_format and response.status in _FORMAT_STATUSES and contains_any(message.lower(), _FORMAT_WORDS):
            return _FormatRefused(cause)
        if not _should_retry(response):
            return _FailedRequest(cause, None)
        asked_pause = _asked_pause(response.headers)
        return _FailedRequest(cause, usual_pause if asked_pause is None else asked_pause)

    def _fall_back(self, refused: ReplyFormat, cause: str) -> None:
        """Ask for less from now on, and say so."""
        self._format = self._lesser_format(refused, cause)
        asked = "any JSON" if self._format == "json" else "plain text"
        self._warn(f"The model at {self._url} refused the reply's format, so it is now asked for {asked}: {cause}")

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            _log.warning("%s", message)

    def _quoted(self, text: str) -> str:
        """Return the start of what a server said, fit to be shown."""
        without_key = text.replace(self._key, REDACTED) if self._key else text
        return printable(excerpt(without_key, _QUOTED_CHARS))

    def _address(self, base: str) -> str:
        """Return the URL to post to, whether or not `base` has the route already."""
        return base.removesuffix(self._route) + self._route

    def _usual_format(self) -> ReplyFormat:
        return "strict"

    def _lesser_format(self, refused: ReplyFormat, cause: str) -> ReplyFormat:
        return "text"

    def _format_fields(self, reply_format: ReplyFormat, context: Json) -> Json:
        """Return the fields of a request that ask for a format. There are none for `text`."""
        raise NotImplementedError

    def _headers(self) -> dict[str, str]:
        raise NotImplementedError

    def _body(self, fixed: str, changing: str) -> Json:
        raise NotImplementedError

    def _read(self, answer: Json) -> Reply:
        raise NotImplementedError


def _merged(body: Json, fields: Json) -> Json:
    """Add the user's fields to a request. They win, but `output_config` holds both our format and their settings."""
    merged = body | fields
    if "output_config" in body and isinstance(fields.get("output_config"), dict):
        merged["output_config"] = body["output_config"] | fields["output_config"]
    return merged


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        names_server = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return names_server and not (parts.username or parts.password or parts.query)


def _should_retry(response: _Response) -> bool:
    advice = response.headers.get("x-should-retry")
    if advice in ("true", "false"):
        return advice == "true"
    return response.status >= httpx2.codes.INTERNAL_SERVER_ERROR or response.status in _PASSING_STATUSES


def _asked_pause(headers: Mapping[str, str]) -> float | None:
    """Return the seconds for which a server asks to be left alone, if it says."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return None


def _within_deadline(failure: _FailedRequest, deadline: float) -> _FailedRequest:
    """Make a failure final if its pause would outlast the time-out, since to come back sooner would be no use."""
    if failure.pause is None or time.monotonic() + failure.pause < deadline:
        return failure
    return _FailedRequest(f"{failure}; and a wait of {failure.pause:.3g} s would pass the time-out", None)


def _pause_after(error: BaseException) -> float | bool:
    """Return how long to wait before another attempt, or False if there is to be none."""
    if isinstance(error, _FailedRequest) and error.pause is not None:
        return error.pause
    return False
