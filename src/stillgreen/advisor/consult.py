"""Asks once, within a deadline, and turns the reply into gated decisions."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from stillgreen.advisor.base import Advisor, AdvisorFailure
from stillgreen.advisor.request import Request
from stillgreen.core.events import Advice, Decision
from stillgreen.core.settings import Thresholds
from stillgreen.util.redact import excerpt
from stillgreen.util.text import printable


def consult(advisor: Advisor, request: Request, thresholds: Thresholds, deadline_ms: int) -> Advice:
    began = time.monotonic()
    try:
        reply = _within(deadline_ms / 1000, advisor, request)
        advice = Advice(request.about, (*_decisions(reply, request, thresholds), *_skips(request)))
        usage = reply.get("usage")
        advice.input_tokens, advice.output_tokens = _count(usage, "input_tokens"), _count(usage, "output_tokens")
        advice.model = printable(excerpt(reply["model"], 100)) if isinstance(reply.get("model"), str) else ""
    except AdvisorFailure as failure:
        advice = unanswered(request, failure)
    advice.latency_ms = round((time.monotonic() - began) * 1000, 1)
    return advice


def unanswered(request: Request, failure: AdvisorFailure | None = None) -> Advice:
    decisions = (*(Decision(question, "error") for question in request.questions), *_skips(request))
    return Advice(request.about, decisions, *((failure.kind, failure.detail) if failure else ()))


def _skips(request: Request) -> list[Decision]:
    return [Decision(question, "skipped", reason=reason) for question, reason in request.skipped.items()]


def _within(seconds: float, advisor: Advisor, request: Request) -> Mapping[str, Any]:
    """A client's time-out starts again with every byte, so only a thread that we can leave bounds the wait."""
    outcome: list[object] = []

    def ask() -> None:
        try:
            outcome.append(advisor.ask(request.state, request.questions))
        except AdvisorFailure as failure:
            outcome.append(failure)
        except Exception as error:
            outcome.append(AdvisorFailure("updater_error", type(error).__name__))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(seconds)
    reply = outcome[0] if outcome else AdvisorFailure("timeout", f"no whole answer came within {seconds:g} s")
    if isinstance(reply, AdvisorFailure):
        raise reply
    if not isinstance(reply, Mapping) or not isinstance(reply.get("answers"), Mapping):
        raise AdvisorFailure("invalid_response", "it has no `answers`")
    return reply


def _decisions(reply: Mapping[str, Any], request: Request, thresholds: Thresholds) -> list[Decision]:
    """One bad or missing answer voids them all."""
    decisions = []
    for name, question in request.questions.items():
        answer = reply["answers"].get(name)
        if not isinstance(answer, Mapping) or answer.get("type", question["type"]) != question["type"]:
            raise AdvisorFailure("invalid_response", f"{name} has no {question['type']} answer")
        if question["type"] == "choice":
            decisions.append(_choice(name, answer, list(question["criteria"]), thresholds))
            continue
        chance = _share(answer.get("noul"), name)
        value = True if chance >= thresholds.noul_accept else False if chance <= thresholds.noul_reject else None
        decisions.append(Decision(name, "uncertain" if value is None else "applied", value, chance))
    return decisions


def _choice(name: str, answer: Mapping[str, Any], labels: list[str], thresholds: Thresholds) -> Decision:
    pick, given = answer.get("choice"), answer.get("probabilities")
    if pick not in labels or not isinstance(given, Mapping):
        raise AdvisorFailure("invalid_response", f"{name} has no probabilities, or a label that was not offered")
    chances, confidence = (
        {label: _share(given.get(label), name) for label in labels},
        _share(answer.get("confidence"), name),
    )
    lead = chances[pick] - max(chance for label, chance in chances.items() if label != pick)
    sure = confidence >= thresholds.min_choice_confidence and lead >= thresholds.min_choice_margin
    return Decision(
        name, "applied" if sure else "uncertain", pick if sure else None, chances[pick], confidence, chances
    )


def _share(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise AdvisorFailure(
            "invalid_response", f"{name} has a {type(value).__name__} where a number from 0 to 1 belongs"
        )
    return float(value)


def _count(usage: object, key: str) -> int | None:
    count = usage.get(key) if isinstance(usage, Mapping) else None
    return count if type(count) is int and 0 <= count < 10**13 else None
