"""What every host provides, and what its reader is given."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Annotated, Any

from msgspec import Meta, Struct

from stillgreen.core.events import Event

#: A larger number is not a count of tokens, and could not be stored.
TokenCount = Annotated[int, Meta(ge=0, le=10**13)]


class Transcript(Struct, frozen=True):
    """One file, as its opening lines describe it."""

    path: str
    host: str
    id: str
    cwd: str = ""
    #: For a subagent's file: the session that started it.
    parent: str = ""

    @property
    def root(self) -> str:
        return self.cwd or "."


class Recording(Struct):
    """One session: its own file and those of its subagents. Reading it fills in the rest."""

    transcript: Transcript
    subagents: list[Transcript] = []
    #: In a session that branches, the entry to read up to; by default the last.
    leaf: str | None = None
    #: Give each event its `messages`. Few reports need them, and they slow the reading.
    sizes: bool = False
    #: Add the events that say what was offered to the model and what it used, for the ledger.
    offers: bool = False
    skipped_lines: int = 0
    #: The model answered, whether or not its usage was recorded.
    has_replies: bool = False
    #: Files that could not be read to their end.
    problems: list[str] = []


class Host(Struct, frozen=True):
    name: str
    #: Where it keeps transcripts on this machine.
    folders: Callable[[], list[str]]
    #: Describes a file from one of its rows; None if the row is not this host's.
    identify: Callable[[str, dict[str, Any]], Transcript | None]
    read: Callable[[Recording], Iterator[Event]]
    #: Files that may hold the subagents of a transcript that was named alone.
    neighbours: Callable[[str], list[str]] = lambda _: []
    #: The variable by which a command can tell that this host's agent ran it.
    session_variable: str = ""
    #: Our extension sees each request there, and asks for the brief itself.
    shapes_requests: bool = False

    def part(self, module: str) -> Any:
        """The host's `hooks`, `install` or `offers` module, loaded only when it is needed."""
        return import_module(f"stillgreen.hosts.{self.name.replace('-', '_')}.{module}")


def text_field(row: dict[str, Any], key: str) -> str:
    value = row.get(key)
    return value if isinstance(value, str) else ""
