"""Models behind OpenAI-compatible and Anthropic endpoints. Each step is one stateless request."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from msgspec import json

from stillgreen.core.events import Tokens
from stillgreen.core.state_patch import Json, parse_json
from stillgreen.errors import ModelRefused, ReplyCutOff, ReplyFiltered, ValidationError
from stillgreen.skills.decisions.forms import Context
from stillgreen.skills.decisions.subsets import OMITTED, Inexpressible, closed, without_omitted
from stillgreen.skills.endpoints import RESUMABLE, Endpoint, ReplyFormat
from stillgreen.skills.protocol import Reply
from stillgreen.util.text import contains_any

_MAX_TOKEN_COUNT = 10**13
_OPENAI_DOMAINS = (".openai.com", ".openai.azure.com")
#: A refusal with one of these words is of the schema, so the server may still have a JSON mode.
_SCHEMA_WORDS = ("schema", "grammar", "samplers", "json_object", "response_format type")
#: The Messages API needs a limit.
_ANTHROPIC_REPLY_TOKENS = 8192
_NOT_ENFORCED = (
    "The model at {url} cannot be held to the reply's schema, which allows values or keys that it does not name. "
    "Its replies are still checked."
)
_RAISE_THE_LIMIT = "Raise --max-reply-tokens, or the server's context size."


class OpenAIModel(Endpoint):
    """A model on any server with `/chat/completions`. `base_url` usually ends in `/v1`."""

    _route = "/chat/completions"

    def _is_openai(self) -> bool:
        return (urlsplit(self._url).hostname or "").endswith(_OPENAI_DOMAINS)

    def _usual_format(self) -> ReplyFormat:
        return "strict" if self._is_openai() else "schema"

    def _lesser_format(self, refused: ReplyFormat, cause: str) -> ReplyFormat:
        return "json" if refused != "json" and contains_any(cause.lower(), _SCHEMA_WORDS) else "text"

    def _format_fields(self, reply_format: ReplyFormat, context: Json) -> Json:
        if reply_format == "text" or "response_format" in self._fields:
            return {}
        if reply_format == "json" or not isinstance(context, Context):
            return {"response_format": {"type": "json_object"}}
        described = self._strict_schema(context) if reply_format == "strict" else {"schema": context.exact_schema()}
        return {"response_format": {"type": "json_schema", "json_schema": {"name": "reply"} | described}}

    def _strict_schema(self, context: Context) -> Json:
        schema = context.flat_schema()
        try:
            return {"strict": True, "schema": closed(schema, requires_all=True)}
        except Inexpressible:
            self._warn(_NOT_ENFORCED.format(url=self._url))
            return {"strict": False, "schema": schema}

    def _headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self._key}"} if self._key else {}

    def _body(self, fixed: str, changing: str) -> Json:
        body: Json = {"messages": [{"role": "system", "content": fixed}, {"role": "user", "content": changing}]}
        if self._max_reply_tokens:
            # OpenAI's reasoning models refuse the older name, and some other servers know no newer one.
            body["max_completion_tokens" if self._is_openai() else "max_tokens"] = self._max_reply_tokens
        return body

    def _read(self, answer: Json) -> Reply:
        choice = answer["choices"][0]
        usage = _openai_usage(answer.get("usage") or {})
        reason = choice.get("finish_reason")
        if reason == "content_filter":
            raise ReplyFiltered(f"A content filter at {self._url} withheld the reply. {RESUMABLE}", usage)
        if refusal := choice["message"].get("refusal"):
            raise ModelRefused(f"The model at {self._url} refused: {self._quoted(refusal)} {RESUMABLE}", usage)
        if reason == "length":
            raise ReplyCutOff(f"The reply from {self._url} was cut off. {_RAISE_THE_LIMIT} {RESUMABLE}", usage)
        content = choice["message"].get("content") or ""
        text = content if isinstance(content, str) else _text_of(content)
        return Reply(_restored(text) if self._format == "strict" else text, usage)


class AnthropicModel(Endpoint):
    """A model behind Anthropic's Messages API. The part of the input that never changes is marked for its cache."""

    _route = "/v1/messages"

    def _address(self, base: str) -> str:
        return f"{base.removesuffix('/v1').removesuffix(self._route)}{self._route}"

    def _format_fields(self, reply_format: ReplyFormat, context: Json) -> Json:
        if reply_format in ("json", "text") or not isinstance(context, Context):  # this API has no JSON mode
            return {}
        try:
            schema = closed(context.flat_schema(), requires_all=False)
        except Inexpressible:
            self._warn(_NOT_ENFORCED.format(url=self._url))
            return {}
        return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}

    def _headers(self) -> dict[str, str]:
        headers = {"anthropic-version": "2023-06-01"}
        if self._key:
            headers["x-api-key"] = self._key
        return headers

    def _body(self, fixed: str, changing: str) -> Json:
        return {
            "max_tokens": self._max_reply_tokens or _ANTHROPIC_REPLY_TOKENS,
            "system": [{"type": "text", "text": fixed, "cache_control": {"type": "ephemeral"}}],
            "messages": [{"role": "user", "content": changing}],
        }

    def _read(self, answer: Json) -> Reply:
        text = _text_of(answer["content"])
        usage = _anthropic_usage(answer.get("usage") or {})
        reason = answer.get("stop_reason")
        if reason == "refusal":
            explanation = (answer.get("stop_details") or {}).get("explanation") or text or "It gave no reason."
            raise ModelRefused(f"The model at {self._url} refused: {self._quoted(explanation)} {RESUMABLE}", usage)
        if reason == "max_tokens":
            raise ReplyCutOff(f"The reply from {self._url} was cut off. Raise --max-reply-tokens. {RESUMABLE}", usage)
        if reason == "model_context_window_exceeded":
            raise ReplyCutOff(f"The reply from {self._url} was cut off by a full context window. {RESUMABLE}", usage)
        return Reply(text, usage)


def _text_of(blocks: list[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _restored(text: str) -> str:
    """Return a strict reply without the properties that it had to give, and meant to leave out."""
    if OMITTED in text:
        with suppress(ValidationError):  # the loop will say what is wrong with it
            return json.encode(without_omitted(parse_json(text, "The reply"))).decode()
    return text


def _openai_usage(usage: Json) -> Tokens | None:
    if not usage.get("prompt_tokens"):
        return None
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or 0
    written = details.get("cache_write_tokens") or 0
    return _tokens(
        input=usage["prompt_tokens"] - cached - written,
        cache_read=cached,
        cache_write=written,
        output=usage.get("completion_tokens"),
    )


def _anthropic_usage(usage: Json) -> Tokens | None:
    if not usage:
        return None
    return _tokens(
        input=usage.get("input_tokens"),
        cache_read=usage.get("cache_read_input_tokens"),
        cache_write=usage.get("cache_creation_input_tokens"),
        output=usage.get("output_tokens"),
    )


def _tokens(**counts: Any) -> Tokens | None:
    """Return the usage that a server reported, or None if any count makes no sense. One that is missing is 0."""
    given = [count for count in counts.values() if count is not None]
    if not all(type(count) is int and 0 <= count < _MAX_TOKEN_COUNT for count in given):
        return None
    return Tokens(**{name: count or 0 for name, count in counts.items()})
