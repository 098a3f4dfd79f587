"""The files of a worktree, as its latest scan found them."""

import os
import time
from bisect import bisect_left
from functools import cached_property
from posixpath import normpath
from typing import Any

from msgspec import DecodeError, ValidationError, convert, json

from stillgreen.core.checks.packages import ROOT
from stillgreen.util.files import decode_text, read_bytes
from stillgreen.util.toml import EndlessKey, load_toml
from stillgreen.worktree.fingerprints import digest_of, stamp_of
from stillgreen.worktree.git import OutOfTime
from stillgreen.worktree.scan import Index

MAX_FILE_BYTES = 8 << 20
#: These parsers are written in Python. At these sizes, each takes about a second.
_MAX_MANIFEST_CHARS = {"toml": 1 << 20, "yaml": 128 << 10}


class Unreadable(Exception):
    """A file cannot be read or understood, or a limit is passed. It stays so until the files change."""


class Unsettled(Exception):
    """The time is up, or a file has changed since the scan. Another attempt may succeed."""


class Files:
    """Lists and reads files by their names from the root. What it reads is the content that the scan saw."""

    def __init__(self, root: str, index: Index, seconds: float) -> None:
        self.root = root
        self._index = index
        self._deadline = time.monotonic() + seconds

    @cached_property
    def names(self) -> list[str]:
        """List every file, in order."""
        files = self._index.files
        names = files.keys() - self._index.extras if self._index.extras else files
        return sorted(os.fsdecode(b"\0".join(names)).split("\0"))

    def __contains__(self, name: str) -> bool:
        return os.fsencode(name) in self._index.files

    def under(self, folder: str) -> list[str]:
        """List the files in a folder, at any depth."""
        return self.names if folder == ROOT else starting_with(self.names, f"{folder}/")

    def version(self, name: str) -> str:
        """Return a text that differs whenever a file's content does."""
        stamp, digest = self._index.files[os.fsencode(name)]
        return digest or str(stamp)

    def is_file(self, name: str) -> bool:
        """Say whether a name is that of a file, or of a link to one."""
        return os.path.isfile(f"{self.root}/{name}")

    def link_target(self, name: str) -> str | None:
        """Return where a symbolic link leads, from the root, or None if the file is no link."""
        self.check_time()
        path = f"{self.root}/{name}"
        if not os.path.islink(path):
            return None
        try:
            target = os.path.join(os.path.realpath(os.path.dirname(path)), os.readlink(path))
            relative = os.path.relpath(target, self.root)
        except (OSError, ValueError):
            raise Unsettled from None
        self._confirm(name)
        return relative.replace(os.sep, "/")

    def text(self, name: str, errors: str = "strict") -> str:
        """Read a file. Raises Unreadable or Unsettled."""
        self.check_time()
        try:
            data = read_bytes(f"{self.root}/{name}", MAX_FILE_BYTES)
            self._confirm(name)
            return decode_text(data, errors)
        except OSError as error:
            self._confirm(name)
            raise Unreadable(f"{name} cannot be read: {error.strerror}") from None
        except UnicodeError:
            raise Unreadable(f"{name} is not UTF-8, UTF-16 or UTF-32 text") from None

    def manifest(self, name: str, shape: Any) -> Any:
        """Read a JSON, TOML or YAML file into a record of the type `shape`. Raises Unreadable or Unsettled."""
        text = self.text(name)
        form = name.rpartition(".")[2]
        if len(text) > (limit := _MAX_MANIFEST_CHARS.get(form, MAX_FILE_BYTES)):
            raise Unreadable(f"{name} is larger than {limit >> 10:,} KiB")
        try:
            return convert(_parsed(text, form), shape)
        except ValidationError as error:
            raise Unreadable(f"{name} is not as expected: {error}") from None
        except EndlessKey as error:
            raise Unreadable(f"{name} has {error}") from None
        except (DecodeError, ValueError, RecursionError):
            raise Unreadable(f"{name} is not valid {form.upper()}") from None

    def check_time(self) -> None:
        """Raise Unsettled if the time is up."""
        if time.monotonic() > self._deadline:
            raise Unsettled

    def _confirm(self, name: str) -> None:
        """Raise Unsettled if a file is no longer as the scan found it, since what is read is kept under its digest."""
        stamp, digest = self._index.files[os.fsencode(name)]
        path = os.fsencode(f"{self.root}/{name}")
        try:
            is_same = stamp_of(path) == stamp or (digest and digest_of(path, self._deadline) == digest)
        except OutOfTime:
            is_same = False
        if not is_same:
            raise Unsettled


def starting_with(ordered: list[str], prefix: str) -> list[str]:
    """Pick from a sorted list the names that begin with `prefix`."""
    return ordered[bisect_left(ordered, prefix) : bisect_left(ordered, prefix + "\U0010ffff")]


def folder_of(name: str) -> str:
    """Return the folder that holds a file or a folder."""
    return name.rpartition("/")[0] or ROOT


def folders_above(name: str) -> list[str]:
    """List the folders that hold a file or a folder, from the nearest to the root."""
    folders = []
    while name != ROOT:
        name = folder_of(name)
        folders.append(name)
    return folders


def joined(folder: str, path: str) -> str:
    """Return a path that is written in `folder`, from the root. One outside the root begins with `..` or `/`."""
    path = path.replace("\\", "/")
    return normpath(path if path.startswith("/") else f"{folder}/{path}")


def is_within(name: str, folder: str) -> bool:
    """Say whether a name from the root is `folder`, or lies below it."""
    return folder in (ROOT, name) or name.startswith(f"{folder}/")


def _parsed(text: str, form: str) -> Any:
    """Raises ValueError or DecodeError. The parser of YAML is slow to load, and most hooks do not need it."""
    if form == "toml":
        return load_toml(text)
    if form == "json":
        return json.decode(text)
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise ValueError from error
