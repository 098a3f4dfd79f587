"""Claude Code."""

import glob
import os
from collections.abc import Iterator
from typing import Any

from stillgreen.core.events import Event
from stillgreen.hosts.base import Host, Recording, Transcript, text_field
from stillgreen.util.paths import resolve

NAME = "claude-code"


def _folders() -> list[str]:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    usual = ["~/.claude", os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "claude")]
    return [os.path.join(os.path.expanduser(home), "projects") for home in ([chosen] if chosen else usual)]


def _identify(path: str, row: dict[str, Any]) -> Transcript | None:
    conversation = row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)
    if not conversation and not (row.get("type") in ("system", "attachment", "progress") and "sessionId" in row):
        return None
    stem = os.path.basename(path).partition(".")[0]
    session, cwd = text_field(row, "sessionId") or stem, text_field(row, "cwd")
    cwd = cwd and resolve("", cwd)
    if row.get("isSidechain") is True and ("agentId" in row or stem.startswith("agent-")):
        return Transcript(path, NAME, f"agent-{text_field(row, 'agentId') or stem[6:]}", cwd, parent=session)
    return Transcript(path, NAME, session, cwd)


def _neighbours(path: str) -> list[str]:
    """Subagents are in a folder named after the session; before version 2.1.2, beside it."""
    own = glob.escape(path.removesuffix(".zst").removesuffix(".jsonl"))
    beside = os.path.join(glob.escape(os.path.dirname(path)), "agent-*.jsonl")
    return sorted(glob.glob(os.path.join(own, "subagents", "**", "agent-*.jsonl"), recursive=True) + glob.glob(beside))


def _read(recording: Recording) -> Iterator[Event]:
    from stillgreen.hosts.claude_code.reader import read

    return read(recording)


HOST = Host(NAME, _folders, _identify, _read, _neighbours, session_variable="CLAUDE_CODE_SESSION_ID")
