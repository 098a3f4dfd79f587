"""Pi."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.core.events import Event
from stillgreen.hosts.base import Host, Recording, Transcript, text_field
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

NAME = "pi"


class _Settings(Struct, rename="camel"):
    session_dir: str | None = None


def _folders() -> list[str]:
    home = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    try:
        with open(os.path.join(home, "settings.json"), encoding="utf-8-sig", errors="replace") as file:
            settings = decode_part(file.read(1 << 20), Decoder(_Settings))
    except OSError:
        settings = None
    chosen = os.environ.get("PI_CODING_AGENT_SESSION_DIR") or (settings and settings.session_dir)
    return [os.path.expanduser(chosen) if chosen else os.path.join(home, "sessions")]


def _identify(path: str, row: dict[str, Any]) -> Transcript | None:
    named_id = os.path.basename(path).partition(".")[0].rpartition("_")[2]
    if row.get("type") == "session" and ("id" in row or "cwd" in row):
        cwd = text_field(row, "cwd")
        return Transcript(path, NAME, text_field(row, "id") or named_id, cwd and resolve("", cwd))
    message = row.get("message")
    if row.get("type") == "message" and isinstance(message, dict) and "role" in message:  # its header is lost
        return Transcript(path, NAME, named_id)
    return None


def _read(recording: Recording) -> Iterator[Event]:
    from stillgreen.hosts.pi.reader import read

    return read(recording)


HOST = Host(NAME, _folders, _identify, _read, session_variable="PI_SESSION_ID", shapes_requests=True)
