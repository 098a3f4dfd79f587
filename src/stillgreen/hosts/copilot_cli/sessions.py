"""Where Copilot CLI keeps its sessions, and how to know and read one. This module is a `Sessions`.

A session is JSON Lines, or in the earliest releases one document. Only the first is ever followed live.
"""

import os
from collections.abc import Iterator
from typing import Any

from stillgreen.core.events import Event
from stillgreen.hosts import json_lines, reading
from stillgreen.hosts.copilot_cli import NAME, home
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.reading import Findings, Position, ReadOptions, Recording, Transcript
from stillgreen.util.paths import resolve

SUFFIXES = (*json_lines.SUFFIXES, ".json")
MANY_IN_A_FILE = False
HAS_BRANCHES = False
_OPENING_BYTES = 256
_CONVERSATION = ("user.message", "assistant.message", "tool.execution_start")

neighbours = reading.no_neighbours
stamp = json_lines.stamp
end_of = json_lines.end_of


def folders() -> list[str]:
    """Return the folder of sessions, and that of the earliest releases."""
    return [os.path.join(home(), name) for name in ("session-state", "history-session-state")]


def identify_file(path: str) -> list[Transcript]:
    """Return the session in a document."""
    with open(path, "rb") as file:
        opening = file.read(_OPENING_BYTES).replace(b"\0", b"")  # it may have been saved as UTF-16
    if b'"sessionId"' not in opening or b'"chatMessages"' not in opening:
        return []
    from stillgreen.hosts.copilot_cli import timeline

    return [Transcript(path, NAME, timeline.load(path).session_id, is_old_form=True)]


def identify_row(path: str, row: Json) -> Transcript | None:
    """Describe a file from its first row or, if that is lost, from a message and the file's place."""
    if "data" not in row or row.get("type") not in ("session.start", *_CONVERSATION):
        return None
    data = dict_field(row, "data")
    stem = json_lines.stem_of(path)
    named_id = os.path.basename(os.path.dirname(os.path.abspath(path))) if stem == "events" else stem
    cwd = text_field(dict_field(data, "context"), "cwd")
    return Transcript(path, NAME, text_field(data, "sessionId") or named_id, cwd and resolve("", cwd))


def read(recording: Recording, options: ReadOptions, findings: Findings) -> Iterator[Event]:
    """Read a session."""
    loaded = line_format()
    transcript = recording.transcript
    if not transcript.is_old_form:
        return json_lines.read_recording(loaded, recording, options, findings, loaded.state_type)
    setup = json_lines.ReaderSetup(recording=recording, transcript=transcript, options=options, findings=findings)
    return _read_document(setup)


def _read_document(setup: json_lines.ReaderSetup) -> Iterator[Event]:
    from stillgreen.hosts.copilot_cli import timeline

    path = setup.transcript.path
    try:
        document = timeline.load(path)
    except OSError as error:
        setup.findings.problems.append(f"{path} cannot be read: {error.strerror or error}.")
        return
    loaded = line_format()
    reader = loaded.reader(setup, loaded.state_type())
    yield from reader.feed(timeline.rows_of(document, setup.findings))
    yield from reader.finish()


def follow(transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
    """Return new usage, of which no hook tells."""
    return json_lines.follow_transcript(line_format, transcript, position)


def line_format() -> json_lines.LineFormat[Any, Any]:
    """Load the reader."""
    from stillgreen.hosts.copilot_cli.reader import FORMAT

    return FORMAT


def removal(kind: str, name: str) -> str:
    """Return "": Copilot CLI stores no list of what it offers, so nothing is known to be idle."""
    return ""
