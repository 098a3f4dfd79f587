"""Reads the sessions that are JSON documents: what `opencode export` prints, and the files of early releases.

Those releases kept a tree: `session/<project>/<id>.json`, `message/<session>/<id>.json` and
`part/<message>/<id>.json`.
"""

import os
import re
from collections.abc import Iterator
from glob import escape, glob
from pathlib import Path
from typing import TypeVar

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.hosts.opencode import NAME
from stillgreen.hosts.opencode.reader import StoredSession
from stillgreen.hosts.opencode.rows import INFO, PART, ROW, SESSION, Info, Message, SessionInfo, from_version_2
from stillgreen.hosts.reading import Findings, Stamp, Transcript
from stillgreen.util.files import decode_text, read_bytes
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

MAX_DOCUMENT_BYTES = 512 << 20
#: How an export or a session's own file opens. Some releases print a line before an export.
_OPENING = re.compile(r'\s*(?:Exporting session: \S+\s*)?\{\s*(?P<export>"info"\s*:\s*\{\s*)?(?=")')
_SESSION_ID = re.compile(r'"id"\s*:\s*"(ses_[\w-]+)"')
#: A session's messages have parts, whose files are not measured.
_USUAL_MESSAGE_BYTES = 8000

Shape = TypeVar("Shape")


class _Export(Struct):
    info: SessionInfo
    messages: list[Raw]


class _ExportedMessage(Struct):
    info: Info
    parts: list[Raw] = []


_EXPORT = Decoder(_Export)
_EXPORTED_MESSAGE = Decoder(_ExportedMessage)


def identify(path: str, opening: bytes) -> Transcript | None:
    """Describe the session in a document, or return None if its `opening` bytes are not those of one."""
    text = decode_text(opening, "replace")
    start = _OPENING.match(text)
    named = _SESSION_ID.search(text)
    if start is None or named is None or not (start["export"] or storage_of(path)):
        return None
    if start["export"]:
        export = _load(path, _EXPORT)
        info = export and export.info
    else:
        info = _load(path, SESSION)
    info = info or SessionInfo(named[1])  # it is damaged, which reading it will report
    cwd = info.directory and resolve("", info.directory)
    return Transcript(path, NAME, info.id, cwd, info.parent or "", is_old_form=not start["export"])


def storage_of(path: str) -> str:
    """Return the top of the tree in which `path` is a session's own file, or "" if it is no such file."""
    parts = Path(path).absolute().parts
    is_in_tree = len(parts) > 3 and parts[-3] == "session" and parts[-1].startswith("ses_")
    storage = os.path.join(*parts[:-3]) if is_in_tree else ""
    return storage if storage and os.path.isdir(os.path.join(storage, "message")) else ""


def siblings(path: str) -> list[str]:
    """List the files of the other sessions of the same project, if `path` is in a tree."""
    return _files_in(os.path.dirname(path)) if storage_of(path) else []


def stamp_of_tree(transcript: Transcript, storage: str) -> Stamp:
    """Measure a session by its files of messages, each of which is written again when its message ends."""
    files = [transcript.path, *_files_in(storage, "message", transcript.id)]
    times = [os.stat(file).st_mtime_ns for file in files]
    return Stamp(size=len(files) * _USUAL_MESSAGE_BYTES, changed=max(times) / 1e9, version=f"{len(files)} {sum(times)}")


def session(transcript: Transcript, findings: Findings) -> StoredSession:
    """Return the session in an export or a tree. Raises OSError if it cannot be read at all."""
    if storage := storage_of(transcript.path):
        info = _load(transcript.path, SESSION)
        return StoredSession(info.time.created if info else 0, _messages_in_tree(storage, transcript.id, findings))
    export = _load(transcript.path, _EXPORT)
    if export is None:
        raise OSError("it is cut short, or is not as `opencode export` wrote it")
    return StoredSession(export.info.time.created, _exported_messages(export, findings))


def _exported_messages(export: _Export, findings: Findings) -> Iterator[Message]:
    for raw in export.messages:
        if exported := decode_part(raw, _EXPORTED_MESSAGE):
            parts = [decode_part(part, PART) for part in exported.parts]
            findings.skipped_lines += parts.count(None)
            yield Message(exported.info, list(filter(None, parts)))
        elif (row := decode_part(raw, ROW)) and row.type:
            yield from_version_2(row)
        else:
            findings.skipped_lines += 1


def _messages_in_tree(storage: str, session_id: str, findings: Findings) -> Iterator[Message]:
    infos = _load_all(_files_in(storage, "message", session_id), INFO, findings)
    for info in sorted(infos, key=lambda info: info.time.created):
        yield Message(info, _load_all(_files_in(storage, "part", info.id), PART, findings))


def _files_in(*folder: str) -> list[str]:
    """List a folder's documents by name, which is the order in which they were made."""
    *parents, name = folder
    is_one_name = not parents or os.path.basename(name) == name  # an id must not lead out of the tree
    return sorted(glob(os.path.join(escape(os.path.join(*folder)), "*.json"))) if is_one_name else []


def _load_all(files: list[str], decoder: Decoder[Shape], findings: Findings) -> list[Shape]:
    loaded = [_load(file, decoder) for file in files]
    findings.skipped_lines += loaded.count(None)
    return [each for each in loaded if each is not None]


def _load(path: str, decoder: Decoder[Shape]) -> Shape | None:
    text = decode_text(read_bytes(path, MAX_DOCUMENT_BYTES), "replace")
    return decode_part(text[text.find("{") : text.rfind("}") + 1], decoder)
