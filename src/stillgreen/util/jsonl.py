"""Streams the rows of a JSON Lines file, however it was saved, in bounded memory."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Container, Generator, Iterator
from typing import IO, Any, TypeVar

from msgspec import DecodeError, Raw, Struct
from msgspec.json import Decoder, decode

from stillgreen.hosts.base import Recording

MAX_LINE_BYTES = 32 * 1024 * 1024
BLOCK_BYTES = 1 << 17
#: Stands in for a line over the limit.
TOO_LONG = b"?"
#: Of one message or output, this much is kept from each end.
_KEPT_TEXT_CHARS = 200_000
#: What decoding a bad line can raise.
BAD_JSON = (DecodeError, UnicodeDecodeError, RecursionError)

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# JavaScript writes half an emoji when it cuts a string in two. Whole pairs and other escapes are kept.
_HALF_CHARACTER = re.compile(rb"(\\ud[89ab]..\\ud[c-f]..|\\[^u])|\\ud[89a-f]..", re.IGNORECASE)

OBJECT = Decoder(dict[str, Any])
Row = TypeVar("Row")


class _Typed(Struct):
    type: object = None


def read_blocks(path: str, size: int = BLOCK_BYTES) -> Generator[bytes, None, None]:
    """The file in pieces that end at line ends. Raises OSError."""
    with open(path, "rb") as file:
        start = file.peek()
        is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if start.startswith(_ZSTD_MAGIC):
            yield from _decompressed(file, size)
        elif is_wide or b"}\r{" in start:  # or its lines end in CR alone
            with io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8", "replace") as text:
                yield from _blocks(
                    lambda most: text.read(most).encode(), lambda most: text.readline(most).encode(), size
                )
        else:
            yield from _blocks(file.read, file.readline, size)


def read_lines(path: str) -> Generator[bytes, None, None]:
    """Each line without its newline. Raises OSError."""
    for block in read_blocks(path, 1 << 10):
        yield from block.removesuffix(b"\n").split(b"\n")


def stream_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Each line of a pipe as soon as it is complete."""
    return _blocks(file.readline, file.readline, BLOCK_BYTES)


def _blocks(read: Callable[[int], bytes], readline: Callable[[int], bytes], size: int) -> Iterator[bytes]:
    block = read(size).removeprefix(codecs.BOM_UTF8)
    while block:
        if not block.endswith(b"\n"):
            rest = readline(MAX_LINE_BYTES)
            if len(rest) >= MAX_LINE_BYTES:
                while rest and not rest.endswith(b"\n"):
                    rest = readline(BLOCK_BYTES)
                block, rest = block[: block.rfind(b"\n") + 1], TOO_LONG
            block += rest
        yield block
        block = read(size)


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


def read_rows(path: str, decoder: Decoder[Row], known: Container[object], recording: Recording) -> Iterator[list[Row]]:
    """Rows that fit `decoder`, a block's worth at a time.

    A bad line is skipped and counted. A row whose type is not `known` may have any shape.
    """
    try:
        for block in read_blocks(path):
            try:
                rows = decoder.decode_lines(block)
            except BAD_JSON:
                rows = list(_good_rows(block, decoder, known, recording))
            yield rows
    except OSError as error:
        recording.problems.append(f"{path} could not be read to its end: {error.strerror or error}")


def _good_rows(block: bytes, decoder: Decoder[Row], known: Container[object], recording: Recording) -> Iterator[Row]:
    for line in block.split(b"\n"):
        row = decode_part(line, decoder) if line.strip() else None
        if row is not None:
            yield row
        elif line.strip(b" \t\r\0\x1a") and not _is_foreign(line, known):
            recording.skipped_lines += 1


def _is_foreign(line: bytes, known: Container[object]) -> bool:
    try:
        kind = decode(line, type=_Typed).type
    except BAD_JSON:
        return False
    return isinstance(kind, str) and kind not in known


def repair_json(line: bytes) -> bytes:
    """The line without what is not Unicode."""
    line = line.decode(errors="replace").lstrip("\ufeff\0").encode()
    return _HALF_CHARACTER.sub(lambda found: found[1] or b"\\ufffd", line)


def decode_part(raw: Raw | str | bytes, decoder: Decoder[Row]) -> Row | None:
    """A part of a row that was left undecoded until it was needed; None if it has another shape."""
    try:
        return decoder.decode(raw)
    except (*BAD_JSON, UnicodeEncodeError):
        try:
            return decoder.decode(repair_json(raw.encode(errors="replace") if isinstance(raw, str) else bytes(raw)))
        except BAD_JSON:
            return None


class _TextBlock(Struct):
    text: str | None = None


_CONTENT: Decoder[str | list[_TextBlock]] = Decoder(str | list[_TextBlock])


def content_text(raw: Raw) -> str:
    """The text of a message's content, which every host writes as a string or as a list of blocks."""
    content = decode_part(raw, _CONTENT) if raw else None
    if isinstance(content, list):
        content = "\n".join([block.text for block in content if block.text])
    if content and len(content) > 2 * _KEPT_TEXT_CHARS:
        return f"{content[:_KEPT_TEXT_CHARS]}\n{content[-_KEPT_TEXT_CHARS:]}"
    return content or ""
