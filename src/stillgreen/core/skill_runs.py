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
#: How much is kept of a question, or of why something failed.
REASON_CHARS = 2000
#: The name of the built-in skill of tasks, which no other run can have.
TASK = "stillgreen-task"
_SEQUENCE_DIGITS = 8
_HEX_DIGITS = frozenset("0123456789abcdef")
_PLAN_STEP_CHARS = 200
_STATUS_AFTER: dict[str, Status] = {"asked": "waiting", "completed": "completed", "abandoned": "abandoned"}
_STEP_WORDS = {"done": "completed", "active": "in_progress", "skipped": "skipped"}


class SkillEvent(Struct, omit_defaults=True):
    """One thing that happened to a run. Its kind says which of the other fields it uses."""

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
    """Something that the run was told: a tool's output, an answer, or its opening input."""

    value: Any
    #: The operation that gave it, and its outcome.
    action: Json | None = None
    ok: bool | None = None
    #: What a failure kept from taking effect.
    discarded: Patch = []
    sensitive: bool = False


class Operation(Struct, omit_defaults=True):
    """An action whose intent is on record, and whose result is not."""

    id: str
    action: Json
    #: Takes effect if the action succeeds.
    patch: Patch
    #: In milliseconds since the epoch.
    started: int
    runner: str = ""
    sensitive: bool = False


class SkillRun(Struct):
    """A run as of one of its events."""

    id: str
    #: Unlike `id`, never used again.
    uid: str = ""
    skill: Json = {}
    state: Json = {}
    status: Status = "ready"
    owner: str = ""
    #: Counts the events that changed the run, from 0. A rejected decision changes nothing.
    revision: int = -1
    #: Counts all its events, from 1.
    sequence: int = 0
    #: Oldest first.
    observations: list[Observation] = []
    pending: Operation | None = None
    reason: str = ""
    tokens: int = 0
    offers: tuple[Offer, ...] = ()
    updated: int = 0


def operation_id(uid: str, sequence: int) -> str:
    """Name the operation that a run reserved in its event numbered `sequence`."""
    return f"{uid}{sequence:0{_SEQUENCE_DIGITS}x}"


def uid_of_operation(operation: str) -> str:
    """Return the uid of the run that an operation's id names."""
    return operation[:-_SEQUENCE_DIGITS]


def sequence_of_operation(operation: str) -> int:
    """Return the number of the event that reserved an operation, or 0 if the id is malformed."""
    digits = operation[-_SEQUENCE_DIGITS:]
    return int(digits, 16) if _HEX_DIGITS.issuperset(digits) else 0


def is_task(run: SkillRun) -> bool:
    """Say whether a run is one of the built-in skill of tasks."""
    return bool(run.skill["name"] == TASK)


def latest_observation(run: SkillRun) -> Any:
    """Return what the run was told last, or None."""
    return run.observations[-1].value if run.observations else None


def plan_of(run: SkillRun) -> tuple[PlanStep, ...]:
    """Return a run's steps, in the words of the hosts' plans."""
    steps = run.state.get("steps")
    if not isinstance(steps, dict):
        steps = {}
    if is_task(run):
        return tuple(_plan_step(name, steps[name]["text"], steps[name]["status"]) for name in run.state["order"])
    declared = run.skill.get("steps", ())
    return tuple(_plan_step(step["id"], step.get("description", ""), steps.get(step["id"])) for step in declared)


def _plan_step(name: str, text: object, mark: object) -> PlanStep:
    return PlanStep(name, excerpt(str(text), _PLAN_STEP_CHARS), _STEP_WORDS.get(str(mark), "pending"))


def advance(before: SkillRun, event: SkillEvent) -> SkillRun:
    """Return the run after `event`. `before` is left as it was, since the event may yet fail to be stored."""
    run = replace(before, sequence=before.sequence + 1, updated=event.time)
    _count_cost(run, event)
    if event.kind == "rejected":
        return run
    run.revision += 1
    run.owner = event.owner or run.owner
    if event.kind == "handoff":
        return run

    run.reason = event.reason
    observation = Observation(event.observation, sensitive=event.sensitive)
    if event.kind == "created":
        _begin(run, event)
    elif event.kind == "reserved":
        _reserve(run, event)
    elif event.kind == "unknown":
        run.status = "unknown"
    elif event.kind in ("result", "reconciled") and run.pending:
        observation = _settle(run, run.pending, event)
    else:
        run.state = patched(patched(run.state, event.facts), event.patch)
        run.pending = None
        run.status = _STATUS_AFTER.get(event.kind, "ready")
    if event.observation is not UNSET:
        run.observations = [*run.observations, observation][-KEPT_OBSERVATIONS:]
    return run


def _count_cost(run: SkillRun, event: SkillEvent) -> None:
    if usage := event.usage:
        run.tokens += sum(count or 0 for count in (usage.input, usage.cache_read, usage.cache_write, usage.output))
    if event.offers is not None:
        run.offers = event.offers


def _begin(run: SkillRun, event: SkillEvent) -> None:
    run.uid = event.uid
    run.skill = event.skill or {}
    run.state = run.skill["initial_state"] if event.state is None else event.state


def _reserve(run: SkillRun, event: SkillEvent) -> None:
    run.pending = Operation(
        id=operation_id(run.uid, run.sequence),
        action=event.action or {},
        patch=event.patch,
        started=event.time,
        runner=event.runner,
        sensitive=event.sensitive,
    )
    run.state = patched(run.state, event.facts)
    run.status = "running"


def _settle(run: SkillRun, operation: Operation, result: SkillEvent) -> Observation:
    """End the pending operation, and return what the run is told of it."""
    if result.ok:
        run.state = patched(run.state, operation.patch)
    run.pending = None
    run.status = "ready"
    return Observation(
        value=result.observation,
        action=operation.action,
        ok=result.ok,
        discarded=[] if result.ok else operation.patch,
        sensitive=result.sensitive or operation.sensitive,
    )
