"""A worktree's events, a line for each, and the evidence behind any one."""

import re
from collections import deque
from contextlib import suppress
from heapq import merge
from typing import Any

from msgspec import Struct, json, to_builtins
from msgspec.structs import replace

from stillgreen.core.events import (
    Advice,
    AgentEnd,
    CallResult,
    ContextCompiled,
    Dismissal,
    Event,
    FileChange,
    LeaseAccount,
    Notice,
    PlanUpdate,
    Pruned,
    StatePatch,
    TaskUpdate,
    ToolCall,
    Usage,
    UserPrompt,
    event_id,
    ordinal,
)
from stillgreen.core.skill_runs import TASK
from stillgreen.errors import InputError
from stillgreen.live.sync import tracking
from stillgreen.sources.skill_runs import reading_runs, run_as_events
from stillgreen.store.runs import RunLog
from stillgreen.util.format import duration, listing, plural
from stillgreen.util.paths import relative
from stillgreen.util.text import printable
from stillgreen.util.times import iso_time

MAX_HISTORY_ROWS = 1000
_RECENT_RUNS = 5
ROUTINE = ("usage", "snapshot", "context_observed", "projected")


class Entry(Struct, frozen=True):
    event: str
    timestamp: str
    type: str
    summary: str
    changes: list[str]
    #: The skill's run whose event it is, and among whose events it is numbered.
    run: str | None = None


def latest_entries(root: str, count: int) -> list[Entry]:
    with tracking(root) as tracker:
        tracker.sync()
        count, last = min(max(count, 1), MAX_HISTORY_ROWS), ordinal(tracker.journaled.state.last_event)
        events = tracker.journaled.events(last - 5 * count - 50)
        entries = [entry_of(event, changes, tracker.journaled.state.root) for event, changes in events]
        entries = [entry for entry in entries if entry.type not in ROUTINE or entry.changes][-count:]
    with suppress(InputError), reading_runs(root) as log:  # `doctor` tells of a damaged store
        since = entries[0].timestamp if len(entries) == count else ""
        for row in log.rows(limit=_RECENT_RUNS):
            if row.skill != TASK and iso_time(row.updated) >= since:
                theirs = [replace(entry, run=row.run_id) for entry in run_history(log, row.run_id, count)]
                entries = list(merge(entries, theirs, key=lambda entry: entry.timestamp))
    return entries[-count:]


def run_history(log: RunLog, run_id: str, count: int) -> list[Entry]:
    events = deque(
        (e for e in run_as_events(run_id, log.events(run_id)) if not isinstance(e, Usage)),
        min(max(count, 1), MAX_HISTORY_ROWS),
    )
    return [entry_of(event, [], ".") for event in events]


def recorded_evidence(root: str, event: str) -> list[dict[str, Any]]:
    """The event, and for a result the call that it answers."""
    found = re.fullmatch(r"[Ee]?(\d{1,15})", event.strip())
    if not found:
        raise InputError(f"{event!r} is not an event's id. They look like E0042; `stillgreen history` lists them.")
    name = event_id(int(found[1]))
    with tracking(root) as tracker:
        tracker.sync()
        pair = tracker.journaled.lookup(name)
    if pair is None:
        raise InputError(f"There is no event {name}, or it has expired. `stillgreen history` lists them.")
    return [to_builtins(event) for event in reversed(pair) if event]


def entry_of(event: Event, changes: list[str], root: str) -> Entry:
    summary = ""
    if isinstance(event, UserPrompt | AgentEnd | Notice):
        summary = event.text
    elif isinstance(event, ToolCall):
        summary = event.command or " ".join([event.tool, *(relative(path, root) for path in event.paths)])
    elif isinstance(event, CallResult):
        summary = (
            ("failed" if event.is_error and event.outcome == "finished" else event.outcome)
            if event.exit_code is None
            else f"exit {event.exit_code}"
        )
    elif isinstance(event, FileChange):
        summary = listing([relative(path, root) for path in (*event.paths, *(c.path for c in event.changes))], 5)
    elif isinstance(event, ContextCompiled):
        summary = event.failure or listing([source.path for source in event.sources], 5)
    elif isinstance(event, Advice):
        summary = (
            f"on {event.about}: {event.error or ', '.join(f'{d.question} {d.disposition}' for d in event.decisions)}"
        )
    elif isinstance(event, Pruned):
        summary = f"{plural(len(event.stubs), 'output')}, about {event.tokens:,} tokens"
    elif isinstance(event, StatePatch):
        summary = ", ".join(f"{step['op']} {step['path']} {_value(step)}".strip() for step in event.patch[:20])
    elif isinstance(event, TaskUpdate | PlanUpdate):
        done = f"{sum(step.status == 'completed' for step in event.steps)} of {len(event.steps)} steps done"
        summary = (
            f"{event.task}: {'ended' if event.finished else done}"
            if isinstance(event, TaskUpdate)
            else done * event.whole
        )
    elif isinstance(event, LeaseAccount):
        spans = (duration(ms / 1000) for ms in (event.waited_ms, event.held_ms))
        summary = "{}: waited {}, held {}".format(event.ended.replace("_", " "), *spans)
    elif isinstance(event, Dismissal):
        summary = f"{event.blocker}: {event.reason}"
    return Entry(event.id, event.timestamp, str(event.__struct_config__.tag), printable(summary[:400])[:120], changes)


def _value(step: dict[str, Any]) -> str:
    return json.encode(step["value"]).decode()[:60] if "value" in step else ""
