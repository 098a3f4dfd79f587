"""Reads and writes whole files: the one place where bytes become text, and the one atomic write.

Every hook imports this, so it imports only built-in modules at the top.
"""

import _thread
import errno
import os

#: A file that is still being written has this ending.
DRAFT_SUFFIX = ".part"
OWNER_ONLY = 0o600
#: What a program's new files usually get. The user's umask still applies.
SHARED = 0o666


class TooLarge(OSError):
    """A file is over the limit that its reader set."""


def read_bytes(path: "str | os.PathLike[str]", limit: int) -> bytes:
    """Read a file of at most `limit` bytes. Raises TooLarge for a larger one, unread if its size is known."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        # A read sets aside all the memory that it is asked for, so it asks for no more than is there.
        data = file.read(size + 1) if size <= limit else b""
        if len(data) > size:  # a pipe, or a file that is growing
            data += file.read(limit - size)
    if max(size, len(data)) > limit:
        raise TooLarge(errno.EFBIG, f"it is larger than {limit:,} bytes", os.fspath(path))
    return data


def encoding_of(data: bytes) -> str:
    """Name the encoding of a file that starts with `data`: UTF-8, UTF-16 or UTF-32, with or without a mark."""
    from json import detect_encoding

    return detect_encoding(data)


def decode_text(data: bytes, errors: str = "strict") -> str:
    """Turn a file's bytes into text, without its byte order mark. Raises UnicodeError."""
    return data.decode(encoding_of(data), errors)


def read_text(path: "str | os.PathLike[str]", limit: int) -> str:
    """Read a text file of at most `limit` bytes. Raises OSError or UnicodeError."""
    return decode_text(read_bytes(path, limit))


def make_private(folder: str) -> None:
    """Create `folder` and any missing parents, for the owner alone."""
    if not os.path.isdir(folder):
        make_private(os.path.dirname(folder))
        os.makedirs(folder, 0o700, exist_ok=True)


def write_private(path: str, data: bytes, *, append: bool = False) -> None:
    """Write a file in place. If it is new, only its owner can read it."""
    with open(path, "ab" if append else "wb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
        file.write(data)


class AtomicFile:
    """A file to write in a `with` block, which takes the place of `path` whole, or not at all if the block fails."""

    def __init__(self, path: "str | os.PathLike[str]", mode: int = OWNER_ONLY) -> None:
        self._path = os.fspath(path)
        self._draft = f"{self._path}.{os.getpid()}-{_thread.get_ident()}{DRAFT_SUFFIX}"
        self._file = open(self._draft, "wb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115

    def write(self, data: bytes) -> None:
        """Add `data` to the draft."""
        self._file.write(data)

    def __enter__(self) -> "AtomicFile":
        return self

    def __exit__(self, kind: object, error: "BaseException | None", trace: object) -> None:
        is_in_place = False
        try:
            self._file.close()
            if error is None:
                os.replace(self._draft, self._path)
                is_in_place = True
        finally:
            if not is_in_place:
                remove_if_possible(self._draft)


def write_atomically(path: "str | os.PathLike[str]", data: bytes, mode: int = OWNER_ONLY) -> None:
    """Replace a file, so that a reader sees all of the old content or all of the new."""
    with AtomicFile(path, mode) as file:
        file.write(data)


def remove_if_possible(path: str) -> None:
    """Delete a file that may already be gone, or be in a folder that cannot be written."""
    try:  # noqa: SIM105  (`contextlib` is slow to import)
        os.unlink(path)
    except OSError:
        pass


def remove_older_than(folder: str, seconds: float) -> None:
    """Delete the files in a folder that were last written before a time since the epoch, as far as that is possible."""
    try:
        old = [entry.path for entry in os.scandir(folder) if entry.stat().st_mtime < seconds]
    except OSError:
        return
    for path in old:
        remove_if_possible(path)
