"""A skill's run is a fold over its events. Each event holds only what changed."""

from typing import Any, Literal

from msgspec import UNSET, Struct
from msgspec.structs import replace

from stillgreen.core.events import Offer, PlanStep, Tokens
from stillgreen.core.state_patch import Json, Patch, patched
from stillgreen.util.redact import excerpt

Status = Literal["ready", "running", "unknown", "waiting", "completed", "abandoned"]
Origin = Literal["runtime_observed", "agent_reported"]
FINISHED = ("completed", "abandoned")
KEPT_OBSERVATIONS = 8
#: The name of the built-in skill of tasks, which no other run can have.
TASK = "stillgreen-task"
_STEP_WORDS = {"done": "completed", "active": "in_progress", "skipped": "skipped"}


class SkillEvent(Struct, omit_defaults=True):
    kind: Literal[
        "created",
        "updated",
        "reserved",
        "result",
        "reconciled",
        "unknown",
        "asked",
        "handoff",
        "completed",
        "abandoned",
        "rejected",
    ]
    #: In milliseconds since the epoch.
    time: int = 0
    #: For `reserved`, it takes effect only if the operation succeeds.
    patch: Patch = []
    #: Takes effect at once.
    facts: Patch = []
    observation: Any = UNSET
    action: Json | None = None
    ok: bool | None = None
    origin: Origin | None = None
    owner: str = ""
    #: A question, or why something failed or was given up.
    reason: str = ""
    #: The process that runs the operation.
    runner: str = ""
    #: Of the model's reply that led to this; `estimated` if the model gave no count.
    usage: Tokens | None = None
    estimated: bool = False
    #: What that model was offered, if it differs from the time before.
    offers: tuple[Offer, ...] | None = None
    #: For `created`.
    skill: Json | None = None
    state: Json | None = None
    uid: str = ""
    #: Its observation or action is stored redacted.
    sensitive: bool = False


class Observation(Struct, omit_defaults=True):
    value: Any
    #: The operation that gave it, and its outcome.
    action: Json | None = None
    ok: bool | None = None
    #: What a failure kept from taking effect.
    discarded: Patch = []
    sensitive: bool = False


class Operation(Struct, omit_defaults=True):
    id: str
    action: Json
    patch: Patch
    started: int
    runner: str = ""
    sensitive: bool = False


class SkillRun(Struct):
    id: str
    #: Unlike `id`, never used again.
    uid: str = ""
    skill: Json = {}
    state: Json = {}
    status: Status = "ready"
    owner: str = ""
    revision: int = -1
    sequence: int = 0
    #: Oldest first.
    observations: list[Observation] = []
    pending: Operation | None = None
    reason: str = ""
    tokens: int = 0
    offers: tuple[Offer, ...] = ()
    updated: int = 0


def operation_id(uid: str, sequence: int) -> str:
    return f"{uid}{sequence:08x}"


def plan_of(run: SkillRun) -> tuple[PlanStep, ...]:
    """Its steps, in the words of the hosts' plans."""
    marks = run.state["steps"] if isinstance(run.state.get("steps"), dict) else {}
    if run.skill["name"] == TASK:
        steps = [(name, marks[name]["text"], marks[name]["status"]) for name in run.state["order"]]
    else:
        steps = [
            (step["id"], step.get("description", ""), marks.get(step["id"])) for step in run.skill.get("steps", ())
        ]
    return tuple(
        PlanStep(name, excerpt(str(text), 200), _STEP_WORDS.get(str(mark), "pending")) for name, text, mark in steps
    )


def advance(before: SkillRun, event: SkillEvent) -> SkillRun:
    """`before` is left as it was, since the event may yet fail to be stored."""
    run, kind = replace(before, sequence=before.sequence + 1, updated=event.time), event.kind
    if usage := event.usage:
        run.tokens += (usage.input or 0) + (usage.cache_read or 0) + (usage.cache_write or 0) + (usage.output or 0)
    if event.offers is not None:
        run.offers = event.offers
    if kind == "rejected":
        return run
    run.revision += 1
    run.owner = event.owner or run.owner
    if kind == "handoff":
        return run
    run.reason = event.reason
    seen = Observation(event.observation, sensitive=event.sensitive)
    if kind == "created":
        run.uid, run.skill = event.uid, event.skill or {}
        run.state = run.skill["initial_state"] if event.state is None else event.state
    elif kind == "reserved":
        name = operation_id(run.uid, run.sequence)
        run.pending = Operation(name, event.action or {}, event.patch, event.time, event.runner, event.sensitive)
        run.state, run.status = patched(run.state, event.facts), "running"
    elif kind == "unknown":
        run.status = "unknown"
    elif kind in ("result", "reconciled") and (done := run.pending):
        run.state = patched(run.state, done.patch) if event.ok else run.state
        sensitive = event.sensitive or done.sensitive
        seen = Observation(event.observation, done.action, event.ok, [] if event.ok else done.patch, sensitive)
        run.pending, run.status = None, "ready"
    else:
        run.state, run.pending = patched(patched(run.state, event.facts), event.patch), None
        run.status = "waiting" if kind == "asked" else kind if kind in ("completed", "abandoned") else "ready"
    if event.observation is not UNSET:
        run.observations = [*run.observations[1 - KEPT_OBSERVATIONS :], seen]
    return run
