"""The lines that runners print to say how a run went, one row each.

A row's pattern is matched at the start of each stripped line that contains its hint, so an output is
searched for plain text and never as a whole by a regular expression. Named groups `passed`, `failed`,
`skipped`, `excluded` and `total` are counts; `name` and `file` identify a failing test; `task` names a failed task;
`ran` shows that tests were run though none is counted; `missing` names something that was not found.

A pattern that holds `\\n` may look past the end of its line, into the lines after it.
"""

from typing import Any, Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind

Meaning = Literal[
    "passed",  # the run, or one part of it, passed
    "failed",
    "tally",  # counts such as "2 failed, 9 passed", or in named groups, which decide between the two
    "clean",  # nothing failed, which it also says when nothing ran
    "last",  # a pass, if it is the last thing that the runner printed
    "suspect",  # a failure, unless a summary says that the run passed
    "doubt",  # a setting that we cannot see decides whether this fails the run
    "empty",  # it ran nothing
    "skipped",  # one test was skipped, by a runner whose summary does not say so
    "omitted",  # it left tests out
    "misused",  # it was asked for something that does not exist
    "stopped",  # it was cut short
    "started",  # more is to come: a summary before this line is not the last
    "opened",  # as "started", and a summary in this format must answer it
    "detail",  # it names a failing test, but alone proves nothing
]
#: A hint, a pattern and a meaning.
Row = tuple[str, str, Meaning]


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
    #: The line that it prints when tests ran and passed.
    success: str = ""
    #: One part, such as a package, can say that it has no tests while another has some.
    has_parts: bool = False
    #: A pattern for the line of one passing test, if a summary alone does not show that there was one.
    one_pass: str = ""
    #: A pattern for the last line of a run that left in the middle of its tests.
    midway: str = ""
    #: A pattern that is found somewhere in all that it prints when it fails.
    voice: str = ""
    #: A closed pipe ends it by SIGPIPE or not at all, so any other exit status is its own.
    outlives_pipe: bool = False
    #: It prints something whenever it runs a test.
    never_silent: bool = False

    @property
    def reports_by_part(self) -> bool:
        """Say whether a passing line speaks for one part only, and a failure may stand anywhere else."""
        return bool(self.failure) and not self.reach


def form(kind: Kind | None, language: str, *rows: Row, **traits: Any) -> Format:
    """Build a format from rows of a hint, a pattern and a meaning. `traits` are its other fields."""
    signals = tuple(Signal(*row) for row in rows)
    return Format(kind=kind, language=language, signals=signals, **traits)
