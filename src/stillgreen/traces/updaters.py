"""Where a replay's advice comes from, and what its states are compared with. Each `--updater` is one class."""

import time
from collections.abc import Callable

from msgspec import ValidationError, convert

from stillgreen.advisor.base import Advisor
from stillgreen.advisor.breaker import Breaker
from stillgreen.advisor.client import AdvisorClient, request_for, settle
from stillgreen.advisor.request import Request
from stillgreen.compat.reflex_state.transitions import applied_decisions
from stillgreen.core.events import Advice, AgentEnd, CallResult, Event, FileChange, ToolCall
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.errors import InputError
from stillgreen.sources.trace_files import TraceLine
from stillgreen.traces.comparison import Difference, ExactComparison, ForeignComparison, RecordedTransitions
from stillgreen.traces.transitions import TransitionRecorder

#: Folds a piece of advice into the replay.
TakeAdvice = Callable[[Advice], None]


class Updater:
    """The `noop` updater: the rules alone, with no advice and no comparison."""

    def after(self, line: TraceLine, take: TakeAdvice) -> None:
        """Give the advice on an event that has just been folded in."""

    def finish(self) -> list[Difference]:
        """Return the differences from the recording, once the events have run out."""
        return []

    def problems(self) -> list[str]:
        """Return what the user should be warned of."""
        return []

    def close(self) -> None:
        """Free what the updater holds."""


class AskingUpdater(Updater):
    """Asks an advisor, by default the hosted one. With `dry_run`, each request is handed to that and not sent."""

    def __init__(
        self,
        recorder: TransitionRecorder,
        settings: Settings,
        advisor: Advisor | None,
        dry_run: Callable[[Request], object] | None,
    ) -> None:
        self._state = recorder.state
        self._settings = settings
        self._dry_run = dry_run
        self._client = AdvisorClient(settings, advisor)
        self._breaker = Breaker()
        self._evidence = _Evidence(recorder.state, settings)

    def after(self, line: TraceLine, take: TakeAdvice) -> None:
        """Ask about the event, if the rules leave a doubt."""
        self._evidence.remember(line.event)
        request = request_for(self._state, line.event.id, self._evidence.lookup, self._settings)
        if request is None or self._breaker.shut_off:
            return
        if self._dry_run:
            self._dry_run(request)
            return
        advice = self._client.ask(request, self._breaker)
        self._breaker.note(advice, time.time(), self._settings.jev.cooldown_ms)
        take(self._evidence.settled(advice, line.event))

    def problems(self) -> list[str]:
        """Tell why the advisor was shut off, if it was."""
        reason = self._breaker.shut_off
        return [f"The advisor was shut off: {reason}."] if reason else []

    def close(self) -> None:
        """Close the connection to the advisor."""
        self._client.close()


class RecordedUpdater(Updater):
    """Reuses the advice in a recording of ours, where each piece is a transition of its own."""

    def __init__(self, recorder: TransitionRecorder, recorded: RecordedTransitions) -> None:
        self._recorder = recorder
        self._recorded = recorded
        self._comparison = ExactComparison(recorded, recorder.shown)

    def after(self, line: TraceLine, take: TakeAdvice) -> None:
        """Compare the state, and then follow any advice that was recorded next."""
        self._comparison.step(line.row, self._recorder.shown)
        while not self._comparison.differences:
            upcoming = self._recorded.upcoming_event()
            if upcoming.get("type") != "advice":
                return
            try:
                advice = convert(upcoming, Advice)
            except ValidationError as error:
                raise InputError(
                    f"{self._recorded.path} holds advice that cannot be read: {error}. Record it again."
                ) from None
            take(advice)
            self._comparison.step(upcoming, self._recorder.shown)

    def finish(self) -> list[Difference]:
        """Return the earliest difference, if there is one."""
        self._comparison.finish()
        return self._comparison.differences


class ForeignUpdater(Updater):
    """Reuses the answers in a recording of ReflexState's, wherever our rules have the same doubt."""

    def __init__(self, recorder: TransitionRecorder, recorded: RecordedTransitions, settings: Settings) -> None:
        self._recorder = recorder
        self._recorded = recorded
        self._comparison = ForeignComparison(recorded)
        self._evidence = _Evidence(recorder.state, settings)

    def after(self, line: TraceLine, take: TakeAdvice) -> None:
        """Follow the answers first, since the recorded state has them in it, and then compare."""
        self._evidence.remember(line.event)
        if decisions := tuple(applied_decisions(self._recorded.upcoming())):
            take(self._evidence.settled(Advice(line.event.id, decisions), line.event))
        self._comparison.step(line.row, self._recorder.shown)

    def finish(self) -> list[Difference]:
        """Return every disagreement."""
        self._comparison.finish()
        return self._comparison.differences


class _Evidence:
    """The events that advice may be about, as a journal would look them up."""

    def __init__(self, state: State, settings: Settings) -> None:
        self._state = state
        self._settings = settings
        self._calls: dict[str, ToolCall] = {}
        self._events: dict[str, tuple[Event, ToolCall | None]] = {}

    def remember(self, event: Event) -> None:
        if isinstance(event, ToolCall):
            self._calls[event.call_id] = event
        elif isinstance(event, CallResult):
            self._events[event.id] = (event, self._calls.get(event.call_id))
        elif isinstance(event, AgentEnd | FileChange):
            self._events[event.id] = (event, None)

    def lookup(self, name: str) -> tuple[Event, ToolCall | None] | None:
        return self._events.get(name)

    def settled(self, advice: Advice, about: Event) -> Advice:
        """Its id keeps the number of its event, so that no other event's need move."""
        advice.id = f"A{about.id[1:]}"
        advice.timestamp = about.timestamp
        return settle(advice, self._state, self.lookup, self._settings)
