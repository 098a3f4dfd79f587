"""Reads the one document in which the earliest releases kept a session, as the rows of today's.

It has no tokens, and does not say in which folder the session worked.
"""

from msgspec import Raw, Struct, json
from msgspec.json import Decoder

from stillgreen.hosts.copilot_cli.rows import Row
from stillgreen.hosts.fields import Json
from stillgreen.hosts.reading import Findings
from stillgreen.util.files import read_text
from stillgreen.util.jsonl import decode_part

MAX_DOCUMENT_BYTES = 512 << 20


class Document(Struct, rename="camel"):
    """A session. Its `timeline` is what the user was shown."""

    session_id: str
    timeline: list[Raw]


class _Outcome(Struct):
    type: str = ""
    log: str = ""


class _Entry(Struct, rename="camel"):
    type: str
    id: str = ""
    timestamp: str = ""
    text: str = ""
    call_id: str = ""
    name: str = ""
    arguments: object = None
    result: _Outcome | None = None


_ENTRY = Decoder(_Entry)


def load(path: str) -> Document:
    """Read a document. Raises OSError."""
    try:
        document = decode_part(read_text(path, MAX_DOCUMENT_BYTES), Decoder(Document))
    except UnicodeError:
        document = None
    if document is None:
        raise OSError("it begins like a session of Copilot CLI, and is damaged or cut short")
    return document


def rows_of(document: Document, findings: Findings) -> list[Row]:
    """Return the rows that a later release would have written."""
    entries = [decode_part(raw, _ENTRY) for raw in document.timeline]
    findings.skipped_lines += entries.count(None)
    return [
        Row(kind, Raw(json.encode(data)), entry.id, entry.timestamp)
        for entry in filter(None, entries)
        for kind, data in _translate(entry).items()
    ]


def _translate(entry: _Entry) -> dict[str, Json]:
    if entry.type == "user":
        return {"user.message": {"content": entry.text}}
    if entry.type == "copilot":
        return {"assistant.message": {"content": entry.text}}
    if not entry.call_id:
        return {}
    call = {"toolCallId": entry.call_id, "toolName": entry.name, "arguments": entry.arguments}
    if entry.result is None:
        return {"tool.execution_start": call}
    told = {"content": entry.result.log, "detailedContent": entry.result.log}
    end = {"toolCallId": entry.call_id, "success": entry.result.type == "success", "result": told}
    return {"tool.execution_start": call, "tool.execution_complete": end}
