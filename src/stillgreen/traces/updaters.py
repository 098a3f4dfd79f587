"""Where a replay's advice comes from: nowhere, a recording, or an advisor that is asked now."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import ValidationError, convert

from stillgreen.advisor.base import Advisor
from stillgreen.advisor.breaker import Breaker
from stillgreen.advisor.client import AdvisorClient, request_for, settle
from stillgreen.advisor.request import Request
from stillgreen.core.events import Advice, AgentEnd, CallResult, Decision, Event, FileChange, ToolCall
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.errors import InputError
from stillgreen.traces.files import Json

_REFLEX_QUESTIONS = {
    "blockerIntroduced": "blocker_introduced",
    "failureCategory": "failure_category",
    "taskComplete": "task_complete",
    "resolvedBlockers": "resolves",
    "relevance": "relevant",
}


class Updater:
    """Remembers the events that may be needed as evidence."""

    def __init__(self, settings: Settings, advisor: Advisor | None = None) -> None:
        self.breaker = Breaker()
        self.counsel = AdvisorClient(settings, advisor)
        self._settings = settings
        self._calls: dict[str, ToolCall] = {}
        self._events: dict[str, tuple[Event, ToolCall | None]] = {}

    def remember(self, event: Event) -> None:
        if isinstance(event, ToolCall):
            self._calls[event.call_id] = event
        elif isinstance(event, CallResult | AgentEnd | FileChange):
            self._events[event.id] = (event, self._calls.get(event.call_id) if isinstance(event, CallResult) else None)

    def ask(self, state: State, event: Event, instead: Callable[[Request], object] | None) -> Advice | None:
        """With `instead`, the request is handed to it and not sent."""
        request = request_for(state, event.id, self._events.get, self._settings)
        if request is None or self.breaker.shut_off:
            return None
        if instead:
            instead(request)
            return None
        advice = self.counsel.ask(request, self.breaker)
        self.breaker.note(advice, time.time(), self._settings.jev.cooldown_ms)
        return self._settled(advice, state, event)

    def from_reflex(self, state: State, event: Event, record: Json) -> Advice | None:
        """ReflexState's recorded answers count wherever our rules have the same doubt."""
        decisions = tuple(_reflex_decisions(record.get("decisions")))
        return self._settled(Advice(event.id, decisions), state, event) if decisions else None

    def _settled(self, advice: Advice, state: State, event: Event) -> Advice:
        """Its id keeps the number of its event, so that no other event's need move."""
        advice.id, advice.timestamp = f"A{event.id[1:]}", event.timestamp
        return settle(advice, state, self._events.get, self._settings)


def recorded_advice(record: Json, path: str) -> Advice:
    try:
        return convert(record["event"], Advice)
    except ValidationError as error:
        raise InputError(f"{path} holds advice that cannot be read: {error}. Record it again.") from None


def _reflex_decisions(recorded: Any) -> Iterator[Decision]:
    for theirs, ours in _REFLEX_QUESTIONS.items() if isinstance(recorded, dict) else ():
        given = recorded.get(theirs)
        listed = [row for row in given if isinstance(row, dict)] if isinstance(given, list) else []
        for name, one in [(f"{ours}_{row.get('eventId')}", row.get("decision")) for row in listed] or [(ours, given)]:
            if isinstance(one, dict) and one.get("gate") == "applied" and isinstance(one.get("value"), bool | str):
                yield Decision(name, "applied", one["value"])
