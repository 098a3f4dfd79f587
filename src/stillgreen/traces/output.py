"""Writes the folder of files that `export` or `replay` makes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from msgspec import json

from stillgreen.errors import InputError
from stillgreen.util.files import DRAFT_SUFFIX, AtomicFile


class Output:
    """The files that are being written, by name."""

    def __init__(self, files: dict[str, AtomicFile]) -> None:
        self._files = files

    def line(self, name: str, value: object) -> None:
        """Add a value to a file of JSON Lines."""
        self._files[name].write(json.encode(value) + b"\n")

    def document(self, name: str, value: object) -> None:
        """Write a value as indented JSON."""
        self._files[name].write(json.format(json.encode(value)) + b"\n")

    def text(self, name: str, text: str) -> None:
        """Write plain text."""
        self._files[name].write(text.encode())


@contextmanager
def writing(folder: str, names: Iterable[str], inputs: Iterable[str | None] = ()) -> Iterator[Output]:
    """Open owner-only files in a folder, none of which replaces an older one until all are complete.

    Raises InputError if one of them is among `inputs`, or cannot be written.
    """
    paths = {name: os.path.join(folder, name) for name in names}
    for given in inputs:
        if given and any(_is_same_file(given, path) for path in paths.values()):
            raise InputError(
                f"Writing to {folder} would overwrite the input {given}. Choose another folder with --out."
            )
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        # All are finished in a folder of drafts, so that a full disk shows before any older file is replaced.
        with TemporaryDirectory(DRAFT_SUFFIX, dir=folder) as drafts:
            with ExitStack() as stack:
                yield Output({name: stack.enter_context(AtomicFile(os.path.join(drafts, name))) for name in paths})
            for name, path in paths.items():
                os.replace(os.path.join(drafts, name), path)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Choose another folder with --out.") from None


def _is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)
