"""The managed loop: show the state, validate the decision, record the intent, act, record the result."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from zlib import crc32

from msgspec import json
from msgspec.structs import replace

from stillgreen.core.events import Offer, Tokens
from stillgreen.core.skill_runs import FINISHED, KEPT_OBSERVATIONS, SkillEvent, SkillRun
from stillgreen.core.state_patch import Json, patched
from stillgreen.errors import (
    BudgetExceeded,
    ModelError,
    OperationUncertain,
    Stalled,
    StepLimitExceeded,
    ValidationError,
)
from stillgreen.skills import protocol
from stillgreen.skills.calling import call
from stillgreen.skills.definition import Tool, ToolResult
from stillgreen.skills.effects import may_be_running, perform, runner_name, stored
from stillgreen.skills.schemas import as_json
from stillgreen.skills.store import READ_ARTIFACT, Store, require_owner, uncertain, view
from stillgreen.util.redact import excerpt

_AT_REST = (*FINISHED, "waiting")
#: A step that succeeds may be polling, so it may repeat this many times as often as one that fails.
_POLLING = 8
_REMEMBERED_STEPS = 60


class SkillRuntime:
    """Drives runs with a model that sees the procedure, the state and the latest observation, and never the history.

    `model(context)` returns a decision, as a dict or as JSON. `tools` are Tools or annotated functions.
    `observations` is how many of the latest the model sees. `injections` are further texts for it, by name; one may
    be a function of the state that returns None when it does not apply. A ledger's `gate` leaves out the tools and
    injections that have not earned their tokens, and its `run_ended(store, run_id)`, if any, is called.
    After `stall_after` failures of the same step, the run is stopped.
    """

    def __init__(
        self,
        store: Store,
        model: Callable[[Json], Any],
        tools: Iterable[Tool | Callable[..., Any]] = (),
        *,
        max_retries: int = 2,
        model_timeout: float = 120,
        completion_check: Callable[[Json], Any] | None = None,
        observations: int = 1,
        stall_after: int | None = 5,
        injections: Mapping[str, str | Callable[[Json], str | None]] | None = None,
        gate: Callable[[str, str, str], bool] | None = None,
    ) -> None:
        listed = [tool if isinstance(tool, Tool) else Tool.from_function(tool) for tool in tools]
        if len({tool.name for tool in listed}) < len(listed):
            raise ValidationError("Two tools have the same name.")
        if not (0 <= max_retries <= 10 and 1 <= observations <= KEPT_OBSERVATIONS and model_timeout > 0):
            raise ValidationError(
                f"`max_retries` is 0 to 10, `observations` 1 to {KEPT_OBSERVATIONS}, and `model_timeout` above 0."
            )
        self.store, self._model, self._listed = store, model, listed
        self._tools = {READ_ARTIFACT: _artifact_reader(store)} | {tool.name: tool for tool in listed}
        self._retries, self._timeout, self._completion_check = max_retries, model_timeout, completion_check
        self._observations, self._stall_after = observations, stall_after
        self._injections, self._gate = dict(injections or {}), gate
        self._drive: _Drive | None = None

    async def run(self, run_id: str, owner: str, *, max_steps: int = 30, max_tokens: int | None = None) -> Json:
        """Step until the run is completed, abandoned or waiting for an answer. At a limit it raises, and can resume.

        `max_tokens` is for the run's whole life. It is estimated for a model that reports no usage.
        """
        return view(await self._run(run_id, owner, max_steps, max_tokens))

    async def step(self, run_id: str, owner: str) -> Json:
        run = await self._resume(run_id, owner, claimed=False)
        if self._drive is None or self._drive.uid != run.uid:
            self._drive = _Drive(self, run)
        return view(run if run.status in _AT_REST else await self._step(run, self._drive))

    async def work(
        self, worker: str, *, lease_seconds: float = 30, skills: Iterable[str] = (), **limits: Any
    ) -> dict[str, int]:
        """Claim and run queued runs, of `skills` or of any, until none is left. Returns how many ended in each way."""
        from stillgreen.skills.workers import work

        return await work(self, worker, lease_seconds, list(skills), limits)

    async def _run(
        self, run_id: str, owner: str, max_steps: int = 30, max_tokens: int | None = None, *, claimed: bool = False
    ) -> SkillRun:
        if not 1 <= max_steps <= 10**6:
            raise ValidationError("`max_steps` must be from 1 to 1,000,000.")
        run = await self._resume(run_id, owner, claimed=claimed)
        drive = _Drive(self, run)
        for _ in range(max_steps):
            if run.status in _AT_REST:
                break
            if max_tokens is not None and run.tokens >= max_tokens:
                raise BudgetExceeded(
                    f"The run has used {run.tokens:,} tokens, and `max_tokens` is {max_tokens:,}. Raise it to go on."
                )
            run = await self._step(run, drive)
        if run.status in FINISHED and (run_ended := getattr(self._gate, "run_ended", None)):
            run_ended(self.store, run_id)
        if run.status not in _AT_REST:
            raise StepLimitExceeded(
                f"The run {run_id!r} is not finished after {max_steps} steps. Run it again to go on."
            )
        return run

    async def _resume(self, run_id: str, owner: str, *, claimed: bool) -> SkillRun:
        run = await stored(self.store, self.store._log.get, run_id)
        require_owner(run, owner)
        if run.pending is None:
            return run
        name = run.pending.action["name"]
        tool = self._tools.get(name) if run.pending.runner else None  # or an agent reserved it, and is its only witness
        if tool and may_be_running(run.pending, tool, claimed=claimed):
            raise StillInFlight(f"The operation {run.pending.id} ({name}) may still be running. Try again later.")
        if tool and (tool.effect != "write" or tool.reconcile):
            return await perform(self.store, run, tool, again=True)
        raise OperationUncertain(uncertain(run))

    async def _step(self, run: SkillRun, drive: "_Drive") -> SkillRun:
        before, feedback = run, ""
        for retries_left in range(self._retries, -1, -1):
            decision, spent = await self._ask(run, drive, feedback)
            try:
                event = protocol.read_decision(decision, drive.skill, drive.tools)
                event = replace(event, usage=spent.usage, estimated=spent.estimated, offers=spent.offers)
                if event.kind == "completed":
                    await self._require_acceptance(run, event, drive)
                event.runner = runner_name(os.getpid()) if event.action else ""
                run = await stored(self.store, self.store._write, run.id, run.owner, run.revision, event)
                break
            except (ValidationError, BudgetExceeded) as error:
                feedback = spent.reason = excerpt(str(error), 2000)
                run = await stored(self.store, self.store._reject, run, spent)
                if not retries_left:
                    raise
        if event.action:
            run = await perform(self.store, run, drive.tools[event.action["name"]])
        if run.status == "ready":
            drive.watch(before, event, run, self._stall_after)
        return run

    async def _ask(self, run: SkillRun, drive: "_Drive", feedback: str) -> tuple[Any, SkillEvent]:
        """The model's decision, and an event that holds what it cost."""
        texts = {
            name: text if isinstance(text, str) else text(as_json(run.state)) for name, text in drive.injections.items()
        }
        notes = {"injections": {name: text for name, text in texts.items() if text}, "notice": drive.notice}
        changing = protocol.changing_part(run, self._observations) | notes | {"validation_feedback": feedback}
        changing = {
            key: changing[key] for key in protocol.CHANGING if changing.get(key) or key in ("state", "observation")
        }
        encoded = drive.fixed[:-1] + b"," + json.encode(changing)[1:]
        drive.skill.limits._hold("context_bytes", len(encoded), "The model's input")
        try:
            reply = await call(self._model, (json.decode(encoded),), self._timeout)
        except TimeoutError:
            raise ModelError(f"The model gave no answer in {self._timeout:g} s. Run it again to go on.") from None
        decision, usage = reply if isinstance(reply, protocol.Reply) else (reply, None)
        offers = (
            *drive.offers,
            *(Offer("injection", name, len(text.encode()) // 4) for name, text in texts.items() if text),
        )
        spent = SkillEvent("rejected", usage=usage, offers=None if offers == run.offers else offers)
        if usage is None:
            spent.usage, spent.estimated = Tokens(len(encoded) // 4, 0, 0, len(str(decision)) // 4), True
        return decision, spent

    async def _require_acceptance(self, run: SkillRun, event: SkillEvent, drive: "_Drive") -> None:
        if self._completion_check:
            drive.skill._check_state(state := patched(run.state, [*event.facts, *event.patch]))
            if await call(self._completion_check, (as_json(state),), self._timeout) is not True:
                raise ValidationError("The application's completion check does not accept this state as finished.")


class StillInFlight(OperationUncertain):
    pass


class _Drive:
    """What stays the same throughout one run, so that the prompt's cache does; and a watch for going in circles."""

    def __init__(self, runtime: SkillRuntime, run: SkillRun) -> None:
        def passes(kind: str, name: str) -> bool:
            if runtime._gate and kind == "tool" and run.offers:  # a run that is resumed keeps the tools that it had
                return any(offer.id == name for offer in run.offers)
            return runtime._gate is None or runtime._gate(kind, name, run.uid)

        self.uid, self.skill, self.notice = run.uid, runtime.store._skill(run), ""
        offered = [tool for tool in runtime._listed if passes("tool", tool.name)]
        self.tools = {READ_ARTIFACT: runtime._tools[READ_ARTIFACT]} | {tool.name: tool for tool in offered}
        self.injections = {n: text for n, text in runtime._injections.items() if passes("injection", n)}
        self.fixed = json.encode(protocol.fixed_part(self.skill, offered))
        self.offers = tuple(Offer("tool", tool.name, len(json.encode(tool.specification())) // 4) for tool in offered)
        self._steps: deque[int] = deque(maxlen=_REMEMBERED_STEPS)

    def watch(self, before: SkillRun, event: SkillEvent, after: SkillRun, stall_after: int | None) -> None:
        if stall_after is None:
            return
        seen = after.observations[-1]
        step = crc32(json.encode((before.state, event.action, after.state, seen.value)))
        self._steps.append(step)
        times, most = self._steps.count(step), stall_after * (_POLLING if event.action and seen.ok else 1)
        what = f"`{event.action['name']}`" if event.action else "The same patch"
        repeated = f"{what} has had the same outcome from the same state {times} times."
        self.notice = f"{repeated} Try another way." if times >= 3 else ""
        if times >= most:
            self._steps.clear()
            raise Stalled(f"{repeated} The run is stopped, and can be resumed.")


def _artifact_reader(store: Store) -> Tool:
    def read(arguments: Json, _: str) -> ToolResult:
        window = store.artifacts._read(
            arguments["id"], arguments.get("offset", 0), arguments.get("length", 4000), exact=True
        )
        return ToolResult(True, {key: window[key] for key in ("text", "next_offset", "total")})

    whole = {"type": "integer"}
    schema = {
        "type": "object",
        "properties": {"id": {"type": "string"}, "offset": whole, "length": whole},
        "required": ["id"],
    }
    return Tool(READ_ARTIFACT, "Read part of an observation that was too large.", schema, read, effect="read")
