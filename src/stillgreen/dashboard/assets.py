"""The page's own files. Its scripts are joined into one, so nothing has to be built."""

from importlib.resources import files

_COMMON_SCRIPTS = ("dom", "format", "parts", "chart", "evidence", "checks", "tasks", "session")
#: Each of these defines the `source` from which the router, which comes last, gets its pages.
_SERVED_SCRIPTS = ("overview", "project", "lists", "ledger", "served")
_SHARED_SCRIPTS = ("shared",)


def read(name: str) -> str:
    """Return the text of one of the page's files."""
    return files(__package__).joinpath("static", name).read_text("utf-8")


def script(*, served: bool) -> str:
    """Return the whole script of the page that is served, or of the one that is a single file."""
    own = _SERVED_SCRIPTS if served else _SHARED_SCRIPTS
    parts = [read(f"{name}.js") for name in (*_COMMON_SCRIPTS, *own, "router")]
    return "\n".join(['"use strict";', *parts])


def document(head: str, body: str) -> str:
    """Return the page's HTML, with more markup at the end of its head and of its body."""
    before, middle, after = read("index.html").split("<!-- more -->")
    return before + head + middle + body + after
