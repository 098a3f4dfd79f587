"""Checks the entries of a manifest, and reads the files that they name."""

import os
import posixpath
import re

from msgspec import Struct

from stillgreen.context.render import KINDS, Source, digest_of
from stillgreen.core.events import ContextSource
from stillgreen.errors import InputError
from stillgreen.util.files import TooLarge, read_text
from stillgreen.util.redact import redact

MAX_CONTEXT_BYTES = 4 << 20
ENTRY_KEYS = frozenset({"path", "kind", "rank", "gated"})
#: A source's id is its path behind this.
_ID_PREFIX = "file:"
#: The largest whole number that JavaScript holds exactly.
_MAX_RANK = 2**53 - 1
_QUOTED_PATH_CHARS = 200
_NOT_A_PLAIN_PATH = re.compile(r"^/|^[A-Za-z]:|[\\\0\r\n]")
_BINARY = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_TOO_LARGE = f"with it the sources are over {MAX_CONTEXT_BYTES >> 20} MiB, the limit"


class Entry(Struct, frozen=True, kw_only=True):
    """One valid entry of a manifest, with its file's text."""

    source: Source
    rank: int
    is_gated: bool
    #: Every key that it was written with.
    keys: tuple[str, ...]

    @property
    def path(self) -> str:
        """Return the file's path from the manifest's base."""
        return path_of(self.source.id)


class _BrokenRule(Exception):
    """An entry breaks the rule in the message."""


def path_of(source_id: str) -> str:
    """Return the path of the file that a source's id names."""
    return source_id.removeprefix(_ID_PREFIX)


def read_entries(written: object, base: str, manifest_path: str) -> list[Entry]:
    """Read a manifest's entries in their written order. Raises InputError, which names the entry and the rule."""
    if not isinstance(written, list) or not written:
        raise InputError(f"{manifest_path}: `context` must be a list of entries, each with a path, a kind and a rank.")
    by_rank: dict[int, Entry] = {}
    paths: set[str] = set()
    room = MAX_CONTEXT_BYTES
    for number, table in enumerate(written, 1):
        try:
            entry = _read_entry(table, base, room)
            room -= len(entry.source.content.encode())
            if room < 0:  # a file in UTF-16 may be smaller than its text is in UTF-8
                raise _BrokenRule(_TOO_LARGE)
            if other := by_rank.get(entry.rank):
                raise _BrokenRule(f"its rank, {entry.rank}, is also that of {other.path}; each needs its own")
            if entry.path in paths:
                raise _BrokenRule("the same file is listed twice")
        except _BrokenRule as rule:
            raise InputError(redact(f"{manifest_path}: {_name_of(table, number)}: {rule}.")) from None
        by_rank[entry.rank] = entry
        paths.add(entry.path)
    return list(by_rank.values())


def has_changed(base: str, source: ContextSource) -> bool:
    """Say whether a source's file is no longer as it was compiled, or can no longer be read."""
    try:
        return digest_of(_read_source(base, source.path, MAX_CONTEXT_BYTES)) != source.digest
    except _BrokenRule:
        return True


def stays_inside(path: str, base: str) -> bool:
    """Say whether `path` is below the folder `base` once every link has been followed."""
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(base), ""))


def _name_of(table: object, number: int) -> str:
    if isinstance(table, dict) and table.get("path"):
        return f"context entry {number} ({str(table['path'])[:_QUOTED_PATH_CHARS]})"
    return f"context entry {number}"


def _read_entry(table: object, base: str, room: int) -> Entry:
    if not isinstance(table, dict):
        raise _BrokenRule("it must be a table with a path, a kind and a rank")
    path = _valid_path(table.get("path"))
    if table.get("kind") not in KINDS:
        raise _BrokenRule(f"`kind` must be one of {', '.join(KINDS)}")
    rank = _valid_rank(table.get("rank"))
    source = Source(_ID_PREFIX + path, table["kind"], _read_source(base, path, room))
    return Entry(source=source, rank=rank, is_gated=table.get("gated") is True, keys=tuple(table))


def _valid_path(path: object) -> str:
    if not isinstance(path, str) or not path:
        raise _BrokenRule("`path` must be the name of a file")
    if _NOT_A_PLAIN_PATH.search(path):
        raise _BrokenRule("`path` must be relative to the project, on one line, with forward slashes")
    return posixpath.normpath(path)


def _valid_rank(rank: object) -> int:
    if isinstance(rank, float) and rank.is_integer():  # in JSON, 1.0 is 1
        rank = int(rank)
    if type(rank) is not int or not 0 <= rank <= _MAX_RANK:
        raise _BrokenRule("`rank` must be a whole number from 0 to 2^53 - 1")
    return rank


def _read_source(base: str, path: str, room: int) -> str:
    """Read a text file of at most `room` bytes inside `base`. Its line ends stay, since they count in the digest."""
    full = os.path.join(base, path)
    if path.split("/")[0] == ".." or not stays_inside(full, base):
        raise _BrokenRule("the path leaves the project, as written or through a link")
    if not os.path.exists(full):
        raise _BrokenRule("there is no such file (globs are not expanded)")
    if not os.path.isfile(full):
        raise _BrokenRule("it is not a file")
    try:
        text = read_text(full, room)
    except TooLarge:
        raise _BrokenRule(_TOO_LARGE) from None
    except OSError as error:
        raise _BrokenRule(f"the file cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise _BrokenRule(f"the file is not UTF-8 (at byte {error.start}); save it as UTF-8") from None
    if control := _BINARY.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise _BrokenRule(f"the file is binary: it has a control character on line {line}")
    return text
