"""The steps from an event to its advice, the same live and in a replay."""

import time

from msgspec.structs import replace

from stillgreen.advisor.base import Advisor, AdvisorFailure
from stillgreen.advisor.breaker import Breaker
from stillgreen.advisor.consult import consult, unanswered
from stillgreen.advisor.jev import JevAdvisor, configured_advisor
from stillgreen.advisor.request import Lookup, Request, plan_request
from stillgreen.core.advisor_questions import find_doubts
from stillgreen.core.events import Advice, AgentEnd, CallResult
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.util.redact import excerpt


def request_for(state: State, about: str, lookup: Lookup, settings: Settings) -> Request | None:
    found = lookup(about)
    doubts = find_doubts(state, *found, settings) if found else []
    return plan_request(state, about, doubts, lookup, settings.jev.max_request_bytes) if doubts else None


def settle(advice: Advice, state: State, lookup: Lookup, settings: Settings) -> Advice:
    """Marks the answers that have come too late, and adds what the reducer needs to apply the rest."""
    event, call = found = lookup(advice.about) or (advice, None)
    still = {doubt.id for doubt in find_doubts(state, *found, settings)}
    advice.decisions = tuple(
        replace(d, disposition="late", value=None)
        if d.disposition in ("applied", "uncertain") and d.question not in still
        else d
        for d in advice.decisions
    )
    advice.session, advice.phase = event.session, state.session.phase
    if isinstance(event, AgentEnd):
        advice.subject = excerpt(event.text, 200)
    elif call and isinstance(event, CallResult):
        advice.subject, advice.program, advice.cwd = call.summary, call.program, call.cwd
        advice.output = tuple(line[:200] for line in event.output.strip().split("\n")[-3:] if line and event.is_error)
    return advice


class AdvisorClient:
    """Holds one advisor, which is loaded when it is first needed."""

    def __init__(self, settings: Settings, advisor: Advisor | None = None) -> None:
        self._settings, self._advisor = settings, advisor

    def ask(self, request: Request, breaker: Breaker) -> Advice:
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
        if isinstance(self._advisor, JevAdvisor):
            self._advisor.close()
            self._advisor = None
