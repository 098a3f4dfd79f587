"""Sums up an advisor's work. What was not measured is None."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from msgspec import Struct

from stillgreen.core.events import Advice


class AdvisorStats(Struct, frozen=True):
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
    made = [advice for advice in events if advice.latency_ms is not None]
    decisions = [
        (decision, advice) for advice in made for decision in advice.decisions if decision.disposition != "skipped"
    ]
    gates = Counter(decision.disposition for decision, _ in decisions if decision.question != "phase_shadow")
    agreed = [
        d.value == advice.phase
        for d, advice in decisions
        if d.question == "phase_shadow" and d.disposition == "applied"
    ]
    times = sorted(advice.latency_ms or 0 for advice in made)
    ranks = {f"p{rank}": times[ceil(len(times) * rank / 100) - 1] for rank in (50, 95) if times}
    return AdvisorStats(
        calls=len(made),
        failures=dict(Counter(advice.error for advice in events if advice.error)),
        questions=dict(Counter(decision.question.partition("_E")[0] for decision, _ in decisions)),
        skipped=dict(Counter(d.reason for advice in events for d in advice.decisions if d.disposition == "skipped")),
        applied=gates["applied"],
        uncertain=gates["uncertain"],
        late=gates["late"],
        shadow_agreement=round(sum(agreed) / len(agreed), 3) if agreed else None,
        latency_ms={"mean": round(sum(times) / len(times), 1), **ranks} if times else None,
        input_tokens=_total([advice.input_tokens for advice in made]),
        output_tokens=_total([advice.output_tokens for advice in made]),
    )


def _total(counts: list[int | None]) -> int | None:
    return sum(filter(None, counts)) if any(count is not None for count in counts) else None
