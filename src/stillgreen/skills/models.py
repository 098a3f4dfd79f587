"""Models behind OpenAI-compatible and Anthropic endpoints. Each step is one stateless request."""

import random
import time
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2
from msgspec import DecodeError, json

from stillgreen.core.events import Tokens
from stillgreen.core.state_patch import Json
from stillgreen.errors import ModelError, ValidationError
from stillgreen.skills.protocol import CHANGING, Reply
from stillgreen.util.redact import excerpt
from stillgreen.util.text import printable

MAX_BODY_BYTES = 4 << 20
_LONGEST_PAUSE = 30.0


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
        """`fields`, such as `temperature`, are added to every request."""
        try:
            parts = urlsplit(base_url)
            is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_usable = False
        if not is_usable or parts.username or parts.password or parts.query:
            raise ValidationError("The base URL must be http(s)://host/path, with no credentials or query in it.")
        self._key = (api_key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValidationError("The API key has characters that no key has.")
        self._url = self._address(base_url.rstrip("/"))
        self._fields, self._timeout, self._retries = {"model": model} | fields, timeout, retries
        self._client = httpx2.Client(
            timeout=timeout, trust_env=False, headers={"content-type": "application/json"} | self._headers()
        )

    def __call__(self, context: Json) -> Reply:
        fixed = json.encode({key: value for key, value in context.items() if key not in CHANGING}).decode()
        changing = json.encode({key: value for key, value in context.items() if key in CHANGING}).decode()
        limit = time.monotonic() + self._timeout
        for attempt in range(self._retries + 1):
            pause = min(0.5 * 2**attempt, _LONGEST_PAUSE) * random.uniform(0.75, 1)
            try:
                status, asked, data = self._post(self._body(fixed, changing) | self._fields, limit)
                if status == 200:
                    return self._read(json.decode(data))
                said = data.decode(errors="replace")
                why = (
                    f"it answered {status}: {printable(excerpt(said.replace(self._key or chr(0), '[redacted]'), 300))}"
                )
                if status < 500 and status not in (408, 409, 429) and not self._adapts(said):
                    break
                pause = min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause
            except httpx2.HTTPError as error:
                why = f"it could not be reached ({type(error).__name__})"
            except (DecodeError, UnicodeError, LookupError, TypeError, AttributeError):
                why = "its answer is not in the form of that API"
            if attempt == self._retries or time.monotonic() + pause > limit:
                break
            time.sleep(pause)
        raise ModelError(f"The model at {self._url} failed: {why}. The run is unchanged, and can be resumed.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def _post(self, body: Json, limit: float) -> tuple[int, str, bytes]:
        with self._client.stream("POST", self._url, content=json.encode(body)) as response:
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_BODY_BYTES or time.monotonic() > limit:
                    raise ModelError(f"The answer from {self._url} is over {MAX_BODY_BYTES >> 20} MiB, or too slow.")
            return response.status_code, response.headers.get("retry-after", ""), bytes(data)

    def _address(self, base: str) -> str:
        return base.removesuffix(self._route) + self._route

    def _adapts(self, refusal: str) -> bool:
        return False

    def _headers(self) -> dict[str, str]:
        raise NotImplementedError

    def _body(self, fixed: str, changing: str) -> Json:
        raise NotImplementedError

    def _read(self, answer: Json) -> Reply:
        raise NotImplementedError


class OpenAIModel(_Endpoint):
    """Any server with `/chat/completions`. `base_url` usually ends in `/v1`."""

    _route = "/chat/completions"
    _has_json_mode = True

    def _headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self._key}"} if self._key else {}

    def _body(self, fixed: str, changing: str) -> Json:
        messages = [{"role": "system", "content": fixed}, {"role": "user", "content": changing}]
        return {"messages": messages} | ({"response_format": {"type": "json_object"}} if self._has_json_mode else {})

    def _adapts(self, refusal: str) -> bool:
        adapts = self._has_json_mode and "response_format" in refusal
        self._has_json_mode &= not adapts
        return adapts

    def _read(self, answer: Json) -> Reply:
        usage = answer.get("usage") or {}
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        counts = (
            (usage["prompt_tokens"] - cached, cached, 0, usage.get("completion_tokens"))
            if usage.get("prompt_tokens")
            else None
        )
        return Reply(answer["choices"][0]["message"].get("content") or "", _tokens(counts))


class AnthropicModel(_Endpoint):
    """Anthropic's Messages API. The part of the input that never changes is marked for its cache."""

    _route = "/v1/messages"

    def _address(self, base: str) -> str:
        return super()._address(base.removesuffix("/v1"))

    def _headers(self) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": self._key} if self._key else {})

    def _body(self, fixed: str, changing: str) -> Json:
        system = [{"type": "text", "text": fixed, "cache_control": {"type": "ephemeral"}}]
        return {"max_tokens": 8192, "system": system, "messages": [{"role": "user", "content": changing}]}

    def _read(self, answer: Json) -> Reply:
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        counts = tuple(answer["usage"].get(name) for name in names) if answer.get("usage") else None
        return Reply("".join(block["text"] for block in answer["content"] if block["type"] == "text"), _tokens(counts))


def _tokens(counts: tuple[Any, ...] | None) -> Tokens | None:
    usable = counts and all(count is None or (type(count) is int and 0 <= count < 10**13) for count in counts)
    return Tokens(*(count or 0 for count in counts)) if counts and usable else None
