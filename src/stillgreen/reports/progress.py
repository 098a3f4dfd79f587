"""Folds sessions into their advances, loops and idle reruns: from transcripts, the live journal, or skills' runs."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.compat.reasonix import NotAnExport, Trajectory, Transition, read_trajectory
from stillgreen.config import Config
from stillgreen.core.events import Event, ToolCall
from stillgreen.core.plans import ADVANCES
from stillgreen.core.reducer import apply
from stillgreen.core.session import Move, SessionState
from stillgreen.core.settings import RetentionLimits, Settings
from stillgreen.core.skill_runs import TASK
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording
from stillgreen.hosts.discover import discover
from stillgreen.reports import gaps
from stillgreen.sources.pool import Workers, map_recordings
from stillgreen.sources.skill_runs import reading_runs, run_as_events
from stillgreen.traces.files import EVENTS, META
from stillgreen.util.redact import excerpt
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import seconds_of


class LoopReport(Struct, frozen=True):
    call: str
    times: int
    event: str


class SessionProgress(Struct):
    id: str
    host: str
    path: str
    #: By source. A session with no plan has only "observed".
    trajectories: dict[str, Trajectory]
    #: For each source, what its advances were, in order.
    advances: dict[str, list[Move]] = {}
    loops: list[LoopReport] = []
    #: Checks that were run again, with the same verdict, on files that had not changed.
    reruns: int | None = None
    rerun_seconds: float | None = None

    def as_json(self, source: str) -> dict[str, Any]:
        summaries = {name: gaps.summarise(name, trajectory) for name, trajectory in self.trajectories.items()}
        if self.host == "reasonix":
            return summaries[source]
        own = {name: getattr(self, name) for name in ("id", "host", "path", "loops", "reruns", "rerun_seconds")}
        return summaries[source] | own | {"by_source": summaries}


class ProgressFold:
    """Takes the events of any number of sessions that share one worktree."""

    def __init__(self, start: State, limits: RetentionLimits) -> None:
        self.state = start
        self._limits = limits
        self._spans: dict[str, list[str]] = {}
        self._moves: dict[str, dict[str, list[Move]]] = {}
        self._calls: dict[str, str] = {}

    def name_calls(self, events: Iterable[Event]) -> Iterator[Event]:
        """Passes events on, noting what each call was before its text is dropped."""
        for event in events:
            if type(event) is ToolCall:
                self._calls[event.call_id] = event.summary
            yield event

    def take(self, event: Event) -> None:
        state = self.state
        apply(state, event, self._limits)
        session = event.session or state.session_key
        if event.timestamp and (event.session or not session):  # what nobody did is no time of the session's
            span = self._spans.get(session) or self._spans.setdefault(session, [event.timestamp, ""])
            span[1] = max(span[1], event.timestamp)
        if state.session.observed_move and state.session.observed_move.event == event.id:
            self._moves.setdefault(session, {}).setdefault("observed", []).append(state.session.observed_move)
        if state.session.plan_move and state.session.plan_move.event == event.id:
            self._moves.setdefault(session, {}).setdefault("plan", []).append(state.session.plan_move)

    def sessions(self) -> list[str]:
        return [session for session in self._spans if session]

    def result(self, session: str, host: str, name: str, path: str) -> SessionProgress:
        own: SessionState = self.state.part_of(session)
        began, ended = (seconds_of(time) or 0.0 for time in self._spans.get(session, ("", "")))
        moves = self._moves.get(session, {})
        moves = {
            source: moves.get(source, []) for source in ("plan", "observed") if source in moves or source == "observed"
        }
        total = None if own.tokens.total is None else float(own.tokens.total)
        trajectories = {
            source: Trajectory(
                list(_transitions(made, began, source, total)), total, round(ended - began, 3), source == "plan"
            )
            for source, made in moves.items()
        }
        advanced = {
            source: [m for m in made if source == "observed" or m.kind in ADVANCES] for source, made in moves.items()
        }
        loops = [
            LoopReport(excerpt(self._calls.get(loop.call, "a call"), 200), loop.times, loop.event) for loop in own.loops
        ]
        return SessionProgress(
            name, host, replace_surrogates(path), trajectories, advanced, loops, own.reruns, round(own.rerun_seconds, 3)
        )


def _transitions(moves: list[Move], began: float, source: str, total: float | None) -> Iterator[Transition]:
    content = replans = progress = 0
    at = 0.0
    for move in moves:
        at = max(at, round((seconds_of(move.timestamp) or began) - began, 3))
        content, replans = content + (source == "plan"), replans + (move.kind == "replan")
        progress += source == "observed" or move.kind in ADVANCES
        yield Transition(at, None if total is None else float(move.tokens or 0), move.kind, content, replans, progress)


def of_recording(recording: Recording, settings: Settings) -> SessionProgress:
    transcript = recording.transcript
    fold = ProgressFold(State(root=transcript.root), settings.limits)
    observer = Enricher(fold.state.root, settings, keep_text=False, signs=True)
    for event in observer.journal(fold.name_calls(HOSTS[transcript.host].read(recording))):
        fold.take(event)
    return fold.result("", transcript.host, transcript.id, transcript.path)


def of_events(start: State, events: Iterable[Event], limits: RetentionLimits, path: str = "") -> list[SessionProgress]:
    fold = ProgressFold(replace(start), limits)
    for event in fold.name_calls(events):
        fold.take(event)
    named = [(session, *session.partition(":")[::2]) for session in fold.sessions()] or [("", "trace", path)]
    return [fold.result(session, host, name, path) for session, host, name in named]


def of_worktree(root: str, run_id: str | None = None) -> list[SessionProgress]:
    """Its sessions, and its runs of skills; or one run."""
    from stillgreen.live.sync import tracking

    found = []
    if not run_id:
        with tracking(root) as tracker:
            tracker.sync()
            book = tracker.journaled
            found = of_events(book.beginning(), (event for event, _ in book.events()), tracker.settings.limits)
    with reading_runs(root) as log:
        for name in [run_id] if run_id else [row.run_id for row in log.rows() if row.skill != TASK]:
            found += of_events(State(), run_as_events(name, log.events(name)), RetentionLimits())
    return [session for session in found if session.host != "trace"]


def of_paths(paths: Iterable[str], workers: Workers, config: Config) -> tuple[list[SessionProgress], list[str]]:
    """Each is a transcript, a trace, a Reasonix export, or a folder of them. Also returns the problems."""
    from stillgreen.traces.replay import read_trace

    sessions: list[SessionProgress] = []
    problems: list[str] = []
    others = []
    for path in paths:
        if not os.path.exists(path):
            raise InputError(f"{path} does not exist. Name a transcript, an export or a folder.")
        folder, name = (path, EVENTS) if os.path.isdir(path) else os.path.split(path)
        if name == EVENTS and os.path.exists(os.path.join(folder, META)):
            root, events = read_trace(os.path.join(folder, name))
            sessions += of_events(State(root=root), events, RetentionLimits(), path)
        else:
            others.append(path)
    found = discover(others)
    known = {
        transcript.path for recording in found.recordings for transcript in (recording.transcript, *recording.subagents)
    }
    for path in others:
        if os.path.isdir(path):
            sessions += _exports_in(path, problems)
        elif not any(os.path.samefile(path, other) for other in known) and os.path.isfile(path):
            sessions.append(_of_export(path))
    problems += [problem for problem in found.problems if not any(problem.startswith(s.path) for s in sessions)]
    sessions += map_recordings(of_recording, found.recordings, config, workers, problems)
    if not sessions:
        raise InputError("\n".join(problems[:5]) or f"{', '.join(others)} holds no transcript or trajectory export.")
    return sessions, config.warnings + problems


def _of_export(path: str) -> SessionProgress:
    trajectory = read_trajectory(path)
    source = "todo_progress" if trajectory.is_semantic else "complete_step"
    return SessionProgress(
        replace_surrogates(os.path.basename(path)), "reasonix", replace_surrogates(path), {source: trajectory}
    )


def _exports_in(folder: str, problems: list[str]) -> Iterator[SessionProgress]:
    for parent, children, names in os.walk(folder):
        children[:] = sorted(child for child in children if child not in (".git", "node_modules"))
        for path in filter(
            os.path.isfile, (os.path.join(parent, name) for name in sorted(names) if name.endswith(".json"))
        ):
            try:
                yield _of_export(path)
            except NotAnExport:
                continue
            except InputError as error:
                problems.append(str(error))


def by_source(sessions: list[SessionProgress]) -> list[dict[str, Any]]:
    """Gaps are pooled within one source and version, never across them."""
    groups = []
    for source, (version, fidelity) in gaps.SOURCES.items():
        measured = [gaps.gaps_and_tail(source, s.trajectories[source]) for s in sessions if source in s.trajectories]
        between = sorted(gap[0] for made, _ in measured for gap in made if gap[0] is not None)
        tails = sorted(tail[0] for _, tail in measured if tail[0] is not None)
        group = {
            "progress_source": source,
            "schema_version": version,
            "progress_fidelity": fidelity,
            "sessions": len(measured),
        }
        group |= {
            "sessions_with_progress": sum(bool(made) for made, _ in measured),
            "progress_events": sum(len(made) for made, _ in measured),
        }
        for name, share in (("p50", 0.5), ("p90", 0.9), ("max", 1)):
            group[f"{name}_tokens_between_progress"] = gaps.quantile(between, share)
            group[f"{name}_tokens_after_last_progress"] = gaps.quantile(tails, share)
        if measured:
            groups.append(group)
    return groups
