"""The latest decisions with their reasons, and what an advisor would be asked."""

from collections.abc import Iterator

from stillgreen.advisor.cursor import pending_requests
from stillgreen.advisor.request import Request
from stillgreen.core.events import Advice, CallResult, CheckRun, Decision, Event, Notice, Projected, ordinal
from stillgreen.sources.worktrees import open_worktree, synced
from stillgreen.store.faults import recent_faults

#: So many of the latest events are looked at.
_DEBUG_EVENTS = 300
_SHOWN_JUDGEMENTS = 10
_SHOWN_OTHERS = 5
_SHOWN_LABELS = 3
_COMMAND_CHARS = 200


def unasked_requests(root: str) -> list[Request]:
    """List what an advisor would be asked, as things stand, about recent events that it has not answered on."""
    with synced(root) as tracker:
        state = tracker.journaled.state
        start = ordinal(state.last_event) - _DEBUG_EVENTS
        answered = {event.about for event, _ in tracker.journaled.events(start) if isinstance(event, Advice)}
        pending = pending_requests(tracker, state.session_key, start)
        return [request for request in pending if request.about not in answered]


def decisions(root: str) -> dict[str, list[str]]:
    """List the latest decisions by subject, each with its reason."""
    with open_worktree(root, latest=_DEBUG_EVENTS) as source:
        state = source.journaled.state
        events = list(source.events())
    claims = [f"{claim.event} {claim.kind} {claim.status}: {claim.why}" for claim in state.session.claims]
    notices = [f"{event.id} {event.kind}: {event.text}" for event in events if isinstance(event, Notice)]
    advice = [event for event in events if isinstance(event, Advice)]
    fell_back = [event for event in events if isinstance(event, Projected) and event.fallback]
    open_calls = [opened.call for opened in state.worktree.open_calls.values()]
    return {
        "verdicts": list(_verdict_lines(events))[-_SHOWN_JUDGEMENTS:],
        "claims": claims[-_SHOWN_JUDGEMENTS:],
        "notices": notices[-_SHOWN_OTHERS:],
        "advice": [line for given in advice[-_SHOWN_OTHERS:] for line in _advice_lines(given)],
        "fallbacks": [f"{event.id} {event.mode}: {event.fallback}" for event in fell_back[-_SHOWN_OTHERS:]],
        "open_calls": [f"{call.id} {call.command[:_COMMAND_CHARS]}" for call in open_calls],
        "faults": recent_faults()[-_SHOWN_OTHERS:],
    }


def _verdict_lines(events: list[Event]) -> Iterator[str]:
    for event in events:
        if isinstance(event, CallResult):
            for effect in event.effects:
                if isinstance(effect, CheckRun):
                    yield f"{event.id} `{effect.command}` {effect.verdict}: {effect.why}"


def _advice_lines(advice: Advice) -> Iterator[str]:
    if advice.error:
        yield f"{advice.about} {advice.error}: {advice.detail}".rstrip(": ")
    for decision in advice.decisions:
        line = f"{advice.about} {decision.question}: {decision.disposition}"
        if decision.value is not None:
            line += f" {decision.value}".lower()
        if grounds := _grounds(decision):
            line += f" ({grounds})"
        yield line


def _grounds(decision: Decision) -> str:
    """Give the likeliest answers and the confidence, or else the reason why nothing was asked."""
    chances = decision.probabilities or {}
    if not chances and decision.probability is not None:
        chances = {"yes": decision.probability}
    likeliest = sorted(chances, key=lambda label: -chances[label])[:_SHOWN_LABELS]
    parts = [f"{label} {chances[label]:.2f}" for label in likeliest]
    if decision.confidence is not None:
        parts.append(f"confidence {decision.confidence:.2f}")
    return ", ".join(parts) or decision.reason
