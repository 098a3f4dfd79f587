"""The text of an edit, on its way from a host's record to the grader, and the grade that is kept in its place."""

from typing import Literal

from msgspec import Struct

#: What a change can bear on: a kind of check, or the layout that a format check looks at.
Aspect = Literal["test", "lint", "typecheck", "build", "layout"]
MATERIAL: tuple[Aspect, ...] = ("test", "lint", "typecheck", "build", "layout")


class Grade(Struct, frozen=True, array_like=True, gc=False):
    """What the changes to one file come to, from some point up to the event that carries this."""

    path: str
    #: The digest that the file had at that point; or, in a transcript, the event of the earliest of the changes.
    since: str
    #: Empty if only comments changed.
    bears_on: tuple[Aspect, ...]


class Edit(Struct, frozen=True, gc=False):
    """A file's text on both sides of an edit."""

    #: None if there was no such file.
    before: str | None
    after: str
    #: They are the whole file, and not some of its lines.
    is_whole: bool = False


class EditRecord(Struct, frozen=True):
    """What a host wrote down of an edit. Each host has its own subclass, which decodes nothing until it is asked.

    It is not redacted, so the enricher takes it off every event, and it is never stored.
    """

    def edits(self, path: str) -> list[Edit]:
        """Return all that was done to one file, in order, or an empty list if that is not known."""
        return []
