"""The public face of the managed loop."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any

from stillgreen.core.skill_runs import KEPT_OBSERVATIONS
from stillgreen.core.state_patch import Json
from stillgreen.errors import ValidationError
from stillgreen.skills.definition import Tool
from stillgreen.skills.loop import DEFAULT_MAX_STEPS, Loop, LoopOptions
from stillgreen.skills.store import Store, run_view
from stillgreen.skills.workers import Worker

_MAX_RETRIES = 10
_MODEL_SECONDS = 120
#: A model with a time-out of its own is given this much longer, so that its own error is the one to be seen.
_GRACE_SECONDS = 5


class SkillRuntime:
    """Drives runs with a model that sees the procedure, the state and the latest observation, and never the history.

    `model(context)` returns a decision, as a dict or as JSON. `tools` are Tools or annotated functions.
    `observations` is how many of the latest the model sees. `injections` are further texts for it, by name; one may
    be a function of the state that returns None when it does not apply. A ledger's `gate` leaves out the tools and
    injections that have not earned their tokens, and its `run_ended(store, run_id)`, if any, is called.
    After `stall_after` failures of the same step, the run is stopped. `model_timeout` is by default that of the
    model's endpoint, or else 120 seconds.
    """

    def __init__(
        self,
        store: Store,
        model: Callable[[Json], Any],
        tools: Iterable[Tool | Callable[..., Any]] = (),
        *,
        max_retries: int = 2,
        model_timeout: float | None = None,
        completion_check: Callable[[Json], Any] | None = None,
        observations: int = 1,
        stall_after: int | None = 5,
        injections: Mapping[str, str | Callable[[Json], str | None]] | None = None,
        gate: Callable[[str, str, str], bool] | None = None,
    ) -> None:
        listed = [tool if isinstance(tool, Tool) else Tool.from_function(tool) for tool in tools]
        for name, count in Counter(tool.name for tool in listed).items():
            if count > 1:
                raise ValidationError(f"Two tools have the same name, {name}. Leave one of them out.")
        if model_timeout is None:
            model_timeout = _usual_timeout(model)
        if not (0 <= max_retries <= _MAX_RETRIES and 1 <= observations <= KEPT_OBSERVATIONS and model_timeout > 0):
            raise ValidationError(
                f"`max_retries` is 0 to {_MAX_RETRIES}, `observations` 1 to {KEPT_OBSERVATIONS}, "
                "and `model_timeout` above 0."
            )
        self.store = store
        self.tools: Mapping[str, Tool] = MappingProxyType({tool.name: tool for tool in listed})
        self._gate = gate
        options = LoopOptions(
            model=model,
            tools=listed,
            max_retries=max_retries,
            model_timeout=model_timeout,
            completion_check=completion_check,
            observations=observations,
            stall_after=stall_after,
            injections=dict(injections or {}),
            gate=gate,
            on_run_ended=self._tell_gate,
        )
        self._loop = Loop(store.service, options)

    async def run(
        self, run_id: str, owner: str, *, max_steps: int = DEFAULT_MAX_STEPS, max_tokens: int | None = None
    ) -> Json:
        """Step until the run is completed, abandoned or waiting for an answer. At a limit it raises, and can resume.

        `max_tokens` is for the run's whole life. It is estimated for a model that reports no usage.
        """
        return run_view(await self._loop.run(run_id, owner, max_steps=max_steps, max_tokens=max_tokens))

    async def step(self, run_id: str, owner: str) -> Json:
        """Take one step of a run, unless it is completed, abandoned or waiting for an answer."""
        return run_view(await self._loop.step(run_id, owner))

    async def work(
        self, worker: str, *, lease_seconds: float = 30, skills: Iterable[str] = (), **limits: Any
    ) -> dict[str, int]:
        """Claim and run queued runs, of `skills` or of any, until none is left. Return how many ended in each way.

        A claim expires `lease_seconds` after its worker dies. `limits` are those of `run`.
        """
        return await Worker(self._loop, worker, lease_seconds, limits).work(list(skills))

    def _tell_gate(self, run_id: str) -> None:
        if run_ended := getattr(self._gate, "run_ended", None):
            run_ended(self.store, run_id)


def _usual_timeout(model: object) -> float:
    own = getattr(model, "timeout", None)
    return own + _GRACE_SECONDS if isinstance(own, int | float) else _MODEL_SECONDS
