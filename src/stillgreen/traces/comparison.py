"""Holds each replayed state against the one that was recorded."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from msgspec import Struct

from stillgreen.compat.reflex_state.transitions import counterparts, is_legacy, legacy_error
from stillgreen.errors import InputError
from stillgreen.sources.trace_files import Json, read_objects
from stillgreen.util.json_diff import apply_patch

#: In these parts of a state the keys are data. Elsewhere they are fields, of which an older export lacks some.
_TABLES = ("standings", "file_events", "skill_state", "event")
#: An older export says nothing of these parts, which in its recorded state therefore stay as they started.
_ADDED_LATER = ("experiments", "known", "failures", "test_changes", "notes")


class Difference(Struct, frozen=True):
    """One field in which the replay and the recording disagree."""

    #: The event after which the two states differed.
    event: str
    field: str
    recorded: Any
    replayed: Any


class RecordedTransitions:
    """A recording's transitions, taken one at a time, with a look at the next."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lines = read_objects(path)
        self._next = next(self._lines, None)

    @property
    def is_exhausted(self) -> bool:
        """Say whether all have been taken."""
        return self._next is None

    def take(self) -> tuple[str, Json] | None:
        """Return the next transition with its place in the file, or None at the end."""
        taken = self._next
        self._next = next(self._lines, None)
        if taken and is_legacy(taken[1]):
            raise legacy_error(self.path)
        return taken

    def upcoming(self) -> Json:
        """Return the next transition without taking it. It is empty at the end."""
        return self._next[1] if self._next else {}

    def upcoming_event(self) -> Json:
        """Return the event of the next transition. It is empty if there is none."""
        event = self.upcoming().get("event")
        return event if isinstance(event, dict) else {}


class ExactComparison:
    """For a recording of our own, which must reproduce.

    Only the earliest difference is listed, since whatever follows may be just a consequence.
    """

    def __init__(self, recorded: RecordedTransitions, start: Json) -> None:
        self.differences: list[Difference] = []
        self.recorded = recorded
        self._state = deepcopy(start)
        self._unmentioned = {name: start[name] for name in _ADDED_LATER if name in start}

    def step(self, event: Json, replayed: Json) -> None:
        """Compare the next transition with `event`, as the events file has it, and with the state after that."""
        if self.differences:
            return
        name = str(event.get("id"))
        taken = self.recorded.take()
        if taken is None:
            self.differences.append(Difference(name, "event", None, event.get("type")))
            return
        place, transition = taken
        if transition.get("event") != event:
            self._note_first(name, transition.get("event"), event, "event")
            return
        try:
            apply_patch(self._state, transition["changes"])
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"{place} has no `changes` that fit the state before it. Export the session again."
            ) from None
        self._unmentioned = {name: was for name, was in self._unmentioned.items() if self._state.get(name) == was}
        replayed = replayed | self._unmentioned
        if self._state != replayed and any(_unequal(self._state, replayed, "")):
            self._note_first(name, self._state, replayed, "")

    def finish(self) -> None:
        """Note a transition that is left over when the events have run out."""
        if not (self.differences or self.recorded.is_exhausted):
            missing = self.recorded.upcoming_event()
            self.differences.append(Difference(str(missing.get("id")), "event", missing.get("type"), None))

    def _note_first(self, event: str, recorded: Any, replayed: Any, path: str) -> None:
        self.differences.append(Difference(event, *next(_unequal(recorded, replayed, path))))


class ForeignComparison:
    """For a recording of ReflexState's, whose rules are not ours.

    Each disagreement is listed where it begins, and not again while it lasts. The events themselves must match.
    """

    def __init__(self, recorded: RecordedTransitions) -> None:
        self.differences: list[Difference] = []
        self.recorded = recorded
        self._previous: dict[str, tuple[Any, Any]] = {}

    def step(self, event: Json, replayed: Json) -> None:
        """Compare the next transition with `event`, as the events file has it, and with the state after that."""
        name = str(event.get("id"))
        taken = self.recorded.take()
        if taken is None or taken[1].get("event") != event:
            raise self._mismatch(name)
        place, transition = taken
        pairs = counterparts(transition, replayed, place)
        for field, (theirs, ours) in pairs.items():
            if theirs != ours and self._previous.get(field) != (theirs, ours):
                self.differences.append(Difference(name, field, theirs, ours))
        self._previous = pairs

    def finish(self) -> None:
        """Raise InputError if a transition is left over when the events have run out."""
        if not self.recorded.is_exhausted:
            raise self._mismatch(str(self.recorded.upcoming_event().get("id")))

    def _mismatch(self, event: str) -> InputError:
        path = self.recorded.path
        return InputError(f"Event {event} is missing from, or differs in, {path}. Export the session again.")


def _unequal(recorded: Any, replayed: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield the innermost parts in which two values differ, each with its path."""
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        for key in recorded | replayed:
            if key not in recorded and not path.startswith(_TABLES):
                continue
            if key not in recorded or key not in replayed or recorded[key] != replayed[key]:
                yield from _unequal(recorded.get(key), replayed.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(recorded, list) and isinstance(replayed, list) and len(recorded) == len(replayed):
        for at, (theirs, ours) in enumerate(zip(recorded, replayed, strict=True)):
            if theirs != ours:
                yield from _unequal(theirs, ours, f"{path}[{at}]")
    else:
        yield path, recorded, replayed
