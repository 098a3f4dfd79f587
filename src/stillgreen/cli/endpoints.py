"""The options that name a model's endpoint, and the client that they make."""

import logging
import os
from collections.abc import Callable
from typing import Any

import click

from stillgreen.cli.common import warn
from stillgreen.core.state_patch import Json, parse_json
from stillgreen.errors import ValidationError

_OPTIONS = (
    click.option("--base-url", metavar="URL", help="The model's endpoint."),
    click.option("--model"),
    click.option("--api", type=click.Choice(["openai", "anthropic"]), default="openai", show_default=True),
    click.option(
        "--api-key-env",
        default="STILLGREEN_API_KEY",
        metavar="NAME",
        show_default=True,
        help="The variable with the key.",
    ),
    click.option("--timeout", type=float, metavar="SECONDS", help="For one reply, with its retries. Default: 600."),
    click.option("--max-reply-tokens", type=click.IntRange(1), help="The longest reply, thinking included."),
    click.option("--temperature", type=float),
    click.option(
        "--reply-format",
        type=click.Choice(["auto", "schema", "strict", "json", "text"]),
        default="auto",
        show_default=True,
        help="What the endpoint is asked to enforce.",
    ),
    click.option("--field", "fields", multiple=True, metavar="KEY=JSON", help="A further field of every request."),
)
_NAMES = (
    "base_url",
    "model",
    "api",
    "api_key_env",
    "timeout",
    "max_reply_tokens",
    "temperature",
    "reply_format",
    "fields",
)


class _Warnings(logging.Handler):
    """Prints the library's warnings as the command line's own."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


_WARNINGS = _Warnings(logging.WARNING)


def endpoint_options(command: Callable[..., Any]) -> Any:
    """Add the options that `open_model` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def take_endpoint(options: Json) -> Json:
    """Remove the endpoint's options from those of a command, and return them."""
    return {name: options.pop(name) for name in _NAMES}


def names_model(endpoint: Json) -> bool:
    """Say whether the user has asked for a model."""
    return bool(endpoint["base_url"] or endpoint["model"])


def open_model(endpoint: Json) -> Any:
    """Make the client that the options describe, and show its warnings for as long as the command runs."""
    from stillgreen.skills.models import AnthropicModel, OpenAIModel

    if not (endpoint["base_url"] and endpoint["model"]):
        raise click.UsageError("A model needs both --base-url and --model.")
    log = logging.getLogger("stillgreen")
    log.addHandler(_WARNINGS)
    click.get_current_context().call_on_close(lambda: log.removeHandler(_WARNINGS))

    extra_body = dict(map(_field, endpoint["fields"]))
    if endpoint["temperature"] is not None:
        extra_body["temperature"] = endpoint["temperature"]
    settings = {name: endpoint[name] for name in ("timeout", "max_reply_tokens", "reply_format")}
    given = {name: value for name, value in settings.items() if value is not None}
    adapter = OpenAIModel if endpoint["api"] == "openai" else AnthropicModel
    key = os.environ.get(endpoint["api_key_env"])
    return adapter(endpoint["base_url"], endpoint["model"], key, extra_body=extra_body, **given)


def _field(given: str) -> tuple[str, Any]:
    """Read KEY=JSON. A bare word stands for itself, which spares quoting it twice."""
    key, equals, value = given.partition("=")
    if not (key and equals):
        raise click.UsageError("--field takes KEY=JSON, such as seed=1 or reasoning_effort=low.")
    try:
        return key, parse_json(value, f"The field {key}")
    except ValidationError:
        if value.lstrip().startswith(("{", "[", '"')):
            raise
        return key, value
