"""Where Gemini CLI keeps its sessions, and how to know and read one. This module is a `Sessions`.

A session is JSON Lines, or in older releases one document. Only the first is ever followed live.
"""

import glob
import os
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Event
from stillgreen.hosts import json_lines
from stillgreen.hosts.fields import Json, text_field
from stillgreen.hosts.gemini_cli import NAME, places
from stillgreen.hosts.reading import Findings, Position, ReadOptions, Recording, Transcript
from stillgreen.util.files import read_text
from stillgreen.util.jsonl import decode_part

SUFFIXES = (*json_lines.SUFFIXES, ".json")
MANY_IN_A_FILE = False
HAS_BRANCHES = False
MAX_DOCUMENT_BYTES = 512 << 20
_OPENING_BYTES = 1024

stamp = json_lines.stamp
end_of = json_lines.end_of


class _Document(Struct, rename="camel"):
    session_id: str
    project_hash: str
    messages: list[Raw]
    kind: str = ""


def folders() -> list[str]:
    """Return each project's folder of sessions. Those beside them hold logs and copies of outputs."""
    everything = os.path.join(places.home(), "tmp")
    return sorted(glob.glob(os.path.join(glob.escape(everything), "*", "chats"))) or [os.path.join(everything, "chats")]


def identify_file(path: str) -> list[Transcript]:
    """Return the session in a document."""
    with open(path, "rb") as file:
        opening = file.read(_OPENING_BYTES).replace(b"\0", b"")  # it may have been saved as UTF-16
    if b'"projectHash"' not in opening or b'"messages"' not in opening.partition(b"}")[0]:
        return []
    document = _load(path)
    return [_transcript(path, document.session_id, document.project_hash, document.kind, is_old_form=True)]


def identify_row(path: str, row: Json) -> Transcript | None:
    """Describe a file from its header or, if that is lost, from a reply and the file's name."""
    if "sessionId" in row and "projectHash" in row:
        return _transcript(path, text_field(row, "sessionId"), text_field(row, "projectHash"), text_field(row, "kind"))
    if row.get("type") == "gemini" and "content" in row:
        return _transcript(path, json_lines.stem_of(path).rpartition("-")[2], "", "")
    return None


def _transcript(path: str, session: str, project_hash: str, kind: str, *, is_old_form: bool = False) -> Transcript:
    full_path = os.path.abspath(path)
    parent = os.path.basename(os.path.dirname(full_path)) if kind == "subagent" else ""
    return Transcript(path, NAME, session, places.project_of(full_path, project_hash), parent, is_old_form)


def neighbours(path: str) -> list[str]:
    """Return the subagents' files. Their folder has the session's id, of which the file's name has the beginning."""
    beginning = json_lines.stem_of(path).rpartition("-")[2]
    folder = os.path.join(glob.escape(os.path.dirname(path)), f"{glob.escape(beginning)}*")
    return sorted(glob.glob(os.path.join(folder, "*.json*")))


def read(recording: Recording, options: ReadOptions, findings: Findings) -> Iterator[Event]:
    """Read a session, with its subagents merged in by time."""
    if not any(transcript.is_old_form for transcript in recording.transcripts):
        return json_lines.read_recording(line_format(), recording, options, findings, line_format().state_type)
    from heapq import merge
    from operator import attrgetter

    streams = []
    for transcript in recording.transcripts:
        setup = json_lines.ReaderSetup(recording=recording, transcript=transcript, options=options, findings=findings)
        if transcript.is_old_form:
            streams.append(_read_document(setup))
        else:
            streams.append(json_lines.read_transcript(line_format(), setup, line_format().state_type()))
    return merge(*streams, key=attrgetter("timestamp"))


def _read_document(setup: json_lines.ReaderSetup) -> Iterator[Event]:
    path = setup.transcript.path
    try:
        messages = _load(path).messages
    except OSError as error:
        setup.findings.problems.append(f"{path} cannot be read: {error.strerror or error}.")
        return
    loaded = line_format()
    reader = loaded.reader(setup, loaded.state_type())
    rows = [decode_part(message, loaded.rows) for message in messages]
    setup.findings.skipped_lines += rows.count(None)
    yield from reader.feed(list(filter(None, rows)))
    yield from reader.finish()


def _load(path: str) -> _Document:
    try:
        document = decode_part(read_text(path, MAX_DOCUMENT_BYTES), Decoder(_Document))
    except UnicodeError:
        document = None
    if document is None:
        raise OSError("it begins like a session of Gemini CLI, and is damaged or cut short")
    return document


def follow(transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
    """Return new usage and compactions, of which no hook tells."""
    return json_lines.follow_transcript(line_format, transcript, position)


def line_format() -> json_lines.LineFormat[Any, Any]:
    """Load the reader."""
    from stillgreen.hosts.gemini_cli.reader import FORMAT

    return FORMAT


def removal(kind: str, name: str) -> str:
    """Return "": Gemini CLI stores no list of what it offers, so nothing is known to be idle."""
    return ""
