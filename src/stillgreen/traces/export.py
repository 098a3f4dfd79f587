"""Writes a recorded session, a worktree's journal or a skill's run as a trace."""

import os
from collections.abc import Iterable, Iterator

from msgspec import Raw, Struct

from stillgreen.compat import reflex_state
from stillgreen.compat.reflex_state.stored import stored_transitions
from stillgreen.config import Config, StrPath
from stillgreen.core import codec
from stillgreen.errors import InputError
from stillgreen.hosts.discover import open_recording
from stillgreen.hosts.reading import ReadOptions, Transcript
from stillgreen.hosts.recordings import sessions_of
from stillgreen.hosts.registry import HOSTS, titles
from stillgreen.sources.fold import EventSource
from stillgreen.sources.trace_files import (
    EVENTS,
    FORMAT_WITH_START,
    FORMAT_WITHOUT_START,
    META,
    OURS,
    TRANSITIONS,
    Json,
)
from stillgreen.sources.transcripts import TranscriptSource
from stillgreen.traces.output import Output, writing
from stillgreen.traces.transitions import TransitionRecorder
from stillgreen.util.redact import redact_json

_FILES = (EVENTS, TRANSITIONS, META)


class Export(Struct, frozen=True):
    """What `export` wrote."""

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

    In a session that branches, `leaf` picks a branch by its last entry. Raises InputError.
    """
    recording = open_recording(os.fspath(session))
    transcript = recording.transcript
    if leaf:
        _require_branches(transcript)
    loader = Config(os.fspath(config) if config else None)
    settings = loader.settings(transcript.root)
    source = TranscriptSource(recording, settings, ReadOptions(sizes=True, leaf=leaf), keep_text=True)
    stored = stored_transitions(transcript, leaf)

    producer = reflex_state.NAME if stored.is_usable else OURS
    transitions = map(redact_json, stored.transitions) if stored.is_usable else _transitions_of(source)
    has_own_config = stored.is_usable and stored.transitions and not config
    inputs = [loader.named_file, *(each.path for each in recording.transcripts)]
    with writing(os.fspath(out), _FILES, inputs) as output:
        count = _write_transitions(output, transitions)
        meta = {
            "cwd": transcript.root,
            "config": redact_json(stored.config) if has_own_config else settings,
            "leaf": stored.leaf or source.findings.leaf,
            **reflex_state.version_fields(legacy=stored.legacy),
            "producer": producer,
            "traceFormat": FORMAT_WITHOUT_START,
            "host": transcript.host,
            "session": transcript.id,
        }
        output.document(META, meta)
    return Export(
        folder=os.fspath(out),
        events=count,
        producer=producer,
        legacy=stored.legacy,
        skipped_lines=source.findings.skipped_lines,
        problems=loader.warnings + source.findings.problems,
    )


def export_live(root: str, out: str) -> Export:
    """Write a worktree's journal: the events of all its sessions, since they share their evidence."""
    from stillgreen.sources.worktrees import open_worktree  # the export of a transcript needs no tracker

    with open_worktree(root) as source:
        return _export_with_start(source, out)


def export_run(root: str, run_id: str, out: str) -> Export:
    """Write a skill's run, or a task."""
    from stillgreen.sources.skill_runs import open_run  # nor does it need the store of runs

    return _export_with_start(open_run(root, run_id), out)


def _export_with_start(source: EventSource, out: str) -> Export:
    start = source.start()
    meta = {
        "cwd": start.root,
        "config": source.settings,
        "producer": OURS,
        "traceFormat": FORMAT_WITH_START,
        **reflex_state.version_fields(legacy=False),
        "leaf": None,
        "start": Raw(codec.encode(start)),
    }
    with writing(out, _FILES) as output:
        output.document(META, meta)
        count = _write_transitions(output, _transitions_of(source))
    return Export(folder=out, events=count, producer=OURS, legacy=False, skipped_lines=0, problems=[])


def _transitions_of(source: EventSource) -> Iterator[Json]:
    return map(TransitionRecorder(source).take, source.events())


def _write_transitions(output: Output, transitions: Iterable[Json]) -> int:
    """Write each transition and its event, and return how many there were."""
    count = 0
    for transition in transitions:
        output.line(EVENTS, transition["event"])
        output.line(TRANSITIONS, transition)
        count += 1
    return count


def branching_hosts() -> str:
    """Name the hosts whose sessions have branches, as a sentence would."""
    return titles("or", [host for host in HOSTS.values() if host.sessions().HAS_BRANCHES])


def _require_branches(transcript: Transcript) -> None:
    if not sessions_of(transcript.host).HAS_BRANCHES:
        raise InputError(
            f"Only {branching_hosts()} sessions have branches, and {transcript.path} is from {transcript.host}. "
            "Leave out --leaf."
        )
