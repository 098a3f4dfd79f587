"""Streams the rows of a JSON Lines file, however it was saved, in bounded memory."""

import codecs
import io
import re
import sys
from collections.abc import Container, Iterator
from functools import partial
from typing import IO, TypeVar, cast

from msgspec import DecodeError, Raw, Struct
from msgspec.json import Decoder, decode

from stillgreen.hosts.base import Recording

MAX_LINE_BYTES = 32 * 1024 * 1024
#: What decoding a bad line can raise.
BAD_JSON = (DecodeError, UnicodeDecodeError, RecursionError)

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# JavaScript writes half an emoji when it cuts a string in two. Whole pairs and other escapes are kept.
_HALF_CHARACTER = re.compile(rb"(\\ud[89ab]..\\ud[c-f]..|\\[^u])|\\ud[89a-f]..", re.IGNORECASE)

Row = TypeVar("Row")


class _Typed(Struct):
    type: object = None


def read_lines(path: str, buffer: int = 1 << 18) -> Iterator[bytes]:
    """Each line, or b"?" in place of one that is too long. Raises OSError."""
    with open(path, "rb", buffering=buffer) as file:
        start = file.peek(4)[:4]
        if start == _ZSTD_MAGIC:
            yield from _decompressed(file)
        elif start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            with io.TextIOWrapper(file, "utf-16", "replace", newline="\n") as text:
                yield from (line.encode() for line in iter(partial(text.readline, MAX_LINE_BYTES), ""))
        else:
            yield from split_lines(file)


def split_lines(file: IO[bytes]) -> Iterator[bytes]:
    readline, limit = file.readline, MAX_LINE_BYTES
    line = readline(limit).removeprefix(codecs.BOM_UTF8)
    while line:
        if len(line) >= limit:
            while line and not line.endswith(b"\n"):
                line = readline(1 << 20)
            line = b"?"
        yield line
        line = readline(limit)


def _decompressed(file: IO[bytes]) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(file) as plain:
            yield from split_lines(cast("IO[bytes]", plain))
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"its compressed data is damaged ({error})") from error


def read_rows(
    path: str, decoder: Decoder[Row], known: Container[object], recording: Recording
) -> Iterator[Row]:
    """Rows that fit `decoder`. A bad line is counted; a row whose type is not `known` may have any shape."""
    decode_row = decoder.decode
    try:
        for line in read_lines(path):
            try:
                yield decode_row(line)
            except BAD_JSON:
                mended = mend(line)
                try:
                    yield decode_row(mended)
                except BAD_JSON:
                    recording.skipped_lines += bool(mended.strip()) and not _is_foreign(mended, known)
    except OSError as error:
        recording.problems.append(f"{path} could not be read to its end: {error.strerror or error}")


def _is_foreign(line: bytes, known: Container[object]) -> bool:
    try:
        kind = decode(line, type=_Typed).type
    except BAD_JSON:
        return False
    return isinstance(kind, str) and kind not in known


def mend(line: bytes) -> bytes:
    """The line without what is not Unicode."""
    line = line.decode(errors="replace").lstrip("\ufeff\0").encode()
    return _HALF_CHARACTER.sub(lambda found: found[1] or b"\\ufffd", line)


def decode_part(raw: Raw | str, decoder: Decoder[Row]) -> Row | None:
    """A part of a row that was left undecoded until it was needed; None if it has another shape."""
    try:
        return decoder.decode(raw)
    except (*BAD_JSON, UnicodeEncodeError):
        try:
            return decoder.decode(mend(raw.encode(errors="replace") if isinstance(raw, str) else bytes(raw)))
        except BAD_JSON:
            return None


class _TextBlock(Struct):
    text: str | None = None


_CONTENT: Decoder[str | list[_TextBlock]] = Decoder(str | list[_TextBlock])


def content_text(raw: Raw) -> str:
    """The text of a message's content, which every host writes as a string or as a list of blocks."""
    content = decode_part(raw, _CONTENT) if raw else None
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.text)
    return content or ""
