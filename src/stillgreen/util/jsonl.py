"""Streams the rows of a JSON Lines file, however it was saved, in bounded memory."""

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Container, Generator, Iterator
from typing import IO, Any, Protocol, TypeVar
from zlib import crc32

from msgspec import DecodeError, Raw, Struct
from msgspec.json import Decoder, decode

from stillgreen.util.files import encoding_of

MAX_LINE_BYTES = 32 * 1024 * 1024
BLOCK_BYTES = 1 << 17
#: Stands in for a line over the limit.
TOO_LONG = b"?"
#: What decoding a bad line can raise.
BAD_JSON = (DecodeError, UnicodeDecodeError, RecursionError)

#: Those who read by the line often want only the first few.
_LINE_BLOCK_BYTES = 1 << 10
#: Of one message or output, this much is kept from each end.
_KEPT_TEXT_CHARS = 200_000
#: A line of these alone is blank. A crash can leave zeros, and DOS tools end a file with Ctrl-Z.
_PADDING = b" \t\r\0\x1a"
_SEALED_BYTES = 4096
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
#: Two rows with a carriage return between them, and no line feed.
_ROWS_PARTED_BY_CR = b"}\r{"
# JavaScript writes half an emoji when it cuts a string in two. Whole pairs and other escapes are kept.
_HALF_CHARACTER = rb"(?i)(\\ud[89ab]..\\ud[c-f]..|\\[^u])|\\ud[89a-f].."

OBJECT = Decoder(dict[str, Any])
Row = TypeVar("Row")


class Damage(Protocol):
    """Where `read_rows` notes what it could not read."""

    skipped_lines: int
    problems: list[str]


class _Typed(Struct):
    type: object = None


class _TextBlock(Struct):
    text: str | None = None


_CONTENT: Decoder[str | list[_TextBlock]] = Decoder(str | list[_TextBlock])


def read_blocks(path: str, size: int = BLOCK_BYTES, offset: int = 0) -> Generator[bytes, None, None]:
    """Yield a file as UTF-8, in pieces of about `size` bytes that end at line ends. Raises OSError.

    Give only an `offset` for which there is a `seal_of`.
    """
    with open(path, "rb") as file:
        file.seek(offset)
        start = file.peek().lstrip(b"\0")
        encoding = encoding_of(start)
        if start.startswith(_ZSTD_MAGIC):
            yield from _decompressed(file, size)
        elif encoding.startswith("utf-8") and _ROWS_PARTED_BY_CR not in start:
            yield from _blocks(file.read, file.readline, size)
        else:
            yield from _transcoded(file, encoding, size)


def seal_of(path: str, size: int) -> str:
    """Sum up both ends of a file's first `size` bytes, or return "" unless they are whole lines of plain UTF-8."""
    with open(path, "rb") as file:
        start = file.read(min(size, _SEALED_BYTES))
        file.seek(max(0, size - _SEALED_BYTES))
        end = file.read(min(size, _SEALED_BYTES))
    is_plain = start.startswith(b'{"') and end.endswith(b"\n")
    return f"{crc32(start):x} {crc32(end):x}" if is_plain else ""


def read_lines(path: str) -> Generator[bytes, None, None]:
    """Yield each line of a file without its newline. Raises OSError."""
    for block in read_blocks(path, _LINE_BLOCK_BYTES):
        yield from block.removesuffix(b"\n").split(b"\n")


def stream_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Yield each line of a pipe as soon as it is complete."""
    return _blocks(file.readline, file.readline, BLOCK_BYTES)


def read_appended(path: str, offset: int, limit: int) -> tuple[bytes, int]:
    """Return the complete lines after byte `offset` of a growing file, and the offset after them. Raises OSError.

    A last line that has no newline yet is left for the next time. If the file has grown by more than `limit` bytes,
    only so many are read, from its end. If it has shrunk, the offset moves back to its end.
    """
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        start = min(max(offset, size - limit), size)
        file.seek(start)
        appended = file.read(size - start)
    complete = appended[: appended.rfind(b"\n") + 1]
    return complete, start + len(complete)


def _blocks(read: Callable[[int], bytes], readline: Callable[[int], bytes], size: int) -> Iterator[bytes]:
    block = read(size).removeprefix(codecs.BOM_UTF8)
    while block:
        if not block.endswith(b"\n"):
            block = _with_last_line_whole(block, readline)
        yield block
        block = read(size)


def _with_last_line_whole(block: bytes, readline: Callable[[int], bytes]) -> bytes:
    """Read on to the end of the block's last line. If that line is over the limit, put `TOO_LONG` in its place."""
    rest = readline(MAX_LINE_BYTES)
    if len(rest) < MAX_LINE_BYTES:
        return block + rest
    while rest and not rest.endswith(b"\n"):
        rest = readline(BLOCK_BYTES)
    return block[: block.rfind(b"\n") + 1] + TOO_LONG


def _transcoded(file: IO[bytes], encoding: str, size: int) -> Iterator[bytes]:
    """Read a file as text, which also turns every kind of line end into a line feed."""
    with io.TextIOWrapper(file, encoding, errors="replace") as text:
        yield from _blocks(lambda most: text.read(most).encode(), lambda most: text.readline(most).encode(), size)


def _decompressed(file: IO[bytes], size: int) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(file) as plain:
            yield from _blocks(plain.read, plain.readline, size)
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"its compressed data is damaged ({error})") from error


def read_rows(
    path: str, decoder: Decoder[Row], known: Container[object], damage: Damage, start: int = 0
) -> Iterator[list[Row]]:
    """Yield the rows of a file, a block's worth at a time, as `decode_rows` gives them.

    If the file cannot be read to its end, that is noted in `damage` and is not raised.
    """
    try:
        for block in read_blocks(path, offset=start):
            yield decode_rows(block, decoder, known, damage)
    except OSError as error:
        damage.problems.append(f"{path} could not be read to its end: {error.strerror or error}")


def decode_rows(block: bytes, decoder: Decoder[Row], known: Container[object], damage: Damage) -> list[Row]:
    """Return the lines of `block` that fit `decoder`.

    A bad line is skipped and counted. A row whose `type` is not `known` may have any shape, so it is not counted.
    """
    try:
        return decoder.decode_lines(block)
    except BAD_JSON:
        return list(_good_rows(block, decoder, known, damage))


def _good_rows(block: bytes, decoder: Decoder[Row], known: Container[object], damage: Damage) -> Iterator[Row]:
    for line in block.split(b"\n"):
        if not line.strip(_PADDING):
            continue
        row = decode_part(line, decoder)
        if row is not None:
            yield row
        elif not _is_of_unknown_type(line, known):
            damage.skipped_lines += 1


def _is_of_unknown_type(line: bytes, known: Container[object]) -> bool:
    try:
        kind = decode(line, type=_Typed).type
    except BAD_JSON:
        return False
    return isinstance(kind, str) and kind not in known


def repair_json(line: bytes) -> bytes:
    """Return the line without what is not Unicode."""
    line = line.decode(errors="replace").lstrip("\ufeff\0").encode()
    return re.sub(_HALF_CHARACTER, lambda found: found[1] or b"\\ufffd", line)


def decode_part(raw: Raw | str | bytes, decoder: Decoder[Row]) -> Row | None:
    """Decode a part of a row that was left alone until it was needed. Return None if it has another shape."""
    try:
        return decoder.decode(raw)
    except (*BAD_JSON, UnicodeEncodeError):
        if not raw:  # the row has no such part
            return None
    data = raw.encode(errors="replace") if isinstance(raw, str) else bytes(raw)
    try:
        return decoder.decode(repair_json(data))
    except BAD_JSON:
        return None


def content_text(raw: Raw) -> str:
    """Return the text of a message's content, which is written as a string or as a list of blocks."""
    content = decode_part(raw, _CONTENT) if raw else None
    if isinstance(content, list):
        content = "\n".join([block.text for block in content if block.text])
    if content and len(content) > 2 * _KEPT_TEXT_CHARS:
        return f"{content[:_KEPT_TEXT_CHARS]}\n{content[-_KEPT_TEXT_CHARS:]}"
    return content or ""
