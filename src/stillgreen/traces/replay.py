"""Folds a trace's events into a state again, with no transcript or disk, and a model only if one is asked for."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, tee
from typing import Any

from msgspec import Raw, Struct, ValidationError, convert, json
from msgspec.structs import asdict, replace

from stillgreen.advisor.base import Advisor
from stillgreen.advisor.jev import obstacle
from stillgreen.advisor.metrics import AdvisorStats, summarise
from stillgreen.advisor.request import Request
from stillgreen.compat import reflex_state
from stillgreen.config import Config, StrPath, merge, validate
from stillgreen.core import codec
from stillgreen.core.events import Advice, Event
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.errors import InputError
from stillgreen.reports.session import StateReport, report_state
from stillgreen.traces.comparison import Comparison, Difference, legacy_error
from stillgreen.traces.files import EVENTS, META, TRACE_FORMAT, TRANSITIONS, Json, Output, Recorder, read_objects
from stillgreen.traces.updaters import Updater, recorded_advice
from stillgreen.util.format import plural
from stillgreen.util.jsonl import BAD_JSON, read_lines
from stillgreen.util.paths import resolve

STATE, METRICS, SUMMARY = "final_state.json", "metrics.json", "summary.txt"
# ReflexState's names.
_METRIC_NAMES = {
    "calls": "jevCalls",
    "failures": "jevFailures",
    "shadow_agreement": "shadowAgreement",
    "latency_ms": "jevLatencyMs",
    "input_tokens": "jevInputTokens",
    "output_tokens": "jevOutputTokens",
}
_EVENT_ID = re.compile(r"E[0-9]{1,18}")


class Replay(Struct, frozen=True):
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
        """A recording of our own did not reproduce. ReflexState's rules differ, so its differences do not count."""
        return bool(self.differences) and self.producer == "stillgreen"


class _Meta(Struct, rename="camel"):
    cwd: str | None = None
    config: Any = None
    legacy: bool = False
    producer: str | None = None
    trace_format: int = TRACE_FORMAT
    #: For a live journal, the state before its oldest event.
    start: Raw = Raw()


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
    path = os.path.join(events, EVENTS) if os.path.isdir(events) else os.fspath(events)
    meta_path = os.path.join(os.path.dirname(path), META)
    asks = updater == "jev" or not isinstance(updater, str)
    meta, recorded = _read_meta(meta_path), None if asks else _recorded_path(str(updater), path)
    if recorded and meta.legacy:
        raise legacy_error(path)
    if out is not None and (not os.fspath(out) or os.path.exists(os.path.join(out, EVENTS))):
        raise InputError(
            f"Writing to {os.fspath(out)!r} would overwrite a trace, or names no folder. Choose another with --out."
        )
    loader = Config(os.fspath(config) if config else None)
    settings = merge([validate(meta.config or {}, meta_path, []), loader.named()])
    if asks:  # a trace may come from anyone, so it does not say where requests go
        settings = replace(settings, jev=loader.settings().jev)
    if updater == "jev" and not dry_run and (why := obstacle(settings.jev)):
        raise InputError(f"The advisor cannot be asked: {why}.")
    root = resolve("", os.path.abspath(cwd) if cwd else meta.cwd or ".")

    rows = read_objects(path)
    opening = next(rows, None)
    theirs = reflex_state.is_reflex_event(opening[1]) if opening else meta.producer == "reflex-state"
    raw, to_parse = tee(chain([opening] if opening else [], rows))
    names = (STATE, TRANSITIONS, METRICS, SUMMARY) if out else ()
    inputs = [path, meta_path, recorded, loader.named_file, os.path.join(os.path.dirname(path), TRANSITIONS)]
    advisor = Updater(settings, None if isinstance(updater, str) else updater)
    with Output(os.fspath(out or "."), names, inputs) as output, closing(advisor.counsel):
        fold = _Fold(
            Recorder(
                replace(codec.decode_state(bytes(meta.start)) if meta.start else State(), root=root), settings.limits
            ),
            output if out else None,
        )
        comparison = Comparison(recorded, fold.recorder.shown, reflex=theirs) if recorded else None
        for (place, row), event in zip(raw, _parse(to_parse, root, settings, theirs), strict=True):
            fold.count(place, event)
            if isinstance(event, Advice):
                continue  # what counts is the updater's
            fold.take(event)
            if asks or theirs:
                advisor.remember(event)
            if asks:
                fold.take(advisor.ask(fold.recorder.state, event, dry_run))
            elif comparison and theirs:
                fold.take(advisor.from_reflex(fold.recorder.state, event, comparison.upcoming()))
            if comparison:
                comparison.step(row, fold.recorder.shown)
            while comparison and not comparison.differences and comparison.upcoming_event().get("type") == "advice":
                fold.take(recorded_advice(comparison.upcoming(), str(recorded)))
                comparison.step(comparison.upcoming_event(), fold.recorder.shown)
        if comparison:
            comparison.finish()
        shut_off = [f"The advisor was shut off: {advisor.breaker.shut_off}."] if advisor.breaker.shut_off else []
        result = Replay(
            report_state(fold.recorder.state),
            fold.kinds.total(),
            "reflex-state" if theirs else "stillgreen",
            comparison.differences if comparison else [],
            loader.warnings + shut_off,
            summarise(fold.advice),
        )
        if out:
            _write_results(output, result, fold)
    return result


class _Fold:
    def __init__(self, recorder: Recorder, output: Output | None) -> None:
        self.recorder = recorder
        self.kinds: Counter[str] = Counter()
        self.transitions = 0
        self.advice: list[Advice] = []
        self._output = output
        self._seen: set[str] = set()

    def count(self, place: str, event: Event) -> None:
        if not _EVENT_ID.fullmatch(event.id) or event.id in self._seen:
            raise InputError(f"{place} has the id {event.id!r}. Ids are E and a number, and none may repeat.")
        self._seen.add(event.id)
        self.kinds[str(event.__struct_config__.tag)] += 1

    def take(self, event: Event | None) -> None:
        if event is None:
            return
        transition = self.recorder.transition(event)
        self.transitions += 1
        self.advice += [event] if isinstance(event, Advice) else []
        if self._output:
            self._output.line(TRANSITIONS, transition)


def read_trace(path: str) -> tuple[str, Iterator[Event]]:
    """The project's folder, and the events of a trace of ours. ReflexState's give none."""
    meta = _read_meta(os.path.join(os.path.dirname(path), META))
    root, rows = resolve("", meta.cwd or "."), read_objects(path) if meta.producer == "stillgreen" else iter(())
    return root, _parse(rows, root, Settings(), theirs=False)


def _write_results(output: Output, result: Replay, fold: _Fold) -> None:
    output.document(STATE, result.state)
    counts = {"events": result.events, "transitions": fold.transitions, "eventsByType": dict(fold.kinds)}
    advisor = {
        _METRIC_NAMES.get(name, name): value for name, value in asdict(result.advisor).items() if value is not None
    }
    output.document(METRICS, counts | advisor | {"differences": result.differences})
    calls = plural(result.advisor.calls, "model call")
    output.text(SUMMARY, f"{plural(result.events, 'event')}, task status {result.state.task_status}, {calls}\n")


def _recorded_path(updater: str, events: str) -> str | None:
    name, _, path = updater.partition(":")
    if name == "recorded":
        return path or os.path.join(os.path.dirname(events), TRANSITIONS)
    if updater != "noop":
        raise InputError(f"There is no updater {updater!r}. Choose noop, jev, recorded or recorded:PATH.")
    return None


def _read_meta(path: str) -> _Meta:
    if not os.path.exists(path):
        return _Meta()
    try:
        meta = json.decode(b"".join(read_lines(path)), type=_Meta)
    except (OSError, *BAD_JSON) as error:
        raise InputError(f"{path} cannot be used: {error}. Export the session again.") from None
    if meta.trace_format > TRACE_FORMAT:
        raise InputError(
            f"{path} is in trace format {meta.trace_format}, from a newer stillgreen. Upgrade to replay it."
        )
    return meta


def _parse(rows: Iterator[tuple[str, Json]], root: str, settings: Settings, theirs: bool) -> Iterator[Event]:
    if theirs:
        yield from map(Enricher(root, settings, keep_text=True).enrich, reflex_state.translate(rows, root))
        return
    for place, row in rows:
        try:
            yield convert(row, Event)
        except ValidationError as error:
            raise InputError(
                f"{place} is not an event: {error}. If this is a transcript, run `stillgreen export` on it."
            ) from None
