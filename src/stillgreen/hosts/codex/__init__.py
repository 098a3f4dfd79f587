"""Codex."""

import os
from collections.abc import Iterator
from typing import Any

from stillgreen.core.events import Event
from stillgreen.hosts.base import Host, Recording, Transcript, text_field
from stillgreen.util.paths import resolve

NAME = "codex"


def _folders() -> list[str]:
    home = os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
    return [os.path.join(home, "sessions"), os.path.join(home, "archived_sessions")]


def _identify(path: str, row: dict[str, Any]) -> Transcript | None:
    meta = row.get("payload")
    if row.get("type") not in ("session_meta", "turn_context", "response_item", "event_msg") or not isinstance(
        meta, dict
    ):
        return None
    named_id = os.path.basename(path).partition(".")[0][-36:]
    if row["type"] != "session_meta":  # its opening line is lost
        return Transcript(path, NAME, named_id)
    spawn: Any = meta
    for key in ("source", "subagent", "thread_spawn"):
        spawn = spawn.get(key) if isinstance(spawn, dict) else None
    parent = text_field(meta, "parent_thread_id") or (
        text_field(spawn, "parent_thread_id") if isinstance(spawn, dict) else ""
    )
    cwd = text_field(meta, "cwd")
    return Transcript(path, NAME, text_field(meta, "id") or named_id, cwd and resolve("", cwd), parent)


def _read(recording: Recording) -> Iterator[Event]:
    from stillgreen.hosts.codex.reader import read

    return read(recording)


HOST = Host(NAME, _folders, _identify, _read, session_variable="CODEX_THREAD_ID")
