"""Where Codex keeps its sessions (rollouts), and how to know and read one. This module is a `Sessions`."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from msgspec import json

from stillgreen.core.events import Event
from stillgreen.hosts import json_lines, reading
from stillgreen.hosts.codex import NAME
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.reading import Findings, Position, ReadOptions, Recording, Transcript
from stillgreen.util.jsonl import OBJECT, decode_part, read_lines
from stillgreen.util.paths import resolve

SUFFIXES = json_lines.SUFFIXES
MANY_IN_A_FILE = False
HAS_BRANCHES = False
_ROW_TYPES = ("session_meta", "turn_context", "response_item", "event_msg")
#: A rollout's name ends with its thread's id.
_UUID_CHARS = 36
#: This server is built in, and has no entry in config.toml.
_BUILT_IN_SERVER = "codex_apps"

identify_file = reading.no_sessions
neighbours = reading.no_neighbours
stamp = json_lines.stamp
end_of = json_lines.end_of


def folders() -> list[str]:
    """Return the folders of current and of archived rollouts."""
    home = os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
    return [os.path.join(home, "sessions"), os.path.join(home, "archived_sessions")]


def identify_row(path: str, row: Json) -> Transcript | None:
    """Describe a file from its opening row or, if that is lost, from another row and the file's name."""
    payload = row.get("payload")
    if row.get("type") not in _ROW_TYPES or not isinstance(payload, dict):
        return None
    named_id = json_lines.stem_of(path)[-_UUID_CHARS:]
    if row["type"] != "session_meta":
        return Transcript(path, NAME, named_id)
    cwd = text_field(payload, "cwd")
    return Transcript(
        path=path,
        host=NAME,
        id=text_field(payload, "id") or named_id,
        cwd=cwd and resolve("", cwd),
        parent=_parent_thread(payload),
    )


def _parent_thread(meta: Json) -> str:
    """Return the thread that started a subagent, which some versions record only as part of its source."""
    subagent = dict_field(dict_field(meta, "source"), "subagent")
    spawn = dict_field(subagent, "thread_spawn")
    return text_field(meta, "parent_thread_id") or text_field(spawn, "parent_thread_id")


def forked_from(path: str) -> str:
    """Return the id of the thread from which a rollout was forked, or "" if it is no fork or cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with closing(read_lines(path)) as lines:
            opening = decode_part(next(lines, b""), OBJECT) or {}
    except OSError:
        return ""
    return text_field(dict_field(opening, "payload"), "forked_from_id")


def read(recording: Recording, options: ReadOptions, findings: Findings) -> Iterator[Event]:
    """Read a rollout and those of its subagents."""
    loaded = line_format()
    return json_lines.read_recording(loaded, recording, options, findings, loaded.state_type)


def follow(transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
    """Return new usage, and how each command ended: no hook carries an exit status or a working folder."""
    return json_lines.follow_transcript(line_format, transcript, position)


def line_format() -> json_lines.LineFormat[Any, Any]:
    """Load the reader."""
    from stillgreen.hosts.codex.reader import FORMAT

    return FORMAT


def removal(kind: str, name: str) -> str:
    """Return the setting that turns off a skill or a server. A single tool cannot be turned off."""
    quoted = json.encode(name).decode()  # which is a string of TOML too
    if kind == "skill":
        return f"config.toml: [[skills.config]]\nname = {quoted}\nenabled = false"
    if kind == "server" and name != _BUILT_IN_SERVER:
        return f"config.toml: [mcp_servers.{quoted}]\nenabled = false"
    return ""
