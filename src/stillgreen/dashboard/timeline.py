"""One journal, folded so that it can be drawn and so that the state as of any event is cheap to find."""

from collections.abc import Iterable, Iterator
from typing import Any

from stillgreen.core import codec
from stillgreen.core.events import CallResult, Event, ToolCall, ordinal
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State
from stillgreen.dashboard.cards import Extent
from stillgreen.dashboard.chart import Chart, View
from stillgreen.sources.fold import Fold

_CHECKPOINT_EVERY = 2000


class Timeline:
    """Events in memory, numbered without a gap from `before + 1` to `last`, and the state after the last."""

    def __init__(self, start: State, limits: RetentionLimits) -> None:
        self.state = start
        #: The number of the event before the oldest one here.
        self.before = ordinal(start.last_event)
        self.events: list[Event] = []
        #: The call that each result answers, by the result's id.
        self.calls: dict[str, ToolCall] = {}
        self._limits = limits
        self._calls_by_id: dict[str, ToolCall] = {}
        #: The state before the first event, and again after every so many.
        self._checkpoints = [codec.encode(start)]
        self._chart = Chart(start)

    @property
    def last(self) -> int:
        """Return the number of the latest event."""
        return self.before + len(self.events)

    def event_at(self, number: int) -> Event | None:
        """Return the event with a number, or None if it is not here."""
        return self.events[number - self.before - 1] if self.before < number <= self.last else None

    def view(self, session: str = "", extent: Extent = "present") -> View:
        """Return the part that a page shows. A session that has had no event has only the latest."""
        if extent == "worktree":
            return View("", min(self.before + 1, self.last), self.last, is_of_worktree=True)
        first, last_act = self._chart.bounds_of(session) or (self.last, self.last)
        return View(session, first, last_act if extent == "own" else self.last)

    def back_from(self, number: int, view: View) -> Iterator[Event]:
        """Yield the events of all sessions from the one with `number` back to the first of `view`."""
        oldest = max(view.first, self.before + 1)
        for each in range(number, oldest - 1, -1):
            yield self.events[each - self.before - 1]

    def extend(self, events: Iterable[Event]) -> None:
        """Fold in the events that follow the latest."""
        Fold(self.state, self._limits, self._keep).take_all(events)

    def as_of(self, number: int, session: str) -> State:
        """Return the state as `session` saw it once an event was over, for reading only."""
        count = max(0, min(number, self.last) - self.before)
        if count == len(self.events):
            return self.state.seen_by(session)
        checkpoint = count // _CHECKPOINT_EVERY
        fold = self._fold_from(checkpoint)
        state = fold.take_all(self.events[checkpoint * _CHECKPOINT_EVERY : count])
        return state.seen_by(session)

    def states(self) -> Iterator[tuple[Event, State]]:
        """Yield each event with the state just after it. That is one object, which changes in place."""
        fold = self._fold_from(0)
        for event in self.events:
            fold.take(event)
            yield event, fold.state

    def drawing(self, view: View) -> dict[str, Any]:
        """Return the rows of a page's chart."""
        return self._chart.drawing(view)

    def _fold_from(self, checkpoint: int) -> Fold:
        return Fold(codec.decode_state(self._checkpoints[checkpoint]), self._limits)

    def _keep(self, event: Event, state: State) -> None:
        if not self.events:  # those before it may have been lost
            self.before = ordinal(event.id) - 1
        self.events.append(event)
        if len(self.events) % _CHECKPOINT_EVERY == 0:
            self._checkpoints.append(codec.encode(state))
        if type(event) is ToolCall:
            self._calls_by_id[event.call_id] = event
        elif type(event) is CallResult and event.call_id in self._calls_by_id:
            self.calls[event.id] = self._calls_by_id[event.call_id]
        self._chart.note(self.last, event, state)
