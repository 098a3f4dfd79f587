"""What the commands for skills, runs, tasks and artifacts share."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from msgspec import json

from stillgreen.cli.common import PATH, json_option, print_json, read_text
from stillgreen.core.state_patch import parse_json
from stillgreen.skills.store import Store
from stillgreen.store.runs import open_database, store_location
from stillgreen.util.locations import project_root
from stillgreen.util.text import keep_spaces

#: Renders what a command returns, for people.
Lines = Callable[[Any], list[str]]

store_option = click.option(
    "--store", type=PATH, metavar="FILE|URL", help="Default: $STILLGREEN_STORE, or else the project's own."
)


def _default_owner() -> str:
    from stillgreen.skills.native import default_owner

    return default_owner()


owner_option = click.option(
    "--owner", default=_default_owner, help="Default: $STILLGREEN_OWNER, the agent's host, or `user`."
)


def with_store(lines: Lines | None = None, *, creates: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Hand a command the open store, and print what it returns: as JSON, or for people through `lines`.

    Without `creates`, a store that does not exist reads as empty and is not made.
    """

    def decorate(command: Callable[..., Any]) -> Any:
        @store_option
        @json_option
        @wraps(command)
        def invoke(store: str | None, as_json: bool, **options: Any) -> None:
            location = store_location(store, project_root("."))
            with Store(open_database(location, create=creates)) as opened:
                result = command(opened, **options)
            show(result, as_json, lines)

        return invoke

    return decorate


def show(result: Any, as_json: bool, lines: Lines | None = None) -> None:
    """Print a result as JSON, or for people through `lines`, which by default gives a line to each field."""
    if as_json:
        print_json(result)
        return
    text = "\n".join((lines or fields)(result))
    click.echo("\n".join(map(keep_spaces, text.split("\n"))))


def fields(result: dict[str, Any]) -> list[str]:
    """Render a dict as two columns."""
    width = max(map(len, result), default=0) + 2
    lines = []
    for key, value in result.items():
        text = value if isinstance(value, str) else json.encode(value).decode()
        lines.append(f"{key:{width}}{text}")
    return lines


def read_json(given: str, what: str) -> Any:
    """Parse an argument that is inline JSON, `-` for the standard input, `@FILE`, or the bare name of a file."""
    is_file = _names_input(given) or os.path.isfile(given)
    return parse_json(read_text(given.removeprefix("@")) if is_file else given, what)


def read_observation(given: str | None) -> Any:
    """Read an observation that is inline, `-` or `@FILE`. It is text, unless it starts as an object or a list does."""
    if given is None:
        return None
    text = read_text(given.removeprefix("@")) if _names_input(given) else given
    is_json = text.lstrip().startswith(("{", "["))
    return parse_json(text, "The observation") if is_json else text


def _names_input(given: str) -> bool:
    return given == "-" or given.startswith("@")
