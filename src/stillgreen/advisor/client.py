"""The steps from an event to its advice, the same live and in a replay."""

import time

from msgspec.structs import replace

from stillgreen.advisor.base import Advisor, AdvisorFailure
from stillgreen.advisor.breaker import Breaker
from stillgreen.advisor.consult import consult, unanswered
from stillgreen.advisor.jev import JevAdvisor, configured_advisor
from stillgreen.advisor.request import Lookup, Request, plan_request
from stillgreen.core.advisor_questions import find_doubts
from stillgreen.core.events import Advice, AgentEnd, CallResult, Decision
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.util.redact import excerpt

#: How much of a closing message or of a failure's output is kept with the advice.
_KEPT_CHARS = 200
_KEPT_LINES = 3


def request_for(state: State, about: str, lookup: Lookup, settings: Settings) -> Request | None:
    """Plan the request about one event, or return None if the rules have no doubt about it."""
    found = lookup(about)
    if not found:
        return None
    event, call = found
    doubts = find_doubts(state, event, call, settings)
    if not doubts:
        return None
    return plan_request(state, about, doubts, lookup, settings.jev.max_request_bytes)


def settle(advice: Advice, state: State, lookup: Lookup, settings: Settings) -> Advice:
    """Mark the answers that have come too late, and add what the reducer needs to apply the rest."""
    event, call = lookup(advice.about) or (advice, None)
    still_open = {doubt.id for doubt in find_doubts(state, event, call, settings)}
    advice.decisions = tuple(_unless_late(decision, still_open) for decision in advice.decisions)
    advice.session = event.session
    advice.phase = state.session.phase
    if isinstance(event, AgentEnd):
        advice.subject = excerpt(event.text, _KEPT_CHARS)
    elif call and isinstance(event, CallResult):
        advice.subject = call.summary
        advice.program = call.program
        advice.cwd = call.cwd
        advice.output = _last_lines(event.output) if event.is_error else ()
    return advice


def _unless_late(decision: Decision, still_open: set[str]) -> Decision:
    was_answered = decision.disposition in ("applied", "uncertain")
    if was_answered and decision.question not in still_open:
        return replace(decision, disposition="late", value=None)
    return decision


def _last_lines(output: str) -> tuple[str, ...]:
    lines = output.strip().split("\n")[-_KEPT_LINES:]
    return tuple(line[:_KEPT_CHARS] for line in lines if line)


class AdvisorClient:
    """Holds one advisor, which is loaded when it is first needed."""

    def __init__(self, settings: Settings, advisor: Advisor | None = None) -> None:
        self._settings = settings
        self._advisor = advisor

    def ask(self, request: Request, breaker: Breaker) -> Advice:
        """Ask the advisor, unless there is no question or the circuit is open. A failure is part of the advice."""
        if not request.questions:
            return unanswered(request)
        if time.time() < breaker.open_until:
            return unanswered(request, AdvisorFailure("circuit_open"))
        try:
            self._advisor = self._advisor or configured_advisor(self._settings.jev)
        except AdvisorFailure as failure:
            return unanswered(request, failure)
        advice = consult(self._advisor, request, self._settings.thresholds, self._settings.jev.deadline_ms)
        if advice.error == "timeout":
            self.close()  # which ends a reply that is still trickling in
        return advice

    def close(self) -> None:
        """Drop any connection. The next request makes a new one."""
        if isinstance(self._advisor, JevAdvisor):
            self._advisor.close()
            self._advisor = None
