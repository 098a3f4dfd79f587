"""Makes observed text safe to show, and measures it."""

import re
from collections.abc import Iterable

#: About what providers charge for a screenshot, whatever its size in bytes.
IMAGE_TOKENS = 1500
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def contains_any(text: str, hints: Iterable[str]) -> bool:
    """Many times faster than one regular expression for all of them."""
    return any(map(text.__contains__, hints))


def strip_escapes(text: str) -> str:
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """One line that cannot move the cursor, recolour the terminal or reorder itself."""
    return " ".join(_CONTROLS.sub(" ", strip_escapes(text)).split())


def replace_surrogates(text: str) -> str:
    """A file name or an argument may hold bytes that JSON cannot."""
    return text.encode(errors="replace").decode()


def estimate_tokens(text: str) -> int:
    """Four bytes a token. No tokeniser is at hand, and each model has its own."""
    return (len(text if text.isascii() else text.encode(errors="replace")) + 3) // 4
