"""Opens a skill's run as a source of events, in the vocabulary of every other journal.

Runs have a log of their own, so that they resume exactly. It is translated here, so that each report works on it.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any
from zlib import crc32

from msgspec import Struct, field, json

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Event,
    PlanStep,
    PlanUpdate,
    StatePatch,
    ToolCall,
    Usage,
    UserPrompt,
    event_id,
)
from stillgreen.core.settings import Settings
from stillgreen.core.skill_runs import TASK, SkillEvent, SkillRun, advance, plan_of
from stillgreen.core.state import State
from stillgreen.core.state_patch import Patch
from stillgreen.store.runs import RunLog, open_database, store_location
from stillgreen.util.json_diff import child_pointer
from stillgreen.util.redact import excerpt, redact_json
from stillgreen.util.times import iso_time

_GOAL_CHARS = 2000
_HEAD_CHARS = 1200
_TAIL_CHARS = 600


class RunSource(Struct):
    """One run of a skill, or one task. Its events are in memory, so it holds no lock on the store."""

    run_id: str
    stored: list[SkillEvent]
    settings: Settings = field(default_factory=Settings)

    def start(self) -> State:
        """Return an empty state, since a run belongs to no worktree."""
        return State()

    def events(self) -> Iterator[Event]:
        """Yield the run's events in the common vocabulary."""
        return run_as_events(self.run_id, self.stored)


@contextmanager
def reading_runs(root: str, store: str | None = None) -> Iterator[RunLog]:
    """Open the project's store of runs, or the one at `store`, without creating it."""
    with closing(open_database(store_location(store, root), create=False)) as database:
        yield RunLog(database)


def open_run(root: str, run_id: str, store: str | None = None) -> RunSource:
    """Open one run or task. Raises InputError if there is none by that id."""
    with reading_runs(root, store) as log:
        return RunSource(run_id, log.events(run_id))


def open_runs(root: str) -> Iterator[RunSource]:
    """Open each of the project's runs of skills. Tasks are left out, since the worktree's journal has them."""
    with reading_runs(root) as log:
        for row in log.rows():
            if row.skill != TASK:
                yield RunSource(row.run_id, log.events(row.run_id))


def run_as_events(run_id: str, stored: Iterable[SkillEvent]) -> Iterator[Event]:
    """Translate a run's log into events, numbered from E0001."""
    run = SkillRun(run_id)
    plan: tuple[PlanStep, ...] = ()
    number = 0
    for recorded in stored:
        before = run
        run = advance(before, recorded)
        events = list(_translate(before, recorded, run))
        new_plan = plan if run.state is before.state else plan_of(run)
        if new_plan != plan:
            plan = new_plan
            events.append(PlanUpdate(plan, whole=True))
        events.sort(key=lambda event: isinstance(event, AgentEnd))  # a closing message comes last
        for event in events:
            number += 1
            event.id = event_id(number)
            event.timestamp = iso_time(recorded.time)
            event.session = f"run:{run_id}"
            yield event


def _translate(before: SkillRun, event: SkillEvent, run: SkillRun) -> Iterator[Event]:
    if event.usage and not event.estimated:
        yield Usage(
            reply=f"{run.uid}@{run.sequence}",
            input=event.usage.input or 0,
            cache_read=event.usage.cache_read or 0,
            cache_write=event.usage.cache_write or 0,
            output=event.usage.output or 0,
        )
    patch: Patch = [*event.facts, *event.patch]
    if event.kind == "created":
        goal = run.state.get("goal") or run.skill["name"]
        yield UserPrompt(excerpt(str(goal), _GOAL_CHARS))
        patch = [{"op": "set", "path": child_pointer("", key), "value": value} for key, value in run.state.items()]
    elif event.kind == "reserved" and run.pending:
        action = run.pending.action
        yield ToolCall(run.pending.id, action["name"], command=_shown({action["name"]: action["arguments"]}))
        patch = event.facts  # an action's own patch takes effect only with its result
    elif event.ok is not None and before.pending:
        # Only a failure can make a loop, since a success that repeats may be polling.
        signature = 0 if event.ok else crc32(json.encode((before.pending.action, event.observation)))
        output = _shown(event.observation)
        yield CallResult(before.pending.id, is_error=not event.ok, output=output, signature=signature)
        patch = before.pending.patch if event.ok else []
    elif event.kind == "completed":
        yield AgentEnd("The run is completed.")
    elif event.kind in ("asked", "abandoned", "unknown"):
        yield AgentEnd(f"{event.kind.capitalize()}: {event.reason}", "aborted")
    if patch:
        yield StatePatch([_redacted(step) for step in patch])


def _redacted(step: dict[str, Any]) -> dict[str, Any]:
    """Redact a step's value by its content, and also by its name, which is the end of its path."""
    if "value" not in step:
        return dict(step)
    name = step["path"].rpartition("/")[2]
    (value,) = redact_json({name: step["value"]}).values()
    return step | {"value": value}


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.encode(value).decode()
    return excerpt(text, _HEAD_CHARS, _TAIL_CHARS)
