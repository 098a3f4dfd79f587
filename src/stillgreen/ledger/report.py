"""Gathers the entries for a ledger's report: from transcripts, or from all that a project has."""

import os
from contextlib import suppress

from stillgreen.config import Config
from stillgreen.core.events import Event
from stillgreen.core.session_keys import session_key
from stillgreen.errors import InputError
from stillgreen.hosts.discover import discover
from stillgreen.hosts.reading import Recording
from stillgreen.ledger import tallies
from stillgreen.ledger.file import LedgerFile
from stillgreen.ledger.scores import LedgerEntry
from stillgreen.ledger.summary import LedgerReport, summarise
from stillgreen.sources.mapping import map_recordings
from stillgreen.sources.pool import Workers
from stillgreen.sources.selection import find_recordings
from stillgreen.sources.skill_runs import open_runs


def of_transcripts(paths: list[str], workers: Workers, config: Config) -> LedgerReport:
    """Report on transcripts, or folders of them, and on nothing that is stored."""
    entries, problems = read_transcripts(paths, workers, config)
    return summarise(entries, problems=problems)


def of_project(root: str, *, keep: bool) -> LedgerReport:
    """Report on a project's sessions, its runs of skills and its stored ledger. With `keep`, store what was read."""
    file = LedgerFile.of_project(root)
    fresh, problems = _read_worktree(root)
    # What was recorded from a transcript is not given up for the little that the journal has.
    stored_with_offers = {entry.run for entry in file.entries() if entry.sees_offers("tool")}
    fresh = [entry for entry in fresh if entry.sees_offers("tool") or entry.run not in stored_with_offers]
    if keep:
        file.put(fresh)
    return summarise(file.entries(fresh), file.imports(), problems)


def read_transcripts(paths: list[str], workers: Workers, config: Config) -> tuple[list[LedgerEntry], list[str]]:
    """Return an entry for each session in `paths` that called a model, and what could not be read."""
    recordings, not_found = find_recordings(paths, [])
    entries, problems = _read_recordings(recordings, workers, config)
    return entries, config.warnings + not_found + problems


def _read_recordings(
    recordings: list[Recording], workers: Workers, config: Config
) -> tuple[list[LedgerEntry], list[str]]:
    mapped = map_recordings(tallies.of_recording, recordings, config, workers)
    return [entry for _, entry in mapped.results if entry], mapped.problems


def _read_worktree(root: str) -> tuple[list[LedgerEntry], list[str]]:
    """Read its sessions, by their transcripts where those are still there, and its runs of skills."""
    from stillgreen.sources.worktrees import open_worktree  # a report on transcripts needs no tracker

    with open_worktree(root) as source:
        followed = [cursor.path or key for key, cursor in source.sync_state.cursors.items()]
        recordings = _sessions_in(followed)
        journaled = source.journaled
        unrecorded: dict[str, list[Event]] = {key: [] for key in journaled.sessions() if key not in recordings}
        if unrecorded:
            for event in source.events():
                if event.session in unrecorded:
                    unrecorded[event.session].append(event)
        entries = [tallies.of_live_session(key, events, journaled.seen_by(key)) for key, events in unrecorded.items()]
    recorded, problems = _read_recordings(list(recordings.values()), Workers(1), Config())
    entries += recorded
    with suppress(InputError):  # `doctor` tells of a damaged store
        entries += [tallies.of_run(run) for run in open_runs(root)]
    return [entry for entry in entries if entry], problems


def _sessions_in(paths: list[str]) -> dict[str, Recording]:
    """Return the sessions in those of these files that still exist, by key. A subagent is no session of its own."""
    sessions = {}
    for recording in discover(filter(os.path.isfile, paths)).recordings:
        transcript = recording.transcript
        if not transcript.parent:
            sessions[session_key(transcript.host, transcript.id)] = recording
    return sessions
