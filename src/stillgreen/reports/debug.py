"""The latest decisions with their reasons, and what an advisor would be asked."""

from collections.abc import Iterator

from stillgreen.advisor import worker
from stillgreen.advisor.request import Request
from stillgreen.core.events import Advice, CallResult, CheckRun, Notice, Projected, ordinal
from stillgreen.live.sync import tracking
from stillgreen.store.faults import recent_faults

_DEBUG_EVENTS = 300


def unasked_requests(root: str) -> list[Request]:
    """What an advisor would be asked, as things stand, about recent events that it has not answered on."""
    with tracking(root) as tracker:
        tracker.sync()
        state, start = tracker.journaled.state, ordinal(tracker.journaled.state.last_event) - _DEBUG_EVENTS
        answered = {event.about for event, _ in tracker.journaled.events(start) if isinstance(event, Advice)}
        return [
            request for request in worker.pending(tracker, state.session_key, start) if request.about not in answered
        ]


def decisions(root: str) -> dict[str, list[str]]:
    """The latest decisions, each with its reason."""
    with tracking(root) as tracker:
        tracker.sync()
        state = tracker.journaled.state
        events = [event for event, _ in tracker.journaled.events(ordinal(state.last_event) - _DEBUG_EVENTS)]
    results = (event for event in events if isinstance(event, CallResult))
    return {
        "verdicts": [
            f"{e.id} `{r.command}` {r.verdict}: {r.why}" for e in results for r in e.effects if isinstance(r, CheckRun)
        ][-10:],
        "claims": [f"{claim.event} {claim.kind} {claim.status}: {claim.why}" for claim in state.session.claims[-10:]],
        "notices": [f"{e.id} {e.kind}: {e.text}" for e in events if isinstance(e, Notice)][-5:],
        "advice": [line for event in [e for e in events if isinstance(e, Advice)][-5:] for line in _advice(event)],
        "fallbacks": [f"{e.id} {e.mode}: {e.fallback}" for e in events if isinstance(e, Projected) and e.fallback][-5:],
        "open_calls": [
            f"{opened.call.id} {opened.call.command[:200]}" for opened in state.worktree.open_calls.values()
        ],
        "faults": recent_faults()[-5:],
    }


def _advice(advice: Advice) -> Iterator[str]:
    if advice.error:
        yield f"{advice.about} {advice.error}: {advice.detail}".rstrip(": ")
    for decision in advice.decisions:
        chances = decision.probabilities or ({} if decision.probability is None else {"yes": decision.probability})
        shown = [f"{label} {chances[label]:.2f}" for label in sorted(chances, key=lambda label: -chances[label])[:3]]
        shown += [] if decision.confidence is None else [f"confidence {decision.confidence:.2f}"]
        value = "" if decision.value is None else f" {decision.value}".lower()
        detail = ", ".join(shown) or decision.reason
        yield f"{advice.about} {decision.question}: {decision.disposition}{value}{f' ({detail})' if detail else ''}"
