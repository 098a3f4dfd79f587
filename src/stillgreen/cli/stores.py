"""What the commands for skills, runs, tasks and artifacts share."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from msgspec import json

from stillgreen.cli.common import PATH, json_option, print_json, read_text
from stillgreen.cli.views import keep_spaces
from stillgreen.core.state_patch import parse_json
from stillgreen.skills.store import Store
from stillgreen.store.database import open_database, store_location
from stillgreen.util.locations import project_root

store_option = click.option(
    "--store", type=PATH, metavar="FILE|URL", help="Default: $STILLGREEN_STORE, or else the project's own."
)


def _owner() -> str:
    from stillgreen.skills.native import default_owner

    return default_owner()


owner_option = click.option("--owner", default=_owner, help="Default: $STILLGREEN_OWNER, the agent's host, or `user`.")


def with_store(
    lines: Callable[[Any], list[str]] | None = None, *, creates: bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Hands a command the store, and prints what it returns: as JSON, or for people through `lines`."""

    def decorate(command: Callable[..., Any]) -> Any:
        @store_option
        @json_option
        @wraps(command)
        def invoke(store: str | None, as_json: bool, **options: Any) -> None:
            with Store(open_database(store_location(store, project_root(".")), create=creates)) as opened:
                result = command(opened, **options)
            show(result, as_json, lines)

        return invoke

    return decorate


def show(result: Any, as_json: bool, lines: Callable[[Any], list[str]] | None = None) -> None:
    if as_json:
        print_json(result)
    else:
        click.echo("\n".join(keep_spaces(part) for line in (lines or fields)(result) for part in line.split("\n")))


def fields(result: dict[str, Any]) -> list[str]:
    width = max(map(len, result), default=0) + 2
    return [
        f"{key:{width}}{value if isinstance(value, str) else json.encode(value).decode()}"
        for key, value in result.items()
    ]


def read_json(given: str | None, what: str, *, or_text: bool = False) -> Any:
    """Inline JSON, `-` for the standard input, or `@FILE`. Where it must be JSON, a bare file's name works too."""
    if given is None:
        return None
    is_file = given == "-" or given.startswith("@") or (not or_text and os.path.isfile(given))
    text = read_text(given.removeprefix("@")) if is_file else given
    return text if or_text and not text.lstrip().startswith(("{", "[")) else parse_json(text, what)
