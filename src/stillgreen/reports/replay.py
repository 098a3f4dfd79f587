"""Folds a trace's events into a state again, with no transcript, disk or model."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, tee
from typing import Any

from msgspec import Struct, ValidationError, convert, json
from msgspec.structs import replace

from stillgreen.config import Config, StrPath, merge, validate
from stillgreen.core.errors import InputError
from stillgreen.core.events import Event
from stillgreen.core.paths import resolve
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.core.text import plural
from stillgreen.hosts.lines import BAD_JSON, read_lines
from stillgreen.hosts.pi import reflex
from stillgreen.reports.comparison import Comparison, Difference, legacy_error
from stillgreen.reports.session import StateReport, report_state
from stillgreen.reports.trace import EVENTS, META, TRACE_FORMAT, TRANSITIONS, Json, Output, Recorder, read_objects
from stillgreen.tracker.observer import Observer

STATE, METRICS, SUMMARY = "final_state.json", "metrics.json", "summary.txt"
_EVENT_ID = re.compile(r"E[0-9]{1,18}")


class Replay(Struct, frozen=True):
    state: StateReport
    events: int
    #: "stillgreen" or "reflex-state": whose events they were.
    producer: str
    #: With the `recorded` updater: the earliest difference from a recording of ours, all from ReflexState's.
    differences: list[Difference]
    problems: list[str]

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
    start: State | None = None


def replay(
    events: StrPath,
    *,
    updater: str = "noop",
    config: StrPath | None = None,
    cwd: StrPath | None = None,
    out: StrPath | None = None,
) -> Replay:
    """Replay an `events.jsonl` (or the folder that holds one), ours or ReflexState's.

    `updater` is "noop", or "recorded" or "recorded:PATH" to compare each state with the recorded one. `config`
    and `cwd` default to those in the neighbouring `trace_meta.json`. With `out`, the results are also written
    there. Raises InputError.
    """
    path = os.path.join(events, EVENTS) if os.path.isdir(events) else os.fspath(events)
    meta_path = os.path.join(os.path.dirname(path), META)
    meta, recorded = _read_meta(meta_path), _recorded_path(updater, path)
    if recorded and meta.legacy:
        raise legacy_error(path)
    if out is not None and (not os.fspath(out) or os.path.exists(os.path.join(out, EVENTS))):
        raise InputError(
            f"Writing to {os.fspath(out)!r} would overwrite a trace, or names no folder. Choose another with --out."
        )
    loader = Config(os.fspath(config) if config else None)
    settings = merge([validate(meta.config or {}, meta_path, []), loader.named()])
    root = resolve("", os.path.abspath(cwd) if cwd else meta.cwd or ".")

    rows = read_objects(path)
    opening = next(rows, None)
    theirs = reflex.is_reflex_event(opening[1]) if opening else meta.producer == "reflex-state"
    raw, to_parse = tee(chain([opening] if opening else [], rows))
    recorder = Recorder(replace(meta.start or State(), root=root), settings.limits)
    comparison = Comparison(recorded, recorder.shown, reflex=theirs) if recorded else None
    names = (STATE, TRANSITIONS, METRICS, SUMMARY) if out else ()
    kinds: Counter[str] = Counter()
    seen: set[str] = set()
    with Output(
        os.fspath(out or "."),
        names,
        [path, meta_path, recorded, loader.named_file, os.path.join(os.path.dirname(path), TRANSITIONS)],
    ) as output:
        for (place, row), event in zip(raw, _parse(to_parse, root, settings, theirs), strict=True):
            if not _EVENT_ID.fullmatch(event.id) or event.id in seen:
                raise InputError(f"{place} has the id {event.id!r}. Ids are E and a number, and none may repeat.")
            seen.add(event.id)
            kinds[row["type"]] += 1
            transition = recorder.transition(event)
            if out:
                output.line(TRANSITIONS, transition)
            if comparison:
                comparison.step(row, recorder.shown)
        if comparison:
            comparison.finish()
        differences = comparison.differences if comparison else []
        result = Replay(
            report_state(recorder.state),
            len(seen),
            "reflex-state" if theirs else "stillgreen",
            differences,
            loader.warnings,
        )
        if out:
            _write_results(output, result, kinds)
    return result


def read_trace(path: str) -> tuple[str, Iterator[Event]]:
    """The project's folder, and the events of a trace of ours. ReflexState's give none."""
    meta = _read_meta(os.path.join(os.path.dirname(path), META))
    root, rows = resolve("", meta.cwd or "."), read_objects(path) if meta.producer == "stillgreen" else iter(())
    return root, _parse(rows, root, Settings(), theirs=False)


def _write_results(output: Output, result: Replay, kinds: Counter[str]) -> None:
    output.document(STATE, result.state)
    counts = {"events": result.events, "transitions": result.events, "eventsByType": dict(kinds)}
    output.document(METRICS, counts | {"jevCalls": 0, "differences": result.differences})
    output.text(SUMMARY, f"{plural(result.events, 'event')}, task status {result.state.task_status}, 0 model calls\n")


def _recorded_path(updater: str, events: str) -> str | None:
    name, _, path = updater.partition(":")
    if name == "recorded":
        return path or os.path.join(os.path.dirname(events), TRANSITIONS)
    if updater != "noop":
        raise InputError(f"There is no updater {updater!r} in this version. Choose noop, recorded or recorded:PATH.")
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
        yield from map(Observer(root, settings, keep_text=True).complete, reflex.translate(rows, root))
        return
    for place, row in rows:
        try:
            yield convert(row, Event)
        except ValidationError as error:
            raise InputError(
                f"{place} is not an event: {error}. If this is a transcript, run `stillgreen export` on it."
            ) from None
