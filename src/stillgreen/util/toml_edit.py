"""Edits a TOML file so that its comments, layout and line ends stay as they are."""

from typing import Any


def parse_toml(text: str) -> Any:
    """Return a document that can be changed like a dict. Raises ValueError."""
    import tomlkit

    return tomlkit.parse(text.replace("\r\n", "\n"))


def write_toml(document: Any, *, like: str) -> str:
    """Return a document's text, with the line ends of the text `like`, from which it was parsed."""
    import tomlkit

    text = tomlkit.dumps(document)
    return text.replace("\n", "\r\n") if "\r\n" in like else text
