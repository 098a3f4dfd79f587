"""Reports where the tokens went between advances: in transcripts, traces, a live journal, or skills' runs."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from stillgreen.compat import reasonix
from stillgreen.config import Config
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.hosts.discover import discover
from stillgreen.hosts.reading import Findings, Recording
from stillgreen.reports import gaps
from stillgreen.reports.advances import ProgressCollector, SessionProgress
from stillgreen.sources.fold import EventSource, fold
from stillgreen.sources.mapping import map_recordings
from stillgreen.sources.pool import Workers
from stillgreen.sources.selection import MAX_REASONS
from stillgreen.sources.skill_runs import open_run, open_runs
from stillgreen.sources.trace_files import is_trace, open_trace
from stillgreen.sources.transcripts import TranscriptSource
from stillgreen.util.text import replace_surrogates


def of_recording(recording: Recording, settings: Settings) -> tuple[SessionProgress, Findings]:
    """Read the progress of one recorded session."""
    collector = ProgressCollector()
    source = TranscriptSource(recording, settings, with_signatures=True, before_enriching=collector.name_calls)
    state = fold(source, collector.take)
    transcript = recording.transcript
    progress = collector.progress_of(state, "", host=transcript.host, name=transcript.id, path=transcript.path)
    return progress, source.findings


def of_worktree(root: str) -> list[SessionProgress]:
    """Read the progress of a worktree's sessions, and of its runs of skills."""
    from stillgreen.sources.worktrees import open_worktree  # a report on transcripts needs no tracker

    with open_worktree(root) as source:
        sessions = _of_source(source)
    for run in open_runs(root):
        sessions += _of_source(run)
    return sessions


def of_run(root: str, run_id: str) -> list[SessionProgress]:
    """Read the progress of one run of a skill, or of a task."""
    return _of_source(open_run(root, run_id))


def of_paths(paths: Iterable[str], workers: Workers, config: Config) -> tuple[list[SessionProgress], list[str]]:
    """Read transcripts, traces, Reasonix's exports, or folders of them. Also return what could not be read."""
    sessions: list[SessionProgress] = []
    others = []
    for path in paths:
        if not os.path.exists(path):
            raise InputError(f"{path} does not exist. Name a transcript, an export or a folder.")
        if is_trace(path):
            sessions += _of_source(open_trace(path), trace_path=path)
        else:
            others.append(path)

    found = discover(others)
    problems: list[str] = []
    for path in others:
        if os.path.isdir(path):
            sessions += _exports_in(path, problems)
        elif os.path.isfile(path) and not _is_among(path, found.recordings):
            sessions.append(_of_export(path))
    # That an export is no transcript is not a problem.
    already_read = tuple(session.path for session in sessions)
    problems += [problem for problem in found.problems if not problem.startswith(already_read)]

    mapped = map_recordings(of_recording, found.recordings, config, workers)
    for recording, session in mapped.results:
        sessions.append(replace(session, path=replace_surrogates(recording.transcript.path)))  # not a worker's path
    problems += mapped.problems
    if not sessions:
        nothing = f"{', '.join(others)} holds no transcript or trajectory export."
        raise InputError("\n".join(problems[:MAX_REASONS]) or nothing)
    return sessions, config.warnings + problems


def require_plans(sessions: list[SessionProgress]) -> None:
    """Raise InputError for a session that has no record of its plan."""
    for session in sessions:
        if not session.has_plan:
            raise InputError(
                f"{session.path or session.id} has no record of a plan's changes, so its progress is not semantic."
            )


def session_json(session: SessionProgress, wanted: str | None) -> dict[str, Any]:
    """Return one session's figures by the wanted source. An export gives only those that Reasonix's report has."""
    summaries = {source: gaps.summarise(source, trajectory) for source, trajectory in session.trajectories.items()}
    summary = summaries[session.source_for(wanted)]
    if session.host == reasonix.NAME:
        return summary
    return summary | {
        **identity_of(session),
        "loops": session.loops,
        "reruns": session.reruns,
        "rerun_seconds": session.rerun_seconds,
        "by_source": summaries,
    }


def sessions_json(sessions: list[SessionProgress], wanted: str | None, problems: list[str]) -> dict[str, Any]:
    """Return the figures of each session, and those of all taken together."""
    listed = [identity_of(session) | session_json(session, wanted) for session in sessions]
    return {"sessions": listed, "sources": by_source(sessions), "problems": problems}


def identity_of(session: SessionProgress) -> dict[str, Any]:
    """Return the fields that say which session a row is about."""
    return {"id": session.id, "host": session.host, "path": session.path}


def by_source(sessions: list[SessionProgress]) -> list[dict[str, Any]]:
    """Sum the sessions up. Gaps are pooled within one source and version, never across them."""
    groups = []
    for source in gaps.SOURCES:
        trajectories = [session.trajectories[source] for session in sessions if source in session.trajectories]
        if trajectories:
            groups.append(gaps.summarise_pooled(source, trajectories))
    return groups


def _of_source(source: EventSource, trace_path: str = "") -> list[SessionProgress]:
    """Read a source that keeps the text of its calls, and may hold many sessions."""
    collector = ProgressCollector()
    state = fold(source, collector.take_call, collector.take)
    sessions = []
    for key in collector.session_keys():
        host, name = split_session_key(key)
        sessions.append(collector.progress_of(state, key, host=host, name=name, path=trace_path))
    if trace_path and not sessions:  # it was exported from a transcript, whose events name no session
        sessions.append(collector.progress_of(state, "", host="trace", name=trace_path, path=trace_path))
    return sessions


def _is_among(path: str, recordings: list[Recording]) -> bool:
    transcripts = (each for recording in recordings for each in recording.transcripts)
    return any(os.path.samefile(path, transcript.path) for transcript in transcripts)


def _of_export(path: str) -> SessionProgress:
    trajectory = reasonix.read_trajectory(path)
    return SessionProgress(
        id=replace_surrogates(os.path.basename(path)),
        host=reasonix.NAME,
        path=replace_surrogates(path),
        trajectories={reasonix.source_of(trajectory): trajectory},
    )


def _exports_in(folder: str, problems: list[str]) -> Iterator[SessionProgress]:
    for path in reasonix.possible_exports(folder):
        try:
            yield _of_export(path)
        except reasonix.NotAnExport:
            continue
        except InputError as error:
            problems.append(str(error))
