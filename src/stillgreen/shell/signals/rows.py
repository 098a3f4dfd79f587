"""The lines that runners print to say how a run went, one row each.

A row's pattern is matched at the start of each stripped line that contains its hint, so an output is
searched for plain text and never as a whole by a regular expression. Named groups `passed`, `failed`,
`skipped`, `excluded` and `total` are counts; `name` and `file` identify a failing test; `task` names a failed task;
`ran` shows that tests were run though none is counted.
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
    """One kind of line."""

    #: Plain text that every such line contains.
    hint: str
    pattern: str
    meaning: Meaning


class Format(Struct, frozen=True):
    """The lines of one runner, or of several that report alike."""

    #: The kind of check that prints it; None for a task runner's own lines.
    kind: Kind | None
    language: str
    signals: tuple[Signal, ...]
    #: Set if a passing line can stand beside a failure: the lines, one of which must not have been hidden.
    failure: str = ""
    #: If those are always among the last so many lines, that number. Otherwise it reports part by part.
    reach: int = 0

    @property
    def reports_by_part(self) -> bool:
        """Say whether a passing line speaks for one part only, and a failure may stand anywhere else."""
        return bool(self.failure) and not self.reach


def form(
    kind: Kind | None, language: str, *rows: tuple[str, str, Meaning], failure: str = "", reach: int = 0
) -> Format:
    """Build a format from rows of a hint, a pattern and a meaning."""
    signals = tuple(Signal(*row) for row in rows)
    return Format(kind=kind, language=language, signals=signals, failure=failure, reach=reach)
