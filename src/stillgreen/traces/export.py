"""Writes a recorded session as a trace."""

import os
from collections.abc import Iterable

from msgspec import Raw, Struct

from stillgreen.compat.reflex_state import Stored, stored_transitions
from stillgreen.config import Config, StrPath
from stillgreen.core import codec
from stillgreen.core.events import Event
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.enrich import enriched_events
from stillgreen.errors import InputError
from stillgreen.hosts import pi
from stillgreen.hosts.discover import open_recording
from stillgreen.traces.files import EVENTS, META, TRACE_FORMAT, TRANSITIONS, Output, Recorder
from stillgreen.util.redact import redact_json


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
    transcript, root = recording.transcript, recording.transcript.root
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
            transitions = map(redact_json, stored.transitions)
            used = redact_json(stored.transitions[0].get("config")) if stored.transitions and not config else settings
        else:
            events = enriched_events(recording, settings, keep_text=True)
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
    from stillgreen.live.sync import tracking

    with tracking(root) as tracker:
        tracker.sync()
        return _write(
            out, tracker.journaled.beginning(), tracker.settings, (event for event, _ in tracker.journaled.events())
        )


def export_run(root: str, run_id: str, out: str) -> Export:
    from stillgreen.sources.skill_runs import reading_runs, run_as_events

    with reading_runs(root) as log:
        return _write(out, State(), Settings(), run_as_events(run_id, log.events(run_id)))


def _write(out: str, start: State, settings: Settings, events: Iterable[Event]) -> Export:
    with Output(out, (EVENTS, TRANSITIONS, META), ()) as output:
        meta = {"cwd": start.root, "config": settings, "producer": "stillgreen", "traceFormat": TRACE_FORMAT}
        output.document(
            META, meta | {"formatVersion": 2, "legacy": False, "leaf": None, "start": Raw(codec.encode(start))}
        )
        recorder, count = Recorder(start, settings.limits), 0
        for event in events:
            output.line(EVENTS, event)
            output.line(TRANSITIONS, recorder.transition(event))
            count += 1
    return Export(out, count, "stillgreen", False, 0, [])
