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

_MODEL_NAME_CHARS = 100
#: A count of tokens as large as this is taken for nonsense.
_IMPLAUSIBLE_TOKENS = 10**13


def consult(advisor: Advisor, request: Request, thresholds: Thresholds, deadline_ms: int) -> Advice:
    """Send one request, and return the advice that comes of it, with its latency. A failure is part of the advice."""
    began = time.monotonic()
    try:
        reply = _ask_within(deadline_ms / 1000, advisor, request)
        advice = _advice_in(reply, request, thresholds)
    except AdvisorFailure as failure:
        advice = unanswered(request, failure)
    advice.latency_ms = round((time.monotonic() - began) * 1000, 1)
    return advice


def unanswered(request: Request, failure: AdvisorFailure | None = None) -> Advice:
    """Return the advice for a request that got no answer."""
    errors = [Decision(question, "error") for question in request.questions]
    advice = Advice(request.about, (*errors, *_skips(request)))
    if failure:
        advice.error = failure.kind
        advice.detail = failure.detail
    return advice


def _advice_in(reply: Mapping[str, Any], request: Request, thresholds: Thresholds) -> Advice:
    """Read a reply. One bad or missing answer voids them all."""
    answers = reply["answers"]
    decisions = [_decision(name, asked, answers.get(name), thresholds) for name, asked in request.questions.items()]
    advice = Advice(request.about, (*decisions, *_skips(request)))
    advice.input_tokens = _count(reply.get("usage"), "input_tokens")
    advice.output_tokens = _count(reply.get("usage"), "output_tokens")
    if isinstance(reply.get("model"), str):
        advice.model = printable(excerpt(reply["model"], _MODEL_NAME_CHARS))
    return advice


def _skips(request: Request) -> list[Decision]:
    return [Decision(question, "skipped", reason=reason) for question, reason in request.skipped.items()]


def _ask_within(seconds: float, advisor: Advisor, request: Request) -> Mapping[str, Any]:
    """Ask in a thread that we can leave. A client's own time-out starts again with every byte, so it is no bound."""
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


def _decision(name: str, question: Mapping[str, Any], answer: object, thresholds: Thresholds) -> Decision:
    kind = question["type"]
    if not isinstance(answer, Mapping) or answer.get("type", kind) != kind:
        raise AdvisorFailure("invalid_response", f"{name} has no {kind} answer")
    if kind == "choice":
        return _choice(name, answer, list(question["criteria"]), thresholds)
    return _yes_or_no(name, answer, thresholds)


def _yes_or_no(name: str, answer: Mapping[str, Any], thresholds: Thresholds) -> Decision:
    """Decide on a "noul", which is the probability of a yes."""
    chance = _share(answer.get("noul"), name)
    if chance >= thresholds.noul_accept:
        return Decision(name, "applied", value=True, probability=chance)
    if chance <= thresholds.noul_reject:
        return Decision(name, "applied", value=False, probability=chance)
    return Decision(name, "uncertain", probability=chance)


def _choice(name: str, answer: Mapping[str, Any], labels: list[str], thresholds: Thresholds) -> Decision:
    pick = answer.get("choice")
    given = answer.get("probabilities")
    if pick not in labels or not isinstance(given, Mapping):
        raise AdvisorFailure("invalid_response", f"{name} has no probabilities, or a label that was not offered")
    chances = {label: _share(given.get(label), name) for label in labels}
    confidence = _share(answer.get("confidence"), name)
    lead = chances[pick] - max(chance for label, chance in chances.items() if label != pick)
    is_sure = confidence >= thresholds.min_choice_confidence and lead >= thresholds.min_choice_margin
    return Decision(
        question=name,
        disposition="applied" if is_sure else "uncertain",
        value=pick if is_sure else None,
        probability=chances[pick],
        confidence=confidence,
        probabilities=chances,
    )


def _share(value: object, name: str) -> float:
    """Return a number from 0 to 1 out of the answer to the question `name`."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1:
        return float(value)
    raise AdvisorFailure("invalid_response", f"{name} has a {type(value).__name__} where a number from 0 to 1 belongs")


def _count(usage: object, key: str) -> int | None:
    count = usage.get(key) if isinstance(usage, Mapping) else None
    return count if type(count) is int and 0 <= count < _IMPLAUSIBLE_TOKENS else None
