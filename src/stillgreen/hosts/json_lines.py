"""The usual behaviour of a host that appends each session to a JSON Lines file of its own.

Such a host writes one reader, and describes it with a `LineFormat`. The reader opens no transcript: rows are fed to
it and events come out. All that it remembers is in its state, a Struct that it is given and updates in place. So:

* The events do not depend on how the rows are divided among calls of `feed`.
* Between any two rows the state can be stored as JSON, and another reader can carry on from it.

An audit feeds a reader the whole file (`read_transcript`). Live tracking feeds it the new end of the file at each
sync (`follow_transcript`), and keeps the byte offset and the state as its position. A reader that is live gives no
call or result that hooks bring, and its state is trimmed before it is stored.
"""

import os
from collections.abc import Callable, Container, Iterator
from typing import Generic, Protocol, TypeVar, cast

from msgspec import Raw, Struct, json
from msgspec.json import Decoder

from stillgreen.core.events import CallResult, Compaction, Event, ToolCall, Usage
from stillgreen.hosts.reading import (
    BEGINNING,
    Bookmark,
    Findings,
    OutOfOrder,
    Position,
    ReadOptions,
    Recording,
    Stamp,
    Transcript,
)
from stillgreen.util.jsonl import decode_rows, read_appended, read_rows, seal_of

SUFFIXES = (".jsonl", ".jsonl.zst")
#: Of a transcript that has grown by more than this, only the end is read.
MAX_CATCH_UP_BYTES = 32 << 20

Row = TypeVar("Row")
State = TypeVar("State")


class ReaderSetup(Struct, frozen=True, kw_only=True):
    """What a reader is told before its first row. None of it changes with the rows."""

    recording: Recording
    #: The one of the recording's transcripts that the rows come from.
    transcript: Transcript
    options: ReadOptions
    findings: Findings
    #: The session is under way, and hooks report it too.
    is_live: bool = False

    @property
    def is_main(self) -> bool:
        """Say whether the rows are the session's own, and not a subagent's."""
        return self.transcript is self.recording.transcript


class RowReader(Protocol[Row]):
    """Turns the rows of one transcript into events."""

    def feed(self, rows: list[Row], /) -> list[Event]:
        """Take the next rows, and return the events that they complete."""

    def finish(self) -> list[Event]:
        """Return the events that were held back, since the transcript ends here."""

    def trim(self) -> None:
        """Cut the state down to a bounded size and redact it, keeping what a live reader needs."""


class LineFormat(Struct, Generic[Row, State], frozen=True, kw_only=True):
    """A host's rows and its reader of them."""

    rows: Decoder[Row]
    #: A row of another `type` may have any shape, and is no sign of damage.
    known_types: Container[object]
    #: Called with no arguments, it gives the state before the first row.
    state_type: type[State]
    reader: Callable[[ReaderSetup, State], RowReader[Row]]
    #: Makes a state from the `reply` and `tokens` of a position in format 1.
    upgrade: Callable[[str, tuple[int, ...]], State]
    #: No hook tells of a compaction, so live tracking takes those from the transcript too.
    hooks_omit_compactions: bool = False


class _LinePosition(Struct, omit_defaults=True):
    offset: int = 0
    #: Left undecoded until there is something new to read.
    state: Raw = Raw()
    #: Format 1 had no state, but only the last reply that was counted and its tokens.
    reply: str = ""
    tokens: tuple[int, ...] = ()


def stem_of(path: str) -> str:
    """Return a file's name without its folder or any suffix."""
    return os.path.basename(path).partition(".")[0]


def stamp(transcript: Transcript) -> Stamp:
    """Measure a transcript by its file. Raises OSError if it has gone."""
    stat = os.stat(transcript.path)
    return Stamp(
        size=stat.st_size,
        changed=max(stat.st_mtime, stat.st_ctime),
        version=f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}",
    )


def read_transcript(line_format: LineFormat[Row, State], setup: ReaderSetup, state: State) -> Iterator[Event]:
    """Feed a reader the whole of one file."""
    reader = line_format.reader(setup, state)
    for rows in read_rows(setup.transcript.path, line_format.rows, line_format.known_types, setup.findings):
        yield from reader.feed(rows)
    yield from reader.finish()


def read_recording(
    line_format: LineFormat[Row, State],
    recording: Recording,
    options: ReadOptions,
    findings: Findings,
    new_state: Callable[[], State],
) -> Iterator[Event]:
    """Read a session in file order, with its subagents merged in by time. Each file gets a `new_state`."""
    setups = [
        ReaderSetup(recording=recording, transcript=transcript, options=options, findings=findings)
        for transcript in recording.transcripts
    ]
    if options.bookmark is not None:
        return _read_from(options.bookmark, line_format, setups, new_state)
    return _by_time([read_transcript(line_format, setup, new_state()) for setup in setups])


def _read_from(
    bookmark: Bookmark, line_format: LineFormat[Row, State], setups: list[ReaderSetup], new_state: Callable[[], State]
) -> Iterator[Event]:
    """Yield the events after a bookmark, and move it on. `setups` has the session's own in front. Raises OutOfOrder."""
    own, *of_subagents = setups
    if bookmark.offset:
        yield from _own_events(bookmark, line_format, own, after=bookmark.subagents_until)
        return
    bookmark.state = new_state()
    streams = [_own_events(bookmark, line_format, own, after="")]
    streams += [_noting_times(bookmark, read_transcript(line_format, setup, new_state())) for setup in of_subagents]
    yield from _by_time(streams)


def _own_events(
    bookmark: Bookmark, line_format: LineFormat[Row, State], setup: ReaderSetup, after: str
) -> Iterator[Event]:
    path = setup.transcript.path
    size = os.path.getsize(path)
    reader = line_format.reader(setup, cast("State", bookmark.state))
    for rows in read_rows(path, line_format.rows, line_format.known_types, setup.findings, start=bookmark.offset):
        events = reader.feed(rows)
        yield from _later_than(after, events) if after else events
    bookmark.finish = lambda: _later_than(bookmark.subagents_until, reader.finish())
    # If it grew meanwhile, nothing says how far it was read.
    bookmark.seal = seal_of(path, size) if os.path.getsize(path) == size else ""
    bookmark.offset = size if bookmark.seal else 0


def _noting_times(bookmark: Bookmark, events: Iterator[Event]) -> Iterator[Event]:
    for event in events:
        bookmark.subagents_until = max(bookmark.subagents_until, event.timestamp)
        yield event


def _later_than(time: str, events: list[Event]) -> list[Event]:
    if time and any(event.timestamp <= time for event in events):
        raise OutOfOrder
    return events


def _by_time(streams: list[Iterator[Event]]) -> Iterator[Event]:
    if len(streams) == 1:
        return streams[0]
    from heapq import merge  # here, since no hook needs it
    from operator import attrgetter

    return merge(*streams, key=attrgetter("timestamp"))


def end_of(transcript: Transcript) -> Position:
    """Return the position at the end of a transcript's file."""
    size = _size_of(transcript.path)
    return _encode(_LinePosition(offset=size)) if size else BEGINNING


def follow_transcript(
    load_format: Callable[[], LineFormat[Row, State]], transcript: Transcript, position: Position
) -> tuple[list[Event], Position]:
    """Feed a live reader the complete lines after `position`. Return what hooks omit, and the next position.

    Most syncs find nothing new in most transcripts, and are spared loading the reader.
    """
    start = json.decode(position or "{}", type=_LinePosition)
    if _size_of(transcript.path) in (None, start.offset):
        return [], position
    try:
        lines, offset = read_appended(transcript.path, start.offset, MAX_CATCH_UP_BYTES)
    except OSError:
        return [], position

    line_format = load_format()
    if start.state:
        state = json.decode(start.state, type=line_format.state_type)
    else:
        state = line_format.upgrade(start.reply, start.tokens)
    setup = ReaderSetup(
        recording=Recording(transcript), transcript=transcript, options=ReadOptions(), findings=Findings(), is_live=True
    )
    reader = line_format.reader(setup, state)
    events = reader.feed(decode_rows(lines, line_format.rows, line_format.known_types, setup.findings))
    reader.trim()

    kinds: tuple[type[Event], ...] = (Usage, ToolCall, CallResult)
    if line_format.hooks_omit_compactions:
        kinds += (Compaction,)
    omitted = [event for event in events if isinstance(event, kinds)]
    return omitted, _encode(_LinePosition(offset=offset, state=Raw(json.encode(state))))


def _size_of(path: str) -> int | None:
    """Return the size of a regular file, or None for anything else: to open a pipe could hang."""
    return os.path.getsize(path) if os.path.isfile(path) else None


def _encode(position: _LinePosition) -> Position:
    return json.encode(position).decode()
