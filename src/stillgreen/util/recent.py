"""Dicts that keep their entries in the order of use, and forget the oldest."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(recent: dict[Key, Value], key: Key, value: Value, most: int | None = None) -> None:
    """Put an entry at the end of `recent`, and drop the oldest ones if there are then more than `most`."""
    recent.pop(key, None)
    recent[key] = value
    while most is not None and len(recent) > most:
        del recent[next(iter(recent))]
