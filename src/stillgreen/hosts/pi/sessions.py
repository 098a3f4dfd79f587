"""Where Pi keeps its sessions, and how to know and read one. This module is a `Sessions`."""

import os
from collections.abc import Iterator
from typing import Any

from stillgreen.core.events import Event
from stillgreen.hosts import json_lines, reading
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.pi import NAME
from stillgreen.hosts.reading import Findings, Position, ReadOptions, Recording, Transcript
from stillgreen.util.files import read_text
from stillgreen.util.jsonl import OBJECT, decode_part
from stillgreen.util.paths import resolve

SUFFIXES = json_lines.SUFFIXES
MANY_IN_A_FILE = False
HAS_BRANCHES = True
_MAX_SETTINGS_BYTES = 1 << 20

identify_file = reading.no_sessions
neighbours = reading.no_neighbours
stamp = json_lines.stamp
end_of = json_lines.end_of


def folders() -> list[str]:
    """Return the one folder of sessions, which the environment or Pi's settings may have moved."""
    home = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    chosen = os.environ.get("PI_CODING_AGENT_SESSION_DIR") or _folder_in_settings(home)
    return [os.path.expanduser(chosen) if chosen else os.path.join(home, "sessions")]


def _folder_in_settings(home: str) -> str:
    try:
        text = read_text(os.path.join(home, "settings.json"), _MAX_SETTINGS_BYTES)
    except (OSError, UnicodeError):
        return ""
    return text_field(decode_part(text, OBJECT) or {}, "sessionDir")


def identify_row(path: str, row: Json) -> Transcript | None:
    """Describe a file from its header or, if that is lost, from a message and the file's name."""
    is_header = row.get("type") == "session" and ("id" in row or "cwd" in row)
    is_message = row.get("type") == "message" and "role" in dict_field(row, "message")
    if not (is_header or is_message):
        return None
    named_id = json_lines.stem_of(path).rpartition("_")[2]
    if is_message:
        return Transcript(path, NAME, named_id)
    cwd = text_field(row, "cwd")
    return Transcript(path=path, host=NAME, id=text_field(row, "id") or named_id, cwd=cwd and resolve("", cwd))


def read(recording: Recording, options: ReadOptions, findings: Findings) -> Iterator[Event]:
    """Read a session up to `options.leaf`, or to its end."""
    loaded = line_format()
    return json_lines.read_recording(loaded, recording, options, findings, loaded.state_type)


def follow(transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
    """Return new usage, and commands that the user typed, of which the extension hears nothing."""
    return json_lines.follow_transcript(line_format, transcript, position)


def line_format() -> json_lines.LineFormat[Any, Any]:
    """Load the reader."""
    from stillgreen.hosts.pi.reader import FORMAT

    return FORMAT


def removal(kind: str, name: str) -> str:
    """Return the setting or the option that takes out a server, a tool or a skill."""
    if kind == "server":
        return f'mcp.json: "enabled": false for {name}'
    if kind == "tool":
        return f"pi --exclude-tools {name}"
    if kind == "skill":
        return "its SKILL.md: disable-model-invocation: true"
    return ""
