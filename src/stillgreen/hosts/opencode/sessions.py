"""Where OpenCode keeps its sessions, and how to know and read one. This module is a `Sessions`.

A session is some rows of a database, an export, or a tree of files. Only the first is ever followed live.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from heapq import merge
from operator import attrgetter

from stillgreen.core.events import Event
from stillgreen.hosts import json_lines, reading
from stillgreen.hosts.opencode import places
from stillgreen.hosts.reading import BEGINNING, Findings, Position, ReadOptions, Recording, Stamp, Transcript

SUFFIXES = (".db", ".json")
MANY_IN_A_FILE = True
HAS_BRANCHES = False
_OPENING_BYTES = 4096
_DATABASE_MAGIC = b"SQLite format 3\0"

identify_row = reading.no_transcript


def folders() -> list[str]:
    """Return each database, and the old tree's folder of sessions. The rest of the data folder is not for us."""
    return [*places.databases(), os.path.join(places.data_folder(), "storage", "session")]


def identify_file(path: str) -> list[Transcript]:
    """Return the sessions in a database, or the one in a document."""
    opening = _opening_of(path)
    if opening.startswith(_DATABASE_MAGIC):
        from stillgreen.hosts.opencode.database import open_database

        with open_database(path) as database:
            return database.transcripts()
    if b"ses_" not in opening.replace(b"\0", b""):
        return []
    from stillgreen.hosts.opencode import documents

    transcript = documents.identify(path, opening)
    return [transcript] if transcript else []


def neighbours(path: str) -> list[str]:
    """Return the other sessions' files in a tree. A database holds its subagents itself, and an export has none."""
    from stillgreen.hosts.opencode import documents

    return documents.siblings(path)


def stamp(transcript: Transcript) -> Stamp:
    """Measure a session without reading it."""
    from stillgreen.hosts.opencode import database, documents

    if _is_database(transcript.path):
        with database.open_database(transcript.path) as opened:
            return opened.stamp(transcript.id)
    if storage := documents.storage_of(transcript.path):
        return documents.stamp_of_tree(transcript, storage)
    return json_lines.stamp(transcript)


def read(recording: Recording, options: ReadOptions, findings: Findings) -> Iterator[Event]:
    """Read a session, with its subagents merged in by time."""
    streams = [_read_one(recording, transcript, options, findings) for transcript in recording.transcripts]
    return merge(*streams, key=attrgetter("timestamp"))


def end_of(transcript: Transcript) -> Position:
    """Return the position after all that a session has completed."""
    _, position = follow(transcript, BEGINNING)
    return position


def follow(transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
    """Return new usage, and the ends of commands of which the plugin hears nothing."""
    from stillgreen.hosts.opencode import database, following

    # A database that is missing or busy has nothing new, and is asked again at the next sync.
    with suppress(OSError):
        if os.path.isfile(transcript.path):
            with database.open_database(transcript.path) as opened:
                return following.follow(opened, transcript, position)
    return [], position


def removal(kind: str, name: str) -> str:
    """Return "": OpenCode stores no list of what it offers, so nothing is known to be idle."""
    return ""


def _read_one(
    recording: Recording, transcript: Transcript, options: ReadOptions, findings: Findings
) -> Iterator[Event]:
    from stillgreen.hosts.opencode import database, documents
    from stillgreen.hosts.opencode.reader import SessionReader

    reader = SessionReader(recording, transcript, options, findings)
    try:
        if _is_database(transcript.path):
            with database.open_database(transcript.path) as opened:
                yield from reader.read(opened.session(transcript.id, findings))
        else:
            yield from reader.read(documents.session(transcript, findings))
    except OSError as error:
        findings.problems.append(f"{transcript.path} cannot be read: {error.strerror or error}.")


def _is_database(path: str) -> bool:
    return _opening_of(path).startswith(_DATABASE_MAGIC)


def _opening_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(_OPENING_BYTES)
