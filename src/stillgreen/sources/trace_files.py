"""Opens an exported trace as a source of events.

A trace is a folder of three files, whose names are ReflexState's, so that either project's can be replayed.
"""

import os
from collections.abc import Iterator
from itertools import chain, tee
from typing import Any

from msgspec import Raw, Struct, ValidationError, convert, field, json

from stillgreen.compat import reflex_state
from stillgreen.compat.reflex_state.events import is_reflex_event, translate
from stillgreen.core import codec
from stillgreen.core.events import Event
from stillgreen.core.redaction import redacted
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.errors import InputError
from stillgreen.util.jsonl import BAD_JSON, MAX_LINE_BYTES, TOO_LONG, read_lines, repair_json
from stillgreen.util.paths import resolve

EVENTS = "events.jsonl"
TRANSITIONS = "transitions.jsonl"
META = "trace_meta.json"
#: The `producer` of a trace whose events are our own.
OURS = "stillgreen"

#: A trace says the oldest format that describes it, so that an older release replays all that it can.
FORMAT_WITHOUT_START = 1
#: From this format on, `start` is written by `core.codec`. An older release would take it for an empty state.
FORMAT_WITH_START = 2

Json = dict[str, Any]


class TraceMeta(Struct, rename="camel"):
    """What is read of `trace_meta.json`."""

    cwd: str | None = None
    config: Any = None
    #: The session held records of ReflexState's version 1.
    legacy: bool = False
    producer: str | None = None
    trace_format: int = FORMAT_WITHOUT_START
    #: For a live journal, the state before its oldest event.
    start: Raw = Raw(b"null")


class TraceLine(Struct, frozen=True):
    """One line of `events.jsonl`."""

    #: The file and the line, as an error names them.
    place: str
    row: Json
    event: Event


class TraceReading(Struct, frozen=True):
    """One pass over `events.jsonl`."""

    #: Whose events they are, going by the first of them.
    producer: str
    lines: Iterator[TraceLine]


class TraceSource(Struct):
    """An exported trace. A replay may set another `root` and other `settings` before it reads."""

    #: Its `events.jsonl`.
    path: str
    meta: TraceMeta
    root: str
    settings: Settings = field(default_factory=Settings)

    def beside(self, name: str) -> str:
        """Return the path of another of the trace's files."""
        return os.path.join(os.path.dirname(self.path), name)

    def start(self) -> State:
        """Return the state before the oldest event. Raises InputError if the trace has one that cannot be read."""
        stored = bytes(self.meta.start)
        try:
            state = State() if stored == b"null" else codec.decode_state(stored)
        except (ValueError, *BAD_JSON) as error:
            raise InputError(
                f"{self.beside(META)} has a `start` that is not a state: {error}. Export the session again."
            ) from None
        state.root = self.root
        return redacted(state, self.root)

    def events(self) -> Iterator[Event]:
        """Yield the events of a trace of ours. Another producer's record no spend, so reports have no use for them."""
        if self.meta.producer == OURS:
            for place, row in read_objects(self.path):
                yield redacted(_own_event(place, row), self.root)  # an older release may have written it

    def read(self) -> TraceReading:
        """Read the events of either producer, each with the row that it came from. The file may be a pipe."""
        rows = read_objects(self.path)
        first = next(rows, None)
        if first is None:
            producer = reflex_state.NAME if self.meta.producer == reflex_state.NAME else OURS
            return TraceReading(producer, iter(()))
        if is_reflex_event(first[1]):
            return TraceReading(reflex_state.NAME, self._translated(chain([first], rows)))
        lines = (TraceLine(place, row, _own_event(place, row)) for place, row in chain([first], rows))
        return TraceReading(OURS, lines)

    def _translated(self, rows: Iterator[tuple[str, Json]]) -> Iterator[TraceLine]:
        kept, given = tee(rows)
        enricher = Enricher(self.root, self.settings, keep_text=True)
        for (place, row), event in zip(kept, translate(given, self.root), strict=True):
            yield TraceLine(place, row, enricher.enrich(event))


def is_trace(path: str) -> bool:
    """Say whether a path names an exported trace: its folder, or its `events.jsonl`."""
    folder, name = os.path.split(_events_file(path))
    return name == EVENTS and os.path.exists(os.path.join(folder, META))


def open_trace(path: str) -> TraceSource:
    """Open a file of events, or the folder that holds an `events.jsonl`. Raises InputError."""
    events_file = _events_file(path)
    meta = _read_meta(os.path.join(os.path.dirname(events_file), META))
    return TraceSource(events_file, meta, resolve("", meta.cwd or "."))


def read_objects(path: str) -> Iterator[tuple[str, Json]]:
    """Yield each line of a trace's file with its place. Unlike in a transcript, a bad line here is an error."""
    try:
        for number, line in enumerate(read_lines(path), 1):
            if line.strip():
                place = f"{path}, line {number},"
                yield place, _decode_line(place, line)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _events_file(path: str) -> str:
    return os.path.join(path, EVENTS) if os.path.isdir(path) else path


def _decode_line(place: str, line: bytes) -> Json:
    try:
        return json.decode(repair_json(line), type=Json)
    except BAD_JSON as error:
        cause = f"is over {MAX_LINE_BYTES >> 20} MiB" if line == TOO_LONG else f"is not a JSON object ({error})"
        raise InputError(f"{place} {cause}. Export the session again.") from None


def _own_event(place: str, row: Json) -> Event:
    try:
        event: Event = convert(row, Event)
    except ValidationError as error:
        raise InputError(
            f"{place} is not an event: {error}. If this is a transcript, run `stillgreen export` on it."
        ) from None
    return event


def _read_meta(path: str) -> TraceMeta:
    if not os.path.exists(path):
        return TraceMeta()
    try:
        meta = json.decode(b"".join(read_lines(path)), type=TraceMeta)
    except (OSError, *BAD_JSON) as error:
        raise InputError(f"{path} cannot be used: {error}. Export the session again.") from None
    if meta.trace_format > FORMAT_WITH_START:
        raise InputError(
            f"{path} is in trace format {meta.trace_format}, from a newer stillgreen. Upgrade to replay it."
        )
    return meta
