"""Reads one of ReflexState's transitions: the state after an event, and what its advisor decided."""

from collections.abc import Iterator
from typing import Any

from stillgreen.core.events import Decision
from stillgreen.errors import InputError

Json = dict[str, Any]

#: Our name for each of its questions.
_QUESTIONS = {
    "blockerIntroduced": "blocker_introduced",
    "failureCategory": "failure_category",
    "taskComplete": "task_complete",
    "resolvedBlockers": "resolves",
    "relevance": "relevant",
}
_NOT_RUN = {"verdict": "not_run", "freshness": "unknown"}


def is_legacy(transition: Json) -> bool:
    """Say whether a transition is of ReflexState's version 1."""
    after = transition.get("after")
    return isinstance(after, dict) and after.get("version") == 1


def legacy_error(path: str) -> InputError:
    """Return the error for an attempt to compare with a recording of version 1."""
    return InputError(
        f"{path} is from a legacy ReflexState v1 recording, whose state cannot be compared. "
        "Replay it with --updater noop."
    )


def counterparts(transition: Json, shown: Json, place: str) -> dict[str, tuple[Any, Any]]:
    """Pair each part of its state with the like part of ours, under its own name. `shown` is a StateReport as JSON."""
    try:
        return dict(_pairs(transition.get("after"), shown))
    except (AttributeError, TypeError):
        raise InputError(f"{place} has no ReflexState state in `after`. Export the session again.") from None


def applied_decisions(transition: Json) -> Iterator[Decision]:
    """Yield the answers of its advisor that it acted on."""
    recorded = transition.get("decisions")
    if not isinstance(recorded, dict):
        return
    for their_name, our_name in _QUESTIONS.items():
        for question, answer in _answers(our_name, recorded.get(their_name)):
            was_applied = isinstance(answer, dict) and answer.get("gate") == "applied"
            if was_applied and isinstance(answer.get("value"), bool | str):
                yield Decision(question, "applied", answer["value"])


def _answers(question: str, given: Any) -> list[tuple[str, Any]]:
    """A question that is asked about several events has a list, with one answer for each."""
    if not isinstance(given, list):
        return [(question, given)]
    return [(f"{question}_{row.get('eventId')}", row.get("decision")) for row in given if isinstance(row, dict)]


def _pairs(theirs: Any, ours: Json) -> Iterator[tuple[str, tuple[Any, Any]]]:
    our_goal = ours["goal"] and ours["goal"]["event"]
    yield "goal", (theirs.get("goal"), our_goal)
    yield "phase", (theirs.get("phase"), ours["phase"])
    yield "taskStatus", (theirs.get("taskStatus"), ours["task_status"])
    yield "modifiedFiles", (sorted(theirs.get("modifiedFiles") or []), ours["changed_files"])
    yield "activeBlockers", (len(theirs.get("activeBlockers") or []), len(ours["blockers"]))
    latest = {_their_kind(check["kind"]): check for check in ours["checks"]}
    verification = theirs.get("verification") or {}
    for kind, slot in verification.items():
        check = latest.get(kind, _NOT_RUN)
        yield f"verification.{kind}.status", (slot.get("status"), check["verdict"])
        if check["verdict"] in ("passed", "failed"):
            yield f"verification.{kind}.freshness", (slot.get("freshness"), check["freshness"])


def _their_kind(kind: str) -> str:
    return "build" if kind == "typecheck" else kind
