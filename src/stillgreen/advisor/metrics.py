"""Sums up an advisor's work. What was not measured is None."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from msgspec import Struct

from stillgreen.core.events import Advice

#: This question is asked only to compare the advisor with the rules. Its answer is never acted on.
_SHADOW = "phase_shadow"


class AdvisorStats(Struct, frozen=True):
    """How much an advisor was asked, and what came of it."""

    #: Requests that were made, failed ones included.
    calls: int
    failures: dict[str, int]
    questions: dict[str, int]
    skipped: dict[str, int]
    applied: int
    uncertain: int
    #: Answers about something that had changed by the time they came.
    late: int
    #: How often its idea of the phase was the rules'.
    shadow_agreement: float | None
    latency_ms: dict[str, float] | None
    input_tokens: int | None
    output_tokens: int | None


def summarise(events: Sequence[Advice]) -> AdvisorStats:
    """Sum up the advice that is on record."""
    sent = [advice for advice in events if advice.latency_ms is not None]
    asked = [decision for advice in sent for decision in advice.decisions if decision.disposition != "skipped"]
    skipped = [decision for advice in events for decision in advice.decisions if decision.disposition == "skipped"]
    dispositions = Counter(decision.disposition for decision in asked if decision.question != _SHADOW)
    return AdvisorStats(
        calls=len(sent),
        failures=dict(Counter(advice.error for advice in events if advice.error)),
        questions=dict(Counter(_topic(decision.question) for decision in asked)),
        skipped=dict(Counter(decision.reason for decision in skipped)),
        applied=dispositions["applied"],
        uncertain=dispositions["uncertain"],
        late=dispositions["late"],
        shadow_agreement=_shadow_agreement(sent),
        latency_ms=_latencies(sent),
        input_tokens=_total([advice.input_tokens for advice in sent]),
        output_tokens=_total([advice.output_tokens for advice in sent]),
    )


def _topic(question: str) -> str:
    """Return a question's id without the event that it is about, as in `resolves_E0007`."""
    return question.partition("_E")[0]


def _shadow_agreement(sent: list[Advice]) -> float | None:
    agreed = [
        decision.value == advice.phase
        for advice in sent
        for decision in advice.decisions
        if decision.question == _SHADOW and decision.disposition == "applied"
    ]
    return round(sum(agreed) / len(agreed), 3) if agreed else None


def _latencies(sent: list[Advice]) -> dict[str, float] | None:
    times = sorted(advice.latency_ms or 0 for advice in sent)
    if not times:
        return None
    percentiles = {f"p{rank}": times[ceil(len(times) * rank / 100) - 1] for rank in (50, 95)}
    return {"mean": round(sum(times) / len(times), 1), **percentiles}


def _total(counts: list[int | None]) -> int | None:
    measured = [count for count in counts if count is not None]
    return sum(measured) if measured else None
