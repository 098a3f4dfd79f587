"""Holds a replayed state against the one that was recorded."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from msgspec import Struct

from stillgreen.compat.reflex_state import is_legacy
from stillgreen.errors import InputError
from stillgreen.traces.files import Json, read_objects
from stillgreen.util.json_diff import apply_patch


class Difference(Struct, frozen=True):
    #: The event after which the two states differed.
    event: str
    field: str
    recorded: Any
    replayed: Any


class Comparison:
    """Walks a recording's transitions beside the replay."""

    def __init__(self, path: str, start: Json, *, reflex: bool) -> None:
        self.differences: list[Difference] = []
        self._path = path
        self._reflex = reflex
        self._records = read_objects(path)
        self._next = next(self._records, ("", None))
        self._recorded = deepcopy(start)
        self._listed: dict[str, tuple[Any, Any]] = {}

    def step(self, event: Json, replayed: Json) -> None:
        """`event` is as the events file has it."""
        if self.differences and not self._reflex:
            return  # whatever follows may be only a consequence
        (place, record), self._next = self._next, next(self._records, ("", None))
        name = str(event.get("id"))
        if record is None:
            self._differ(name, "event", None, event.get("type"))
        elif is_legacy(record):
            raise legacy_error(self._path)
        elif record.get("event") != event:
            self._differ(name, *next(_unequal(record.get("event"), event, "event")))
        elif self._reflex:
            self._compare_with_reflex(name, record.get("after"), replayed, place)
        else:
            try:
                apply_patch(self._recorded, record["changes"])
            except (LookupError, TypeError, ValueError):
                raise InputError(
                    f"{place} has no `changes` that fit the state before it. Export the session again."
                ) from None
            if self._recorded != replayed:
                self._differ(name, *next(_unequal(self._recorded, replayed, "")))

    def upcoming(self) -> Json:
        return self._next[1] or {}

    def upcoming_event(self) -> Json:
        event = self.upcoming().get("event")
        return event if isinstance(event, dict) else {}

    def finish(self) -> None:
        if self._next[1] is not None and (self._reflex or not self.differences):
            self._differ(str(self.upcoming_event().get("id")), "event", self.upcoming_event().get("type"), None)

    def _differ(self, event: str, field: str, recorded: Any, replayed: Any) -> None:
        if self._reflex and field.startswith("event"):
            raise InputError(f"Event {event} is missing from, or differs in, {self._path}. Export the session again.")
        self.differences.append(Difference(event, field, recorded, replayed))

    def _compare_with_reflex(self, event: str, after: Any, replayed: Json, place: str) -> None:
        """Each disagreement is listed where it begins, not again while it lasts."""
        try:
            pairs = dict(_reflex_pairs(after, replayed))
        except (AttributeError, TypeError):
            raise InputError(f"{place} has no ReflexState state in `after`. Export the session again.") from None
        for field, pair in pairs.items():
            if pair[0] != pair[1] and self._listed.get(field) != pair:
                self._differ(event, field, *pair)
        self._listed = pairs


def legacy_error(path: str) -> InputError:
    return InputError(
        f"{path} is from a legacy ReflexState v1 recording, whose state cannot be compared. "
        "Replay it with --updater noop."
    )


def _unequal(recorded: Any, replayed: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        for key in {**recorded, **replayed}:
            if key not in recorded or key not in replayed or recorded[key] != replayed[key]:
                yield from _unequal(recorded.get(key), replayed.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(recorded, list) and isinstance(replayed, list) and len(recorded) == len(replayed):
        for at, (theirs, ours) in enumerate(zip(recorded, replayed, strict=True)):
            if theirs != ours:
                yield from _unequal(theirs, ours, f"{path}[{at}]")
    else:
        yield path, recorded, replayed


def _reflex_pairs(after: Any, ours: Json) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """The parts of ReflexState's state that ours has a counterpart for."""
    yield "goal", (after.get("goal"), ours["goal"] and ours["goal"]["event"])
    yield "phase", (after.get("phase"), ours["phase"])
    yield "taskStatus", (after.get("taskStatus"), ours["task_status"])
    yield "modifiedFiles", (sorted(after.get("modifiedFiles") or []), ours["changed_files"])
    yield "activeBlockers", (len(after.get("activeBlockers") or []), len(ours["blockers"]))
    latest = {"build" if check["kind"] == "typecheck" else check["kind"]: check for check in ours["checks"]}
    for kind, slot in (after.get("verification") or {}).items():
        check = latest.get(kind, {"verdict": "not_run", "freshness": "unknown"})
        yield f"verification.{kind}.status", (slot.get("status"), check["verdict"])
        if check["verdict"] in ("passed", "failed"):
            yield f"verification.{kind}.freshness", (slot.get("freshness"), check["freshness"])
