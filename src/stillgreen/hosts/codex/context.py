"""How the initial context reaches Codex's model, and where its rollout shows that."""

import glob
import os

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.hosts.hooking import HookEvent, Injected
from stillgreen.hosts.marked_rows import marked_rows

#: Our handler lifts the limit.
PART_LIMIT = None
BOUNDARY = "codex.transcript"
BOUNDARY_MEANING = "what Codex recorded as added to the conversation, not the request itself"
_MARKS = (b"<initial-context-", b'"compacted"', b'"history_base"')
_MAX_FORKS = 20


class _Block(Struct):
    text: str = ""


class _HistoryBase(Struct):
    """The place in its parent's rollout at which a fork began."""

    thread_id: str
    end_byte_offset: int


class _Item(Struct):
    role: str = ""
    content: list[_Block] = []
    history_base: _HistoryBase | None = None
    replacement_history: "list[_Item] | None" = None


class _Row(Struct):
    type: str
    payload: _Item


def transcript_of(event: HookEvent) -> str:
    """Return the transcript of the agent that caused `event`. A subagent's payload names its own."""
    return event.transcript


def injected(transcript: str) -> Injected:
    """Return what hooks have added to the conversation and is still in it, with what a fork has inherited."""
    return _injected_before(transcript, end=None, forks=0)


def _injected_before(path: str, end: int | None, forks: int) -> Injected:
    found = Injected()
    for row in marked_rows(path, _MARKS, Decoder(_Row), end):
        base = row.payload.history_base
        if row.type == "compacted":
            found = Injected(_developer_texts(row.payload.replacement_history or []), found.compactions + 1)
        elif base and forks < _MAX_FORKS:
            parent = _rollout_of(base.thread_id, near=path)
            if parent:
                found = _injected_before(parent, base.end_byte_offset, forks + 1)
        if row.type == "response_item":
            found.texts += _developer_texts([row.payload])
    return found


def _developer_texts(items: list[_Item]) -> list[str]:
    return [block.text for item in items if item.role == "developer" for block in item.content]


def _rollout_of(thread_id: str, near: str) -> str | None:
    """Find a session's file, given another. Each lies in `<sessions>/<year>/<month>/<day>`."""
    day_folder = os.path.dirname(near)
    sessions = os.path.normpath(os.path.join(day_folder, os.pardir, os.pardir, os.pardir))
    return next(glob.iglob(f"{glob.escape(sessions)}/*/*/*/rollout-*-{glob.escape(thread_id)}.jsonl*"), None)
