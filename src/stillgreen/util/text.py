"""Makes observed text safe to show, and measures it."""

import shlex
from collections.abc import Iterable

from stillgreen.util.patterns import lazy_pattern

#: About what providers charge for a screenshot, whatever its size in bytes.
IMAGE_TOKENS = 1500
_ESCAPES = lazy_pattern(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9])")
#: Control characters but for tab and line feed, the marks that reorder text, and lone surrogates.
_CONTROLS = lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def contains_any(text: str, hints: Iterable[str]) -> bool:
    """Say whether `text` holds any of `hints`. This is many times faster than one regular expression for them all."""
    for hint in hints:  # noqa: SIM110  (twice as fast as `any`)
        if hint in text:
            return True
    return False


def plain_line_ends(text: str) -> str:
    """End every line with a line feed alone."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def strip_escapes(text: str) -> str:
    """Remove a terminal's escape sequences, such as those for colours and titles."""
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def without_controls(text: str) -> str:
    """Replace each character that a terminal would obey, and keep tabs and line feeds."""
    return _CONTROLS.sub("\ufffd", text)


def printable(text: str) -> str:
    """Return `text` as one line that cannot move the cursor, recolour the terminal or reorder itself."""
    return " ".join(_CONTROLS.sub(" ", strip_escapes(text)).split())


def keep_spaces(line: str) -> str:
    """Make a line safe as `printable` does, but keep its columns and indentation."""
    words = strip_escapes(line).expandtabs().split(" ")
    return " ".join(map(printable, words)).rstrip()


def replace_surrogates(text: str) -> str:
    """Replace the characters that JSON cannot hold, which a file name or an argument may have."""
    return text.encode(errors="replace").decode()


def estimate_tokens(text: str) -> int:
    """Estimate the tokens in `text` at four bytes each. No tokeniser is at hand, and each model has its own."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return (size + 3) // 4


def split_words(text: str) -> list[str]:
    """Split text into words as a shell does, or at spaces if a quote is left open."""
    try:
        return shlex.split(text)
    except ValueError:  # redaction can take a quote with it
        return text.split()
