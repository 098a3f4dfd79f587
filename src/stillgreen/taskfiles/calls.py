"""What every reader of task files shares: the call that it is asked about, the way to read a file, and the limits."""

import os
import shlex
from collections.abc import Iterable, Iterator

from msgspec import Struct

from stillgreen.util.files import read_text

MAX_FILE_BYTES = 256 * 1024
#: How deep tasks may depend on tasks, variables on variables, and files include files.
MAX_DEPTH = 16
#: How many tasks one call may reach.
MAX_TASKS = 200


class NotUnderstood(Exception):
    """The files do not say for sure what a call runs."""


class Invocation(Struct, frozen=True):
    """One call of a task runner or a script."""

    program: str
    words: list[str]
    directory: str
    #: The variables that the command set before it or for it.
    variables: dict[str, str]
    #: When the call began, or 0 if it is about to.
    started_ns: int

    def read(self, path: str) -> str:
        """Return a file's text as the call saw it."""
        try:
            if not os.path.isfile(path) or 0 < self.started_ns < os.stat(path).st_mtime_ns:
                raise NotUnderstood
            return read_text(path, MAX_FILE_BYTES).replace("\r\n", "\n")
        except (OSError, ValueError) as error:
            raise NotUnderstood from error

    def environment(self) -> dict[str, str]:
        """Return the variables that the call had. It inherits ours, since one host starts both."""
        return {**os.environ, **self.variables}


def existing(folder: str, names: Iterable[str]) -> list[str]:
    """Return the paths of those of `names` that are files in `folder`."""
    return [f"{folder}/{name}" for name in names if os.path.isfile(f"{folder}/{name}")]


def folders_upwards(folder: str) -> Iterator[str]:
    """Yield a folder and those that hold it, in which task runners look for their files."""
    if not os.path.isdir(folder):
        return
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield parent
        folder = parent


def nearest(folder: str, names: Iterable[str]) -> str:
    """Return the closest file with one of `names`, in `folder` or above it."""
    for each in folders_upwards(folder):
        if found := existing(each, names):
            return found[0]
    raise NotUnderstood


def with_arguments(script: str, arguments: list[str]) -> str:
    """Return a script with a call's arguments at its end, where npm and mise put them."""
    return f"{script.rstrip()} {shlex.join(arguments)}" if arguments else script
