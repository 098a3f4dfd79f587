"""Looks for a few marked rows in a transcript of JSON Lines, without decoding the others.

A mark is a piece of JSON, such as `"type":"turn_aborted"`. Inside a string its quotes would be escaped, so a message
that only mentions it does not match.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from msgspec.json import Decoder

from stillgreen.util.jsonl import decode_part, read_appended, read_blocks

_SEARCHED_TAIL_BYTES = 1 << 20
Row = TypeVar("Row")


def wrote_since(path: str, offset: int, marks: tuple[bytes, ...]) -> bool:
    """Say whether the end of a transcript, after byte `offset`, has one of `marks`."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        file.seek(max(offset, size - _SEARCHED_TAIL_BYTES))
        return _has_mark(file.read(_SEARCHED_TAIL_BYTES), marks)
    return False


def marked_rows(path: str, marks: tuple[bytes, ...], decoder: Decoder[Row], end: int | None = None) -> Iterator[Row]:
    """Yield the rows that contain one of `marks`, up to byte `end`. A file that cannot be read has none."""
    if not os.path.isfile(path):
        return
    with suppress(OSError, ValueError):
        for block in _blocks_before(path, end):
            if _has_mark(block, marks):
                rows = (decode_part(line, decoder) for line in block.split(b"\n") if _has_mark(line, marks))
                yield from filter(None, rows)


def last_rows(path: str, marks: tuple[bytes, ...], decoder: Decoder[Row]) -> Iterator[Row]:
    """Yield the rows near the end of a transcript that contain one of `marks`, the latest first."""
    if not os.path.isfile(path):
        return
    with suppress(OSError, ValueError):
        lines, _ = read_appended(path, 0, _SEARCHED_TAIL_BYTES)
        rows = (decode_part(line, decoder) for line in reversed(lines.split(b"\n")) if _has_mark(line, marks))
        yield from filter(None, rows)


def _blocks_before(path: str, end: int | None) -> Iterator[bytes]:
    start = 0
    for block in read_blocks(path):
        if end is not None and start + len(block) >= end:
            yield block[: end - start]
            return
        yield block
        start += len(block)


def _has_mark(data: bytes, marks: tuple[bytes, ...]) -> bool:
    return any(mark in data for mark in marks)
