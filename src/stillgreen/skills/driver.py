"""Runs a skill that is known only by name against a model: gathers its tools, then drives a run or works the queue."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError, NotFoundError
from stillgreen.skills import mcp_client, native, toolboxes, warehouse
from stillgreen.skills.definition import Skill
from stillgreen.skills.generation.bundles import read_bundle
from stillgreen.skills.runtime import SkillRuntime
from stillgreen.skills.store import Store
from stillgreen.skills.workers import LOST, POSTPONED

Model = Callable[[Json], Any]
#: The outcomes that call for nobody's attention: a run that was lost or postponed is another worker's to finish.
_UNTROUBLED = {"completed", LOST, POSTPONED}
_MACHINE_NAME_CHARS = 60
_DEMO_OWNER = "demo"
#: Beyond one step for each event, for finishing and for steps that only change the state.
_DEMO_SPARE_STEPS = 10


class Driver:
    """Drives the project's skill `name`, or a Python file's `SKILL` with its `TOOLS` and `completion_check`.

    Further tools come from the Python `modules` and the MCP `servers`, which are given the `variables` of our
    environment. `limits` are those of `SkillRuntime.run`.
    """

    def __init__(
        self,
        store: Store,
        name: str,
        *,
        modules: Sequence[str],
        servers: Sequence[str],
        variables: Sequence[str],
        observations: int,
        **limits: Any,
    ) -> None:
        self._store = store
        self._servers = servers
        self._variables = mcp_client.named_variables(variables)
        self._observations = observations
        self._limits = limits
        self._skill: Skill | str = name
        self._tools: list[Any] = []
        self._completion_check: Callable[[Json], Any] | None = None
        if name.endswith(".py"):
            self._load_file(name)
        for module in modules:
            self._tools += toolboxes.module_tools(module)
        if isinstance(self._skill, str) and read_bundle(store.project, name).method == "python-tests":
            self._tools.append(toolboxes.pytest_tool(store.project))

    def run(
        self,
        model: Model,
        owner: str,
        *,
        run_id: str | None,
        goal: str,
        observation: Any,
        on_start: Callable[[str], None],
    ) -> Json:
        """Resume the run `run_id`, or start one and tell `on_start` its id. Return how it stands when it is at rest.

        `observation` is a new run's opening one, or the answer to a resumed run's question.
        """

        async def drive() -> Json:
            # The tools come first, so that a server which does not start leaves no run behind.
            async with self._runtime(model) as runtime:
                if run_id and self._resume(run_id, owner, observation):
                    return await runtime.run(run_id, owner, **self._limits)
                new_id = native.open_run(self._store, self._skill, owner, run_id, goal, observation)
                on_start(new_id)
                return await runtime.run(new_id, owner, **self._limits)

        ended = asyncio.run(drive())
        return native.acknowledge(ended) | {"state": ended["state"]}

    def work(self, model: Model) -> dict[str, int]:
        """Claim the skill's queued runs until none is left. Return how many ended in each way."""
        worker = f"{socket.gethostname()[:_MACHINE_NAME_CHARS]}:{os.getpid()}"
        skill_name = self._skill if isinstance(self._skill, str) else self._skill.name

        async def drive() -> dict[str, int]:
            async with self._runtime(model) as runtime:
                return await runtime.work(worker, skills=[skill_name], **self._limits)

        return asyncio.run(drive())

    def _load_file(self, path: str) -> None:
        names = toolboxes.load_module(path)
        if not isinstance(names.get("SKILL"), Skill):
            raise InputError(f"{path} has no Skill named SKILL.")
        self._skill = names["SKILL"]
        self._tools += names.get("TOOLS", ())
        self._completion_check = names.get("completion_check")

    @asynccontextmanager
    async def _runtime(self, model: Model) -> AsyncIterator[SkillRuntime]:
        async with AsyncExitStack() as connections:
            tools = list(self._tools)
            for server in self._servers:
                tools += await connections.enter_async_context(mcp_client.mcp_tools(server, self._variables))
            yield SkillRuntime(
                self._store, model, tools, observations=self._observations, completion_check=self._completion_check
            )

    def _resume(self, run_id: str, owner: str, answer: Any) -> bool:
        """Say whether the run exists, and give it `answer` if it waits for one."""
        try:
            run = self._store.get(run_id)
        except NotFoundError:
            return False
        if run["status"] == "waiting" and answer is not None:
            self._store.update(run_id, owner, run["revision"], [], answer)
        return True


def needs_attention(outcome: str) -> bool:
    """Say whether a run that was left with this status, or a worker's outcome, is for a person to look at."""
    return outcome not in _UNTROUBLED


def run_demo(store: Store, events: int, model: Model | None) -> Json:
    """Run the warehouse for some events, with a model or else the scripted policy. Return the run and its score."""
    world = warehouse.Warehouse(events)
    runtime = SkillRuntime(store, model or warehouse.scripted_policy, world.tools)
    run_id = native.open_run(store, warehouse.SKILL, _DEMO_OWNER, observation=world.event)
    ended = asyncio.run(runtime.run(run_id, _DEMO_OWNER, max_steps=events + _DEMO_SPARE_STEPS))
    score = {"right": f"{world.right} of {events}"} if model else {"policy": "scripted"}
    return native.acknowledge(ended) | score | {"state": ended["state"]}
