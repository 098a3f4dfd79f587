"""What a host tells us about its recorded sessions: where they are, which they are, and what happened in them.

`Sessions` is the seam. Each host's `sessions` module satisfies it, and callers reach that through `hosts.recordings`.
Nothing here says how a session is stored. It may be a JSON Lines file (for which `hosts.json_lines` has the usual
behaviour), one JSON document, or some rows of a database that holds many sessions.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Protocol

from msgspec import Meta, Struct

from stillgreen.core.events import Event

#: A larger number is not a count of tokens, and could not be stored.
TokenCount = Annotated[int, Meta(ge=0, le=10**13)]
#: How far a session has been followed. Only its host can read one; callers store it and give it back.
Position = str
#: The position before a session's first record.
BEGINNING: Position = ""
#: The `tool` of a command that the user typed, and that the agent did not ask for.
TYPED_TOOL = "!"


class Transcript(Struct, frozen=True):
    """The record of one agent, as its opening describes it."""

    #: The file that holds it, and perhaps others too.
    path: str
    host: str
    id: str
    cwd: str = ""
    #: For a subagent's transcript: the id of the session that started it.
    parent: str = ""
    #: The host may have carried the session on in a newer form, which is then read in place of this.
    is_old_form: bool = False

    @property
    def root(self) -> str:
        """Return the folder that the session's paths are relative to."""
        return self.cwd or "."


class Recording(Struct, frozen=True):
    """One session: its own transcript and those of its subagents."""

    transcript: Transcript
    subagents: list[Transcript] = []

    @property
    def transcripts(self) -> list[Transcript]:
        """Return all of its transcripts, the session's own first."""
        return [self.transcript, *self.subagents]


class Bookmark(Struct, kw_only=True):
    """How far a session's own file has been read. A reading that is given one starts there, and moves it on.

    Such a reading holds back the events that depend on the file's ending there. A host may ignore a bookmark, and
    then its `offset` stays 0.
    """

    offset: int = 0
    #: A checksum of the bytes at both ends of what was read.
    seal: str = ""
    #: The reader's state, which only its host understands.
    state: object = None
    #: The latest time of any subagent's event.
    subagents_until: str = ""
    #: Returns the events that were held back, and spoils `state`.
    finish: Callable[[], list[Event]] | None = None


class OutOfOrder(Exception):
    """An event after the bookmark belongs before a subagent's event, which has been given already."""


class ReadOptions(Struct, frozen=True, kw_only=True):
    """What a caller wants from a recording, beyond the usual events."""

    #: Give each event its `messages`. Few reports need them, and they slow the reading.
    sizes: bool = False
    #: Add the events that say what was offered to the model and what it used, for the ledger.
    offers: bool = False
    #: In a session that branches, the entry to read up to; by default the last.
    leaf: str | None = None
    bookmark: Bookmark | None = None


class Findings(Struct, kw_only=True):
    """What a reader learns of a recording besides its events. It is complete once the events are exhausted."""

    skipped_lines: int = 0
    #: Files that could not be read to their end.
    problems: list[str] = []
    #: The model answered, whether or not its usage was recorded.
    has_replies: bool = False
    #: In a session that branches, the entry that was read up to.
    leaf: str | None = None


class Stamp(Struct, frozen=True, kw_only=True):
    """What can be said of a session without reading it."""

    #: About how many bytes must be read, by which work is shared out.
    size: int
    #: A time no earlier than its last change, in seconds since the epoch.
    changed: float
    #: Differs whenever its content does, so that a cached result can be trusted.
    version: str


class Sessions(Protocol):
    """A host's recorded sessions. A module satisfies this, and loads its reader only when it is asked to read."""

    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """Return the endings, in lower case, of the files to look at when a folder is searched."""

    @property
    def MANY_IN_A_FILE(self) -> bool:
        """Say whether a file may hold several sessions, so that a path alone does not name one."""

    @property
    def HAS_BRANCHES(self) -> bool:
        """Say whether a session is a tree, in which `ReadOptions.leaf` chooses a branch."""

    def folders(self) -> list[str]:
        """Return the folders and databases in which the host keeps sessions on this machine. They need not exist."""

    def identify_file(self, path: str) -> list[Transcript]:
        """Return the sessions in a document or a database, or none if the file is not this host's.

        It may be given any file, and should turn most away by their first bytes. Raises OSError.
        """

    def identify_row(self, path: str, row: dict[str, Any]) -> Transcript | None:
        """Describe a JSON Lines file from one of its opening rows, or return None if the row is not this host's.

        The rows are decoded once and shown to every host, which is why this is apart from `identify_file`.
        """

    def neighbours(self, path: str) -> list[str]:
        """Return the files that may hold the subagents of a transcript that was named alone."""

    def stamp(self, transcript: Transcript) -> Stamp:
        """Measure a transcript without reading it. Raises OSError if it has gone."""

    def read(self, recording: Recording, options: ReadOptions, findings: Findings) -> Iterator[Event]:
        """Return all of a session's events in order. Damage is noted in `findings`, and is not raised."""

    def end_of(self, transcript: Transcript) -> Position:
        """Return the position after all that is recorded so far, which is `BEGINNING` if nothing is."""

    def follow(self, transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
        """Return what hooks omit from the records after `position`, and the position after those records.

        The events are `Usage`, results, and any `Compaction` of which no hook tells. A result comes straight after its
        call, if the record has one to give.
        The position is journalled, so it is small and holds no secret. A transcript that is missing has nothing new.
        """

    def removal(self, kind: str, name: str) -> str:
        """Return the setting that would stop an idle tool, skill or server being offered, or "" if there is none."""


def no_sessions(path: str) -> list[Transcript]:
    """Serve as `identify_file` for a host whose sessions are all JSON Lines."""
    return []


def no_transcript(path: str, row: dict[str, Any]) -> Transcript | None:
    """Serve as `identify_row` for a host that keeps no JSON Lines."""
    return None


def no_neighbours(path: str) -> list[str]:
    """Serve as `neighbours` for a host whose subagents cannot be found from their parent's path."""
    return []
