"""What `doctor` reports."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    """One line of the report. Only a problem makes `doctor` fail."""

    about: str
    level: Literal["ok", "note", "problem"]
    text: str
