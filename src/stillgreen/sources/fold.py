"""The one loop that runs events through the reducer, for every report and view."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from stillgreen.core.events import Event
from stillgreen.core.reducer import apply
from stillgreen.core.settings import RetentionLimits, Settings
from stillgreen.core.state import State

#: Is given each event with the state just after it. The state changes in place, so a collector copies what it keeps.
Collector = Callable[[Event, State], None]


class EventSource(Protocol):
    """A record of events that are numbered, enriched and ready for the reducer."""

    @property
    def settings(self) -> Settings:
        """Return the settings under which the events are folded."""

    def start(self) -> State:
        """Return a new copy of the state before the oldest event."""

    def events(self) -> Iterator[Event]:
        """Yield the events, oldest first."""


class Fold:
    """A state that is fed events, one at a time or many at once. It takes `start` over, and changes it in place."""

    def __init__(self, start: State, limits: RetentionLimits, *collectors: Collector) -> None:
        self.state = start
        self._limits = limits
        self._collectors = collectors

    def take(self, event: Event) -> None:
        """Fold one event in, and show it to the collectors."""
        self.take_all((event,))

    def take_all(self, events: Iterable[Event]) -> State:
        """Fold each event in, show it to the collectors, and return the state after the last."""
        state = self.state
        limits = self._limits
        collectors = self._collectors
        for event in events:
            apply(state, event, limits)
            for collect in collectors:
                collect(event, state)
        return state


def fold(source: EventSource, *collectors: Collector) -> State:
    """Fold all of a source's events, show each to the collectors, and return the final state."""
    return Fold(source.start(), source.settings.limits, *collectors).take_all(source.events())
