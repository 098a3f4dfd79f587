"""The lines that runners print to say how a run went, one row each.

A row's pattern is matched at the start of each stripped line that contains its hint, so an output is
searched for plain text and never as a whole by a regular expression. Named groups `passed`, `failed`,
`skipped`, `excluded` and `total` are counts; `name` and `file` identify a failing test; `task` names a failed task.
"""

from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind

Meaning = Literal[
    "passed",  # the run, or one part of it, passed
    "failed",
    "tally",  # counts such as "2 failed, 9 passed", or in named groups, which decide between the two
    "empty",  # it ran nothing
    "stopped",  # it was cut short
    "started",  # more is to come: a summary before this line is not the last
    "detail",  # it names a failing test, but alone proves nothing
]


class Signal(Struct, frozen=True):
    hint: str
    pattern: str
    meaning: Meaning


class Format(Struct, frozen=True):
    #: The kind of check that prints it; None for a task runner's own lines.
    kind: Kind | None
    language: str
    signals: tuple[Signal, ...]
    #: Set if a passing line can stand beside a failure: the lines, one of which must not have been hidden.
    failure: str = ""
    #: If those are always among the last so many lines, that number. Otherwise it reports part by part.
    reach: int = 0


def form(
    kind: Kind | None, language: str, *rows: tuple[str, str, Meaning], failure: str = "", reach: int = 0
) -> Format:
    return Format(kind, language, tuple(Signal(*row) for row in rows), failure, reach)
