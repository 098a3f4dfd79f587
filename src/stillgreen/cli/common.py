"""Options and output that every command shares."""

import os
import re
import sys

import click
from msgspec import json

from stillgreen.core.errors import BudgetExceeded, InputError
from stillgreen.core.text import printable

_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")

EXAMPLES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "examples")

conversation_option = click.option(
    "--no-conversation", is_flag=True, help="Leave out what the user and the agent said, and the goal with it."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
run_option = click.option("--run", "run_id", metavar="ID", help="Of this run of a skill, or this task.")
config_option = click.option("--config", metavar="FILE", help="Settings that win over the user's and the project's.")


def print_json(value: object) -> None:
    """Indented for a terminal, on one line for a pipe."""
    data = json.encode(value)
    if sys.stdout.isatty():
        data = json.format(data)
    if not data.isascii():  # JSON allows these raw, but a terminal obeys them
        data = _CONTROLS.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    sys.stdout.flush()
    sys.stdout.buffer.write(data + b"\n")
    sys.stdout.buffer.flush()


def warn(*messages: str, label: str = "Warning") -> None:
    for message in messages:
        click.echo(f"{label}: {printable(message)}", err=True)


def read_text(name: str, most: int = 16 << 20) -> str:
    """A file, or with `-` the standard input."""
    from stillgreen.config import decode_text

    try:
        with open(name, "rb") if name != "-" else sys.stdin.buffer as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > most:
        raise BudgetExceeded(f"{name} is over {most >> 20} MiB, the limit.")
    return decode_text(data)
