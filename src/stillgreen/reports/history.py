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
    PlanStep,
    PlanUpdate,
    Pruned,
    StatePatch,
    TaskUpdate,
    ToolCall,
    Usage,
    UserPrompt,
    event_id,
)
from stillgreen.core.skill_runs import TASK
from stillgreen.errors import InputError
from stillgreen.sources.skill_runs import RunSource, open_run, reading_runs
from stillgreen.sources.worktrees import open_worktree, synced
from stillgreen.util.format import duration, listing, plural
from stillgreen.util.paths import relative
from stillgreen.util.text import printable
from stillgreen.util.times import iso_time

MAX_HISTORY_ROWS = 1000
#: Events of these kinds are listed only if they changed something.
ROUTINE = ("usage", "snapshot", "context_observed", "projected")
#: To allow for those, so many events are read for each row that is wanted, and so many more besides.
_EVENTS_PER_ROW = 5
_SPARE_EVENTS = 50
_RECENT_RUNS = 5
_SUMMARY_CHARS = 120
#: A summary is cut to this before it is made printable, which may shorten it further.
_RAW_SUMMARY_CHARS = 400
_SHOWN_PATHS = 5
_SHOWN_STEPS = 20
_VALUE_CHARS = 60


class Entry(Struct, frozen=True):
    """One line of the history."""

    event: str
    timestamp: str
    type: str
    summary: str
    changes: list[str]
    #: The skill's run whose event it is, and among whose events it is numbered.
    run: str | None = None


def latest_entries(root: str, count: int) -> list[Entry]:
    """List a worktree's latest events, with those of its recent runs of skills among them by their time."""
    count = _within_limits(count)
    with open_worktree(root, latest=_EVENTS_PER_ROW * count + _SPARE_EVENTS) as source:
        journaled = source.journaled
        entries = [entry_of(event, changes, journaled.state.root) for event, changes in journaled.events()]
    entries = [entry for entry in entries if entry.type not in ROUTINE or entry.changes][-count:]
    since = entries[0].timestamp if len(entries) == count else ""
    with suppress(InputError), reading_runs(root) as log:  # `doctor` tells of a damaged store
        for row in log.rows(limit=_RECENT_RUNS):
            if row.skill != TASK and iso_time(row.updated) >= since:
                run = RunSource(row.run_id, log.events(row.run_id))
                theirs = [replace(entry, run=row.run_id) for entry in _entries_of_run(run, count)]
                entries = list(merge(entries, theirs, key=lambda entry: entry.timestamp))
    return entries[-count:]


def run_history(root: str, run_id: str, count: int) -> list[Entry]:
    """List the latest events of one run of a skill, or of a task."""
    return _entries_of_run(open_run(root, run_id), _within_limits(count))


def recorded_evidence(root: str, event: str) -> list[dict[str, Any]]:
    """Return the event with an id such as E0042, and before a result the call that it answers."""
    found = re.fullmatch(r"[Ee]?(\d{1,15})", event.strip())
    if not found:
        raise InputError(f"{event!r} is not an event's id. They look like E0042; `stillgreen history` lists them.")
    name = event_id(int(found[1]))
    with synced(root) as tracker:
        pair = tracker.journaled.lookup(name)
    if pair is None:
        raise InputError(f"There is no event {name}, or it has expired. `stillgreen history` lists them.")
    wanted, call = pair
    return [to_builtins(each) for each in (call, wanted) if each]


def entry_of(event: Event, changes: list[str], root: str) -> Entry:
    """Return an event's line in the history."""
    summary = printable(_summary(event, root)[:_RAW_SUMMARY_CHARS])
    return Entry(
        event=event.id,
        timestamp=event.timestamp,
        type=str(event.__struct_config__.tag),
        summary=summary if len(summary) <= _SUMMARY_CHARS else summary[: _SUMMARY_CHARS - 1] + "…",
        changes=changes,
    )


def _within_limits(count: int) -> int:
    return min(max(count, 1), MAX_HISTORY_ROWS)


def _entries_of_run(run: RunSource, count: int) -> list[Entry]:
    latest = deque((event for event in run.events() if not isinstance(event, Usage)), maxlen=count)
    return [entry_of(event, [], ".") for event in latest]


def _summary(event: Event, root: str) -> str:
    match event:
        case UserPrompt() | AgentEnd() | Notice():
            return event.text
        case ToolCall():
            return event.command or " ".join([event.tool, *(relative(path, root) for path in event.paths)])
        case CallResult():
            return _how_it_ended(event)
        case FileChange():
            paths = [*event.paths, *(change.path for change in event.changes)]
            return listing([relative(path, root) for path in paths], _SHOWN_PATHS)
        case ContextCompiled():
            return event.failure or listing([source.path for source in event.sources], _SHOWN_PATHS)
        case Advice():
            answers = ", ".join(f"{decision.question} {decision.disposition}" for decision in event.decisions)
            return f"on {event.about}: {event.error or answers}"
        case Pruned():
            return f"{plural(len(event.stubs), 'output')}, about {event.tokens:,} tokens"
        case StatePatch():
            return ", ".join(map(_patch_step, event.patch[:_SHOWN_STEPS]))
        case TaskUpdate():
            standing = "ended" if event.finished else _steps_done(event.steps)
            return f"{event.task}: {standing}"
        case PlanUpdate(whole=True):  # of a part of a plan, no count can be given
            return _steps_done(event.steps)
        case LeaseAccount():
            ending = event.ended.replace("_", " ")
            return f"{ending}: waited {duration(event.waited_ms / 1000)}, held {duration(event.held_ms / 1000)}"
        case Dismissal():
            return f"{event.blocker or event.runner}: {event.reason}"
    return ""


def _how_it_ended(result: CallResult) -> str:
    if result.exit_code is not None:
        return f"exit {result.exit_code}"
    if result.is_error and result.outcome == "finished":
        return "failed"
    return result.outcome


def _steps_done(steps: tuple[PlanStep, ...]) -> str:
    done = sum(step.status == "completed" for step in steps)
    return f"{done} of {len(steps)} steps done"


def _patch_step(step: dict[str, Any]) -> str:
    value = json.encode(step["value"]).decode()[:_VALUE_CHARS] if "value" in step else ""
    return f"{step['op']} {step['path']} {value}".strip()
