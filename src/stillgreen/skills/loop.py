"""The managed loop: show the state, validate the decision, record the intent, act, record the result.

Nothing that matters is held in memory between steps, so a run can be stopped at any point and resumed by any process.
A decision that is refused is put on record for its cost, and sent back to the model with the reason.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct, json

from stillgreen.core.events import Tokens
from stillgreen.core.skill_runs import FINISHED, REASON_CHARS, SkillEvent, SkillRun
from stillgreen.core.state_patch import Json, patched
from stillgreen.errors import BudgetExceeded, ModelError, ReplyStopped, StepLimitExceeded, ValidationError
from stillgreen.skills import effects, protocol
from stillgreen.skills.calling import call
from stillgreen.skills.decisions.forms import Context, DecisionForms
from stillgreen.skills.definition import Tool
from stillgreen.skills.effects import in_store
from stillgreen.skills.observations import artifact_reader, may_need_reader
from stillgreen.skills.prompts import BYTES_PER_TOKEN, Gate, Injection, Prompt, Prompter
from stillgreen.skills.schemas import as_json
from stillgreen.skills.service import RunService, require_owner
from stillgreen.skills.stalls import StallDetector
from stillgreen.util.redact import excerpt

DEFAULT_MAX_STEPS = 30
_MOST_STEPS = 10**6
_AT_REST = (*FINISHED, "waiting")


class LoopOptions(Struct, kw_only=True):
    """How runs are driven. `SkillRuntime` explains the fields."""

    model: Callable[[Json], Any]
    tools: list[Tool]
    max_retries: int
    model_timeout: float
    completion_check: Callable[[Json], Any] | None
    observations: int
    stall_after: int | None
    injections: dict[str, Injection]
    gate: Gate | None
    #: Is given the id of each run that `Loop.run` leaves completed or abandoned.
    on_run_ended: Callable[[str], None]


class _Sitting(Struct):
    """What is kept from one step of a run to the next, while the same loop drives it."""

    uid: str
    prompter: Prompter
    #: Those that the model may call in this run.
    tools: dict[str, Tool]
    forms: DecisionForms
    stalls: StallDetector


class Loop:
    """Drives the runs of one store with one model and one set of tools."""

    def __init__(self, service: RunService, options: LoopOptions) -> None:
        self.service = service
        self._options = options
        reader = artifact_reader(service.artifacts)
        self._tools = {tool.name: tool for tool in (reader, *options.tools)}
        self._reader = self._tools[reader.name]
        #: Of the run that `step` was last called for.
        self._stepped: _Sitting | None = None

    async def run(
        self,
        run_id: str,
        owner: str,
        *,
        max_steps: int = DEFAULT_MAX_STEPS,
        max_tokens: int | None = None,
        claimed: bool = False,
    ) -> SkillRun:
        """Step until the run is at rest. `claimed` says that a worker has just claimed it from the queue."""
        if not 1 <= max_steps <= _MOST_STEPS:
            raise ValidationError(f"`max_steps` must be from 1 to {_MOST_STEPS:,}.")
        run = await self._resume(run_id, owner, claimed=claimed)
        sitting = self._begin_sitting(run)
        for _ in range(max_steps):
            if run.status in _AT_REST:
                break
            if max_tokens is not None and run.tokens >= max_tokens:
                raise BudgetExceeded(
                    f"The run has used {run.tokens:,} tokens, and `max_tokens` is {max_tokens:,}. Raise it to go on."
                )
            run = await self._take_step(run, sitting)
        if run.status in FINISHED:
            self._options.on_run_ended(run_id)
        if run.status not in _AT_REST:
            raise StepLimitExceeded(
                f"The run {run_id!r} is not finished after {max_steps} steps. Run it again to go on."
            )
        return run

    async def step(self, run_id: str, owner: str) -> SkillRun:
        """Take one step, unless the run is at rest."""
        run = await self._resume(run_id, owner, claimed=False)
        if self._stepped is None or self._stepped.uid != run.uid:
            self._stepped = self._begin_sitting(run)
        if run.status in _AT_REST:
            return run
        return await self._take_step(run, self._stepped)

    async def _resume(self, run_id: str, owner: str, *, claimed: bool) -> SkillRun:
        """Load a run, and settle the operation that it was left with, if any."""
        run = await in_store(self.service, self.service.log.get, run_id)
        require_owner(run, owner)
        if run.pending is None:
            return run
        tool = self._tools.get(run.pending.action["name"])
        return await effects.settle(self.service, run, tool, claimed=claimed)

    def _begin_sitting(self, run: SkillRun) -> _Sitting:
        options = self._options
        prompter = Prompter(
            run,
            self.service.skill_of(run),
            tools=options.tools,
            injections=options.injections,
            gate=options.gate,
            observations=options.observations,
        )
        tools = {tool.name: tool for tool in (self._reader, *prompter.tools)}
        return _Sitting(
            uid=run.uid,
            prompter=prompter,
            tools=tools,
            forms=DecisionForms(prompter.skill, prompter.tools),
            stalls=StallDetector(options.stall_after),
        )

    async def _take_step(self, before: SkillRun, sitting: _Sitting) -> SkillRun:
        run, action = await self._decide(before, sitting)
        if action:
            run = await effects.perform(self.service, run, sitting.tools[action["name"]])
        if run.status == "ready":
            sitting.stalls.note_step(before, action, run)
        return run

    async def _decide(self, run: SkillRun, sitting: _Sitting) -> tuple[SkillRun, Json | None]:
        """Ask the model until it gives a decision that can be stored. Return the run, and the action it reserved."""
        feedback = ""
        retries_left = self._options.max_retries
        while True:
            decision, cost = await self._ask_model(run, sitting, feedback)
            try:
                event = await self._event_for(decision, cost, run, sitting)
                run = await in_store(self.service, self.service.write, run.id, run.owner, run.revision, event)
                return run, event.action
            except (ValidationError, BudgetExceeded) as error:
                feedback = excerpt(str(error), REASON_CHARS)
                cost.reason = feedback
                run = await in_store(self.service, self.service.reject, run, cost)
                if not retries_left:
                    raise
                retries_left -= 1

    async def _ask_model(self, run: SkillRun, sitting: _Sitting, feedback: str) -> tuple[Any, SkillEvent]:
        """Return the model's decision, and the event that records its cost if it is rejected."""
        prompt = sitting.prompter.prompt(run, notice=sitting.stalls.notice, feedback=feedback)
        seconds = self._options.model_timeout
        try:
            reply = await call(self._options.model, (self._context(prompt, run, sitting),), seconds)
        except TimeoutError:
            raise ModelError(f"The model gave no answer in {seconds:g} s. Run it again to go on.") from None
        except ReplyStopped as stop:  # it is paid for all the same
            cost = _cost(protocol.Reply("", stop.usage if isinstance(stop.usage, Tokens) else None), prompt, run)
            cost.reason = excerpt(str(stop), REASON_CHARS)
            await in_store(self.service, self.service.reject, run, cost)
            raise
        if not isinstance(reply, protocol.Reply):
            reply = protocol.Reply(reply)
        return reply.decision, _cost(reply, prompt, run)

    def _context(self, prompt: Prompt, run: SkillRun, sitting: _Sitting) -> Context:
        return Context(
            json.decode(prompt.encoded),
            exact_schema=partial(self._exact_schema, run, sitting),
            flat_schema=partial(sitting.forms.flat, [self._reader]),
        )

    def _exact_schema(self, run: SkillRun, sitting: _Sitting) -> Json:
        # The model learns of the reader only from an observation that was set aside.
        readers = [self._reader] if may_need_reader(run.observations) else []
        return sitting.forms.exact(run.state, readers)

    async def _event_for(self, decision: Any, cost: SkillEvent, run: SkillRun, sitting: _Sitting) -> SkillEvent:
        event = protocol.read_decision(decision, sitting.prompter.skill, sitting.tools)
        event.usage = cost.usage
        event.estimated = cost.estimated
        event.offers = cost.offers
        if event.action:
            event.runner = effects.this_runner()
        if event.kind == "completed":
            await self._require_acceptance(run, event, sitting)
        return event

    async def _require_acceptance(self, run: SkillRun, event: SkillEvent, sitting: _Sitting) -> None:
        accepts = self._options.completion_check
        if not accepts:
            return
        state = patched(run.state, [*event.facts, *event.patch])
        sitting.prompter.skill.check_state(state)
        if await call(accepts, (as_json(state),), self._options.model_timeout) is not True:
            raise ValidationError("The application's completion check does not accept this state as finished.")


def _cost(reply: protocol.Reply, prompt: Prompt, run: SkillRun) -> SkillEvent:
    """Return the event that records what a reply cost, if it is rejected."""
    cost = SkillEvent("rejected", usage=reply.usage)
    if prompt.offers != run.offers:
        cost.offers = prompt.offers
    if reply.usage is None:
        cost.estimated = True
        cost.usage = Tokens(
            input=len(prompt.encoded) // BYTES_PER_TOKEN,
            cache_read=0,
            cache_write=0,
            output=len(str(reply.decision)) // BYTES_PER_TOKEN,
        )
    return cost
