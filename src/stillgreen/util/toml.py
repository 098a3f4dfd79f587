"""Reads TOML that anyone may have written. `toml_edit` changes it."""

import re
from typing import Any

_MAX_KEY_PARTS = 100
#: For a dotted key, tomllib takes quadratic time and memory.
_ENDLESS_KEY = rf"(?m)(?:^|[{{,])[ \t\[]*+(?:[^.,=#{{\n]++\.){{{_MAX_KEY_PARTS}}}"


class EndlessKey(ValueError):
    """A dotted key has too many parts to be read."""


def load_toml(text: str) -> dict[str, Any]:
    """Parse a document. Raises ValueError."""
    import tomllib  # it is slow to load, and most hooks need none

    if text.count(".") >= _MAX_KEY_PARTS and re.search(_ENDLESS_KEY, text):
        raise EndlessKey(f"a key of over {_MAX_KEY_PARTS} parts, the limit")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
