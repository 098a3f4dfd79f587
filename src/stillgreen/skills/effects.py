"""Runs an operation whose intent is on disk, and settles one whose outcome is in doubt.

- A `write` tool's handler is called at most once for an operation. After that, only its `reconcile` can say how it
  ended, and it is not asked while the first call may still land.
- An `idempotent` tool is called again with the same operation id. A `read` that goes wrong has simply failed.
- An outcome that nobody can give is recorded as unknown, and the run then waits for a person.
- A thread cannot be stopped. One that outlasts its call keeps its operation in `_active`, and records its result late.
"""

import asyncio
import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, ParamSpec, TypeVar

from stillgreen.core.skill_runs import Operation, SkillRun
from stillgreen.core.state_patch import validated_json
from stillgreen.errors import InputError, OperationUncertain, ValidationError
from stillgreen.skills.calling import StillRunning, call, thread_left_running
from stillgreen.skills.definition import Tool, ToolResult
from stillgreen.skills.schemas import as_json
from stillgreen.skills.service import RunService, unsettled
from stillgreen.util.processes import start_time
from stillgreen.util.redact import excerpt
from stillgreen.util.text import replace_surrogates

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_IDEMPOTENT_ATTEMPTS = 3
_PAUSE_STEP_SECONDS = 0.1
_ERROR_CHARS = 1000
#: The operations that this process is running.
_active: set[str] = set()


class StillInFlight(OperationUncertain):
    """An operation cannot be settled yet, since whoever began it may still be running it."""


class _Unknown(NamedTuple):
    """An outcome that is not known."""

    reason: str


async def in_store(
    service: RunService, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Call a function that uses the service's database, without holding up the event loop for a network."""
    if service.log.db.is_remote:
        return await asyncio.to_thread(function, *args, **kwargs)
    return function(*args, **kwargs)  # a local commit takes less time than a hop to a thread and back


def this_runner() -> str:
    """Name this process, as an operation's `runner`."""
    return _own_runner_name(os.getpid())


async def perform(service: RunService, run: SkillRun, tool: Tool) -> SkillRun:
    """Run the operation that a run has just reserved, and record its result. Raises OperationUncertain."""
    return await _Performance(service, run, tool, is_repeat=False).carry_out()


async def settle(service: RunService, run: SkillRun, tool: Tool | None, *, claimed: bool) -> SkillRun:
    """Find out how the operation that a run was left with ended, if that is safe. Raises OperationUncertain.

    `claimed` says that the claim of whoever began it has expired.
    """
    operation = run.pending
    assert operation
    # With no runner, an agent reserved it, and is its only witness.
    if tool is None or not operation.runner:
        raise unsettled(run)
    if _may_be_running(operation, tool, claimed=claimed):
        raise StillInFlight(f"The operation {operation.id} ({tool.name}) may still be running. Try again later.")
    if tool.effect == "write" and not tool.reconcile:
        raise unsettled(run)
    return await _Performance(service, run, tool, is_repeat=True).carry_out()


class _Performance:
    """One try at bringing a run's pending operation to a result. `is_repeat` says that it may have been run before."""

    def __init__(self, service: RunService, run: SkillRun, tool: Tool, *, is_repeat: bool) -> None:
        assert run.pending
        self._service = service
        self._run = run
        self._operation = run.pending
        self._tool = tool
        self._is_repeat = is_repeat
        self._too_slow = f"it took over {tool.timeout:g} s"

    async def carry_out(self) -> SkillRun:
        _active.add(self._operation.id)
        try:
            outcome = await self._find_outcome()
        except StillRunning as late:
            if self._tool.effect != "read":
                try:
                    raise await self._give_up(f"{self._too_slow}, and is still running") from None
                finally:
                    late.future.add_done_callback(self._record_late)
            outcome = ToolResult(False, {"error": self._too_slow})
        except BaseException as error:
            self._note_interruption(error)
            raise
        try:
            if isinstance(outcome, _Unknown):
                raise await self._give_up(outcome.reason)
            return await in_store(self._service, self._record, outcome, reconcile=self._is_repeat)
        finally:
            _active.discard(self._operation.id)

    async def _find_outcome(self) -> ToolResult | _Unknown:
        effect = self._tool.effect
        if self._is_repeat and effect == "write":
            return await self._reconcile(self._run.reason or "the process that ran it has ended")
        attempts = _IDEMPOTENT_ATTEMPTS if effect == "idempotent" else 1
        for attempt in range(attempts):
            if attempt:
                await asyncio.sleep(_PAUSE_STEP_SECONDS * attempt)
            try:
                return _checked_result(self._tool, await self._call(self._tool.handler))
            except StillRunning:
                raise
            except Exception as error:
                reason = self._describe(error)
                if effect == "write" and "Timeout" in type(error).__name__:
                    return _Unknown(reason)  # it may yet land, so to find nothing now would prove nothing
        if effect == "read":
            return ToolResult(False, {"error": reason})
        return await self._reconcile(reason)

    async def _reconcile(self, reason: str) -> ToolResult | _Unknown:
        """Ask the tool what happened. `reason` says why that is in doubt."""
        if not self._tool.reconcile:
            return _Unknown(reason)
        try:
            answer = await self._call(self._tool.reconcile)
            return _Unknown(reason) if answer is None else _checked_result(self._tool, answer)
        except Exception as error:
            return _Unknown(f"{reason}; and to reconcile it raised {type(error).__name__}")

    async def _call(self, function: Callable[..., Any]) -> Any:
        arguments = as_json(self._operation.action["arguments"])  # a copy, which the tool may change
        return await call(function, (arguments, self._operation.id), self._tool.timeout)

    def _describe(self, error: Exception) -> str:
        message = str(error)
        if isinstance(error, TimeoutError) and not message:
            message = self._too_slow
        return excerpt(replace_surrogates(f"{type(error).__name__}: {message}"), _ERROR_CHARS)

    def _record(self, result: ToolResult, *, reconcile: bool) -> SkillRun:
        return self._service.record_result(
            self._run.id,
            self._operation.id,
            self._run.owner,
            ok=result.ok,
            observation=result.observation,
            origin="runtime_observed",
            reconcile=reconcile,
        )

    def _record_late(self, thread: Future[Any]) -> None:
        with suppress(Exception):  # it stays unknown
            self._record(_checked_result(self._tool, thread.result()), reconcile=True)
        _active.discard(self._operation.id)

    def _mark_unknown(self, reason: str) -> None:
        self._service.mark_unknown(self._run.id, self._operation.id, self._run.owner, reason)

    def _note_interruption(self, error: BaseException) -> None:
        with suppress(InputError):
            self._mark_unknown(f"it was interrupted by {type(error).__name__}")
        if thread := thread_left_running(error):
            thread.add_done_callback(self._record_late)
        else:
            _active.discard(self._operation.id)

    async def _give_up(self, reason: str) -> OperationUncertain:
        """Record the outcome as unknown, and return the error that says so."""
        await in_store(self._service, self._mark_unknown, reason)
        operation = self._operation
        return OperationUncertain(
            f"The outcome of the operation {operation.id} ({operation.action['name']}) is unknown: {reason}. "
            f"Look at what it did, then: stillgreen run result {operation.id} succeeded|failed --reconcile"
        )


def _checked_result(tool: Tool, result: object) -> ToolResult:
    if not isinstance(result, ToolResult):
        raise ValidationError(f"it returned a {type(result).__name__}, not a ToolResult")
    try:
        observation = validated_json(as_json(result.observation), "Its output")
    except (TypeError, ValueError, RecursionError, ValidationError):  # whether it worked is known all the same
        observation = replace_surrogates(repr(result.observation))
    if result.ok:
        tool.check_output(observation)
    return ToolResult(result.ok, observation)


def _may_be_running(operation: Operation, tool: Tool, *, claimed: bool) -> bool:
    """Say whether whoever began an operation may still be at it, in a way that matters."""
    if operation.runner == this_runner():
        return operation.id in _active
    if claimed and tool.effect != "write":  # to run it beside a paused worker is harmless, unless it writes
        return False
    pid, _, start_and_machine = operation.runner.partition(" ")
    if start_and_machine.endswith(f" {socket.gethostname()}"):
        return operation.runner == _runner_name(int(pid))
    # A process on another machine cannot be seen, so it is given as long as its tool could take.
    latest_end = operation.started / 1000 + tool.timeout * _IDEMPOTENT_ATTEMPTS
    return time.time() < latest_end


def _runner_name(pid: int) -> str:
    """Name a process of this machine, so that a later one with the same id has another name."""
    return f"{pid} {start_time(pid)} {socket.gethostname()}"


#: Cached by the process's id, which a fork changes.
_own_runner_name = cache(_runner_name)
