"""Options and output that every command shares."""

import os
import re
import sys
from contextlib import suppress

import click
from msgspec import json

from stillgreen.errors import BudgetExceeded, InputError
from stillgreen.util.files import write_private
from stillgreen.util.text import printable

_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")

EXAMPLES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "examples")

#: Its type checks nothing, but has the shell complete it.
PATH = click.Path(readable=False)

conversation_option = click.option(
    "--no-conversation", is_flag=True, help="Leave out prompts, closing messages and sessions' goals."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
run_option = click.option("--run", "run_id", metavar="ID", help="Of this run of a skill, or this task.")
config_option = click.option(
    "--config", type=PATH, metavar="FILE", help="Settings that win over the user's and the project's."
)


def print_json(value: object, *, sort: bool = False) -> None:
    """Indented for a terminal, on one line for a pipe. `sort` gives Reasonix's form: sorted, and always indented."""
    data = json.encode(value, order="sorted" if sort else None)
    if sort or sys.stdout.isatty():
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
            data = bytearray()
            while len(data) <= most and (block := file.read(1 << 20)):
                data += block
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > most:
        raise BudgetExceeded(f"{name} is over {most >> 20} MiB, the limit.")
    return decode_text(bytes(data))


def check_output(path: str) -> None:
    """`--csv *.jsonl` is an easy slip, and must not cost a transcript or an export that was meant to be read."""
    from stillgreen.compat.reasonix import read_trajectory
    from stillgreen.hosts.discover import identify

    if not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"{path} cannot be written: its folder does not exist.")
    is_record = False
    if os.path.isfile(path):
        with suppress(InputError, OSError):
            is_record = bool(identify(path))
        with suppress(InputError):
            is_record = is_record or bool(read_trajectory(path).total_tokens)
    if is_record:
        raise InputError(f"{path} is a record of a session, and would be overwritten. Name another file.")


def write_output(path: str, data: bytes) -> None:
    check_output(path)
    try:
        write_private(path, data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
