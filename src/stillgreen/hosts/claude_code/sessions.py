"""Where Claude Code keeps its sessions, and how to know and read one. This module is a `Sessions`."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import json

from stillgreen.core.events import Event
from stillgreen.hosts import json_lines, reading
from stillgreen.hosts.claude_code import NAME
from stillgreen.hosts.fields import Json, text_field
from stillgreen.hosts.reading import Findings, Position, ReadOptions, Recording, Transcript
from stillgreen.util.paths import resolve

SUFFIXES = json_lines.SUFFIXES
MANY_IN_A_FILE = False
HAS_BRANCHES = False
#: How a subagent's file is named, and so how its transcript's id begins.
AGENT_PREFIX = "agent-"

identify_file = reading.no_sessions
stamp = json_lines.stamp
end_of = json_lines.end_of


def folders() -> list[str]:
    """Return the folders that may hold a folder for each project."""
    if chosen := os.environ.get("CLAUDE_CONFIG_DIR"):
        homes = [chosen]
    else:
        homes = ["~/.claude", os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "claude")]
    return [os.path.join(os.path.expanduser(home), "projects") for home in homes]


def identify_row(path: str, row: Json) -> Transcript | None:
    """Describe a file from a row of its conversation, or from one that names its session."""
    is_message = row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)
    is_aside = row.get("type") in ("system", "attachment", "progress") and "sessionId" in row
    if not (is_message or is_aside):
        return None
    stem = json_lines.stem_of(path)
    session = text_field(row, "sessionId") or stem
    cwd = text_field(row, "cwd")
    cwd = cwd and resolve("", cwd)
    names_agent = "agentId" in row or stem.startswith(AGENT_PREFIX)
    if row.get("isSidechain") is True and names_agent:
        agent = text_field(row, "agentId") or stem.removeprefix(AGENT_PREFIX)
        return Transcript(path=path, host=NAME, id=AGENT_PREFIX + agent, cwd=cwd, parent=session)
    return Transcript(path=path, host=NAME, id=session, cwd=cwd)


def neighbours(path: str) -> list[str]:
    """Return the subagents' files in the folder named after the session, and (before version 2.1.2) beside it."""
    import glob

    name = f"{AGENT_PREFIX}*.jsonl"
    own_folder = glob.escape(path.removesuffix(".zst").removesuffix(".jsonl"))
    within = glob.glob(os.path.join(own_folder, "subagents", "**", name), recursive=True)
    beside = glob.glob(os.path.join(glob.escape(os.path.dirname(path)), name))
    return sorted(within + beside)


def read(recording: Recording, options: ReadOptions, findings: Findings) -> Iterator[Event]:
    """Read a session and its subagents. Their readers share some state, as a row may be in two of the files."""
    from stillgreen.hosts.claude_code.state import ReaderState, SharedState

    shared = SharedState()
    return json_lines.read_recording(line_format(), recording, options, findings, lambda: ReaderState(shared=shared))


def follow(transcript: Transcript, position: Position) -> tuple[list[Event], Position]:
    """Return new usage, commands that the user typed, and background results that came in the middle of a turn."""
    return json_lines.follow_transcript(line_format, transcript, position)


def line_format() -> json_lines.LineFormat[Any, Any]:
    """Load the reader."""
    from stillgreen.hosts.claude_code.reader import FORMAT

    return FORMAT


def removal(kind: str, name: str) -> str:
    """Return the setting that turns off a skill, or denies a tool or a server."""
    from stillgreen.hosts.offers import MCP_TOOL, server_of

    setting: dict[str, object]
    if kind == "skill":
        setting = {"skillOverrides": {name: "off"}}
    elif kind == "server":
        setting = {"permissions": {"deny": [MCP_TOOL + name]}}
    elif name and (kind == "tool" or server_of(kind, name)):
        setting = {"permissions": {"deny": [name]}}
    else:
        return ""
    return f".claude/settings.json: {json.encode(setting).decode()}"
