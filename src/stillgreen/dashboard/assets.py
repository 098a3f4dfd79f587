"""The page's own files. Its scripts are joined into one, so nothing has to be built."""

from importlib.resources import files

_PARTS = ("dom", "parts", "chart", "evidence", "session")
_SERVED, _SHARED = ("lists", "served", "router"), ("shared", "router")


def read(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


def script(*, served: bool) -> str:
    return '"use strict";\n' + "\n".join(read(f"{name}.js") for name in (*_PARTS, *(_SERVED if served else _SHARED)))


def document(head: str, body: str) -> str:
    before, middle, after = read("index.html").split("<!-- more -->")
    return before + head + middle + body + after
