"""Options and output that every command shares."""

import os
import re
import sys
from contextlib import suppress
from typing import BinaryIO

import click
from msgspec import json

from stillgreen.errors import BudgetExceeded, InputError
from stillgreen.util.files import decode_text, write_private
from stillgreen.util.text import plain_line_ends, printable

#: In UTF-8: the C1 controls, and the marks that reorder text. JSON allows these raw, but a terminal obeys them.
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
    """Print JSON: indented for a terminal, and on one line for a pipe. With `sort` it is sorted and always indented."""
    data = json.encode(value, order="sorted" if sort else None)
    if sort or sys.stdout.isatty():
        data = json.format(data)
    if not data.isascii():
        data = _CONTROLS.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    sys.stdout.flush()
    sys.stdout.buffer.write(data + b"\n")
    sys.stdout.buffer.flush()


def warn(*messages: str, label: str = "Warning") -> None:
    """Print each message on a line of the standard error."""
    for message in messages:
        click.echo(f"{label}: {printable(message)}", err=True)


def read_text(name: str, most: int = 16 << 20) -> str:
    """Read a text file of at most `most` bytes, or with `-` the standard input. Raises InputError."""
    try:
        with open(name, "rb") if name != "-" else sys.stdin.buffer as file:
            data = _read_past(file, most)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > most:
        raise BudgetExceeded(f"{name} is over {most >> 20} MiB, the limit.")
    try:
        return plain_line_ends(decode_text(data))
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from None


def _read_past(file: BinaryIO, most: int) -> bytes:
    """Read to the end, or until there are more than `most` bytes. Blocks keep a high limit from costing memory."""
    data = bytearray()
    while block := file.read(1 << 20):
        data += block
        if len(data) > most:
            break
    return bytes(data)


def check_output(path: str) -> None:
    """Raise InputError if `path` is no place for a command's output.

    `--csv *.jsonl` is an easy slip, and must not cost a transcript or an export that was meant to be read.
    """
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"{path} cannot be written: its folder does not exist.")
    if os.path.isfile(path) and _is_session_record(path):
        raise InputError(f"{path} is a record of a session, and would be overwritten. Name another file.")


def _is_session_record(path: str) -> bool:
    from stillgreen.compat.reasonix import read_trajectory
    from stillgreen.hosts.discover import identify

    with suppress(InputError, OSError):
        if identify(path):
            return True
    with suppress(InputError):
        return bool(read_trajectory(path).total_tokens)
    return False


def write_output(path: str, data: bytes) -> None:
    """Write a file that the user named, for its owner alone. Raises InputError."""
    check_output(path)
    try:
        write_private(path, data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
