"""Writes a recorded session as a trace."""

import os
from contextlib import ExitStack
from typing import Any

from msgspec import Struct

from stillgreen.config import Config, StrPath
from stillgreen.core.errors import InputError
from stillgreen.core.state import State
from stillgreen.core.text import REDACTED, redact
from stillgreen.hosts import HOSTS, pi
from stillgreen.hosts.discover import open_recording
from stillgreen.hosts.pi.reflex import Stored, stored_transitions
from stillgreen.reports.trace import EVENTS, META, TRACE_FORMAT, TRANSITIONS, Output, Recorder
from stillgreen.tracker.observer import Observer


class Export(Struct, frozen=True):
    folder: str
    events: int
    #: "stillgreen", or "reflex-state" when the events are the ones that ReflexState stored in the session.
    producer: str
    #: The session holds ReflexState's version 1 records, so its events were derived from its messages.
    legacy: bool
    skipped_lines: int
    problems: list[str]


def export(
    session: StrPath, *, out: StrPath = "trace-output", leaf: str | None = None, config: StrPath | None = None
) -> Export:
    """Write `events.jsonl`, `transitions.jsonl` and `trace_meta.json` for one session into `out`.

    `leaf` picks the branch of a Pi session by its last entry. Raises InputError.
    """
    recording = open_recording(os.fspath(session))
    transcript, root = recording.transcript, recording.transcript.cwd or "."
    if leaf and transcript.host != pi.NAME:
        raise InputError(
            f"Only Pi sessions have branches, and {transcript.path} is from {transcript.host}. Leave out --leaf."
        )
    recording.leaf, recording.sizes = leaf, True
    loader = Config(os.fspath(config) if config else None)
    settings = loader.settings(root)
    stored = stored_transitions(recording) if transcript.host == pi.NAME else Stored()
    theirs = bool(stored.transitions or stored.was_reset) and not stored.legacy
    inputs = [transcript.path, loader.named_file, *(subagent.path for subagent in recording.subagents)]
    count = 0
    with Output(os.fspath(out), (EVENTS, TRANSITIONS, META), inputs) as output:
        if theirs:
            transitions = map(_redacted, stored.transitions)
            used = _redacted(stored.transitions[0].get("config")) if stored.transitions and not config else settings
        else:
            events = Observer(root, settings, keep_text=True).journal(HOSTS[transcript.host].read(recording))
            transitions, used = map(Recorder(State(root=root), settings.limits).transition, events), settings
        for transition in transitions:
            output.line(EVENTS, transition["event"])
            output.line(TRANSITIONS, transition)
            count += 1
        producer = "reflex-state" if theirs else "stillgreen"
        meta = {
            "cwd": root,
            "config": used,
            "leaf": recording.leaf,
            "formatVersion": 1 if stored.legacy else 2,
            "legacy": stored.legacy,
            "producer": producer,
            "traceFormat": TRACE_FORMAT,
            "host": transcript.host,
            "session": transcript.id,
        }
        output.document(META, meta)
    return Export(
        os.fspath(out), count, producer, stored.legacy, recording.skipped_lines, loader.warnings + recording.problems
    )


def export_live(root: str, out: str) -> Export:
    """The journal of the worktree at `root`: the events of all its sessions, since they share their evidence."""
    from stillgreen.tracker.live import tracking

    with tracking(root) as tracker, ExitStack() as stack:
        tracker.sync()
        output = stack.enter_context(Output(out, (EVENTS, TRANSITIONS, META), ()))
        book, count = tracker.book, 0
        meta = {
            "cwd": book.state.root,
            "config": tracker.settings,
            "producer": "stillgreen",
            "traceFormat": TRACE_FORMAT,
        }
        output.document(META, meta | {"formatVersion": 2, "legacy": False, "leaf": None, "start": book.beginning()})
        recorder = Recorder(book.beginning(), tracker.settings.limits)
        for event, _ in book.events():
            output.line(EVENTS, event)
            output.line(TRANSITIONS, recorder.transition(event))
            count += 1
    return Export(out, count, "stillgreen", False, 0, [])


def _is_secret(key: str, value: Any) -> bool:
    return isinstance(value, str) and redact(f"{key}=x") != f"{key}=x"


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: REDACTED if _is_secret(key, item) else _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value
