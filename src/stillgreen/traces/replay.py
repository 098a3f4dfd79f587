"""Folds a trace's events into a state again, with no transcript or disk, and a model only if one is asked for."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from stillgreen.advisor.base import Advisor
from stillgreen.advisor.jev import obstacle
from stillgreen.advisor.metrics import AdvisorStats, summarise
from stillgreen.advisor.request import Request
from stillgreen.compat import reflex_state
from stillgreen.compat.reflex_state.transitions import legacy_error
from stillgreen.config import Config, StrPath, merge, validate
from stillgreen.core.events import Advice, Event
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.reports.session import StateReport, report_state
from stillgreen.sources.trace_files import EVENTS, META, OURS, TRANSITIONS, TraceLine, TraceSource, open_trace
from stillgreen.traces.comparison import Difference, RecordedTransitions
from stillgreen.traces.output import Output, writing
from stillgreen.traces.transitions import TransitionRecorder
from stillgreen.traces.updaters import AskingUpdater, ForeignUpdater, RecordedUpdater, Updater
from stillgreen.util.format import plural
from stillgreen.util.paths import resolve

STATE = "final_state.json"
METRICS = "metrics.json"
SUMMARY = "summary.txt"
_EVENT_ID = re.compile(r"E[0-9]{1,18}")


class Replay(Struct, frozen=True):
    """What a replay arrived at."""

    state: StateReport
    events: int
    #: "stillgreen" or "reflex-state": whose events they were.
    producer: str
    #: With the `recorded` updater: the earliest difference from a recording of ours, all from ReflexState's.
    differences: list[Difference]
    problems: list[str]
    advisor: AdvisorStats

    @property
    def diverged(self) -> bool:
        """Say whether a recording of our own did not reproduce. ReflexState's rules differ, so it never diverges."""
        return bool(self.differences) and self.producer == OURS


def replay(
    events: StrPath,
    *,
    updater: str | Advisor = "noop",
    config: StrPath | None = None,
    cwd: StrPath | None = None,
    out: StrPath | None = None,
    dry_run: Callable[[Request], object] | None = None,
) -> Replay:
    """Replay an `events.jsonl` (or the folder that holds one), ours or ReflexState's.

    `updater` is "noop" for the rules alone; "jev" or an Advisor, which is asked; or "recorded" or "recorded:PATH",
    which reuses the recorded answers and compares each state with the recorded one. `config` and `cwd` default to
    those in the neighbouring `trace_meta.json`. With `out`, the results are also written there. With `dry_run`,
    each request for the advisor is handed to it and not sent. Raises InputError.
    """
    trace = open_trace(os.fspath(events))
    recorded_path = _recorded_path(updater, trace)
    if out is not None:
        _check_folder(os.fspath(out))
    loader = Config(os.fspath(config) if config else None)
    trace.settings = _settings_for(trace, loader, updater)
    if updater == "jev" and not dry_run:
        _check_advisor(trace.settings)
    if cwd:
        trace.root = resolve("", os.path.abspath(cwd))

    reading = trace.read()
    recorder = TransitionRecorder(trace)
    with ExitStack() as stack:
        output = None
        if out:
            inputs = [trace.path, trace.beside(META), recorded_path, loader.named_file, trace.beside(TRANSITIONS)]
            output = stack.enter_context(writing(os.fspath(out), (STATE, TRANSITIONS, METRICS, SUMMARY), inputs))
        if _asks(updater):
            advisor = None if isinstance(updater, str) else updater
            chosen: Updater = AskingUpdater(recorder, trace.settings, advisor, dry_run)
        else:
            chosen = _offline_updater(recorder, recorded_path, reading.producer, trace.settings)
        stack.callback(chosen.close)
        replayer = _Replayer(recorder, output)
        replayer.run(reading.lines, chosen)
        result = Replay(
            state=report_state(recorder.state),
            events=replayer.kinds.total(),
            producer=reading.producer,
            differences=chosen.finish(),
            problems=loader.warnings + chosen.problems(),
            advisor=summarise(replayer.advice),
        )
        if output:
            _write_results(output, result, replayer)
    return result


class _Replayer:
    """Folds a trace's events and the updater's advice, counts them, and writes each transition."""

    def __init__(self, recorder: TransitionRecorder, output: Output | None) -> None:
        self.kinds: Counter[str] = Counter()
        self.transitions = 0
        self.advice: list[Advice] = []
        self._recorder = recorder
        self._output = output
        self._ids: set[str] = set()

    def run(self, lines: Iterable[TraceLine], updater: Updater) -> None:
        for line in lines:
            self._count(line)
            if isinstance(line.event, Advice):
                continue  # what counts is the updater's
            self._take(line.event)
            updater.after(line, self._take)

    def _count(self, line: TraceLine) -> None:
        name = line.event.id
        if not _EVENT_ID.fullmatch(name) or name in self._ids:
            raise InputError(f"{line.place} has the id {name!r}. Ids are E and a number, and none may repeat.")
        self._ids.add(name)
        self.kinds[str(line.event.__struct_config__.tag)] += 1

    def _take(self, event: Event) -> None:
        transition = self._recorder.take(event)
        self.transitions += 1
        if isinstance(event, Advice):
            self.advice.append(event)
        if self._output:
            self._output.line(TRANSITIONS, transition)


def _asks(updater: str | Advisor) -> bool:
    return updater == "jev" or not isinstance(updater, str)


def _recorded_path(updater: str | Advisor, trace: TraceSource) -> str | None:
    """Return the file of transitions that the updater follows, if it is the `recorded` one."""
    if _asks(updater) or updater == "noop":
        return None
    name, _, path = str(updater).partition(":")
    if name != "recorded":
        raise InputError(f"There is no updater {updater!r}. Choose noop, jev, recorded or recorded:PATH.")
    if trace.meta.legacy:
        raise legacy_error(trace.path)
    return path or trace.beside(TRANSITIONS)


def _offline_updater(recorder: TransitionRecorder, path: str | None, producer: str, settings: Settings) -> Updater:
    if path is None:
        return Updater()
    if producer == OURS:
        return RecordedUpdater(recorder, RecordedTransitions(path))
    return ForeignUpdater(recorder, RecordedTransitions(path), settings)


def _check_folder(out: str) -> None:
    if not out or os.path.exists(os.path.join(out, EVENTS)):
        raise InputError(f"Writing to {out!r} would overwrite a trace, or names no folder. Choose another with --out.")


def _check_advisor(settings: Settings) -> None:
    if why := obstacle(settings.jev):
        raise InputError(f"The advisor cannot be asked: {why}.")


def _settings_for(trace: TraceSource, loader: Config, updater: str | Advisor) -> Settings:
    recorded = validate(trace.meta.config or {}, trace.beside(META), [])
    settings = merge([recorded, loader.named()])
    if _asks(updater):  # a trace may come from anyone, so it does not say where requests go
        return replace(settings, jev=loader.settings().jev)
    return settings


def _write_results(output: Output, result: Replay, replayer: _Replayer) -> None:
    output.document(STATE, result.state)
    metrics: dict[str, Any] = {
        "events": result.events,
        "transitions": replayer.transitions,
        "eventsByType": dict(replayer.kinds),
    }
    for name, value in asdict(result.advisor).items():
        if value is not None:
            metrics[reflex_state.METRIC_NAMES.get(name, name)] = value
    metrics["differences"] = result.differences
    output.document(METRICS, metrics)
    calls = plural(result.advisor.calls, "model call")
    output.text(SUMMARY, f"{plural(result.events, 'event')}, task status {result.state.task_status}, {calls}\n")
