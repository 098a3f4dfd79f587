"""A skill's run in the vocabulary of every other journal, so that each report works on it."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from zlib import crc32

from msgspec import json

from stillgreen.core import events as common
from stillgreen.core.events import AgentEnd, CallResult, Event, PlanStep, PlanUpdate, StatePatch, ToolCall, UserPrompt
from stillgreen.core.skill_runs import SkillEvent, SkillRun, advance, plan_of
from stillgreen.store.database import open_database, store_location
from stillgreen.store.runs import RunLog
from stillgreen.util.redact import excerpt, redact_json
from stillgreen.util.times import iso_time


@contextmanager
def reading_runs(root: str, store: str | None = None) -> Iterator[RunLog]:
    with closing(open_database(store_location(store, root), create=False)) as database:
        yield RunLog(database)


def run_as_events(run_id: str, stored: Iterable[SkillEvent]) -> Iterator[Event]:
    run, number = SkillRun(run_id), 0
    plan: tuple[PlanStep, ...] = ()
    for recorded in stored:
        before, run = run, advance(run, recorded)
        events = list(_translated(before, recorded, run))
        if run.state is not before.state and plan != (plan := plan_of(run)):
            events.append(PlanUpdate(plan, whole=True))
        for event in sorted(events, key=lambda event: isinstance(event, AgentEnd)):
            number += 1
            event.id, event.timestamp, event.session = common.event_id(number), iso_time(recorded.time), f"run:{run_id}"
            yield event


def _translated(before: SkillRun, event: SkillEvent, run: SkillRun) -> Iterator[Event]:
    if event.usage and not event.estimated:
        tokens = (event.usage.input, event.usage.cache_read, event.usage.cache_write, event.usage.output)
        yield common.Usage(f"{run.uid}@{run.sequence}", *(count or 0 for count in tokens))
    patch = [*event.facts, *event.patch]
    if event.kind == "created":
        yield UserPrompt(excerpt(str(run.state.get("goal") or run.skill["name"]), 2000))
        patch = [
            {"op": "set", "path": "/" + k.replace("~", "~0").replace("/", "~1"), "value": v}
            for k, v in run.state.items()
        ]
    elif event.kind == "reserved" and run.pending:
        patch, action = event.facts, run.pending.action
        yield ToolCall(run.pending.id, action["name"], command=_shown({action["name"]: action["arguments"]}))
    elif event.ok is not None and before.pending:
        patch = before.pending.patch if event.ok else []
        # A success that repeats may be polling.
        signature = 0 if event.ok else crc32(json.encode((before.pending.action, event.observation)))
        yield CallResult(
            before.pending.id, is_error=not event.ok, output=_shown(event.observation), signature=signature
        )
    elif event.kind == "completed":
        yield AgentEnd("The run is completed.")
    elif event.kind in ("asked", "abandoned", "unknown"):
        yield AgentEnd(f"{event.kind.capitalize()}: {event.reason}", "aborted")
    if patch:  # a value is redacted by its name too, which is the end of its path
        named = [(step, redact_json({step["path"].rpartition("/")[2]: step.get("value")})) for step in patch]
        yield StatePatch([step | ({"value": safe.popitem()[1]} if "value" in step else {}) for step, safe in named])


def _shown(value: object) -> str:
    return excerpt(value if isinstance(value, str) else json.encode(value).decode(), 1200, 600)
