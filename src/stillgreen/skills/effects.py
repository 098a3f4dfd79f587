"""Runs an operation whose intent is on disk, and settles one whose outcome is in doubt."""

import asyncio
import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from stillgreen.core.skill_runs import Operation, SkillRun
from stillgreen.core.state_patch import validated_json
from stillgreen.errors import InputError, OperationUncertain, ValidationError
from stillgreen.skills.calling import StillRunning, call
from stillgreen.skills.definition import Tool, ToolResult
from stillgreen.skills.schemas import as_json
from stillgreen.skills.store import Store
from stillgreen.util.processes import start_time
from stillgreen.util.redact import excerpt
from stillgreen.util.text import replace_surrogates

Result = TypeVar("Result")
_IDEMPOTENT_TRIES = 3
#: The operations that this process is running.
_active: set[str] = set()


@cache
def runner_name(pid: int) -> str:
    return f"{pid} {start_time(pid)} {socket.gethostname()}"


async def stored(store: Store, write: Callable[..., Result], *arguments: Any) -> Result:
    """A local commit takes less time than a hop to a thread and back."""
    return await asyncio.to_thread(write, *arguments) if store._log.db.is_remote else write(*arguments)


async def perform(store: Store, run: SkillRun, tool: Tool, *, again: bool = False) -> SkillRun:
    """`again`: it may have been run before."""
    operation = run.pending
    assert operation
    _active.add(operation.id)
    try:
        outcome = (
            await _reconciled(tool, operation, run.reason)
            if again and tool.effect == "write"
            else await _tried(tool, operation)
        )
    except StillRunning as late:
        if tool.effect != "read":
            try:
                raise await _give_up(store, run, f"it took over {tool.timeout:g} s, and is still running") from None
            finally:
                late.future.add_done_callback(lambda future: _record_late(store, run, tool, future))
        outcome = ToolResult(False, {"error": f"it took over {tool.timeout:g} s"})
    except BaseException as error:
        with suppress(InputError):
            store.mark_unknown(operation.id, run.owner, f"it was interrupted by {type(error).__name__}")
        if thread := getattr(error, "future", None):  # it runs on
            thread.add_done_callback(lambda future: _record_late(store, run, tool, future))
        else:
            _active.discard(operation.id)
        raise
    try:
        if isinstance(outcome, str):
            raise await _give_up(store, run, outcome)
        ending = (outcome.ok, outcome.observation, "runtime_observed", again)
        return await stored(store, store._finish, run.id, operation.id, run.owner, *ending)
    finally:
        _active.discard(operation.id)


def may_be_running(operation: Operation, tool: Tool, *, claimed: bool) -> bool:
    """`claimed`: the lease of whoever began it has run out."""
    pid, _, rest = operation.runner.partition(" ")
    if operation.runner == runner_name(os.getpid()):
        return operation.id in _active
    if rest.endswith(f" {socket.gethostname()}"):
        alive = operation.runner == f"{pid} {start_time(int(pid))} {socket.gethostname()}"
        # To run it beside a paused worker is harmless, unless it writes.
        return alive and (tool.effect == "write" or not claimed)
    return (
        not (claimed and tool.effect != "write")
        and time.time() < operation.started / 1000 + tool.timeout * _IDEMPOTENT_TRIES
    )


async def _tried(tool: Tool, operation: Operation) -> ToolResult | str:
    """Its result, or why that is not known."""
    for attempt in range(_IDEMPOTENT_TRIES if tool.effect == "idempotent" else 1):
        if attempt:
            await asyncio.sleep(0.1 * attempt)
        try:
            arguments = as_json(operation.action["arguments"])
            return _checked(tool, await call(tool.handler, (arguments, operation.id), tool.timeout))
        except StillRunning:
            raise
        except Exception as error:
            said = (
                f"it took over {tool.timeout:g} s" if isinstance(error, TimeoutError) and not str(error) else str(error)
            )
            why = excerpt(replace_surrogates(f"{type(error).__name__}: {said}"), 1000)
            if tool.effect == "write" and "Timeout" in type(error).__name__:
                return why  # it may yet land, so to find nothing now would prove nothing
    return ToolResult(False, {"error": why}) if tool.effect == "read" else await _reconciled(tool, operation, why)


async def _reconciled(tool: Tool, operation: Operation, why: str) -> ToolResult | str:
    why = why or "the process that ran it has ended"
    try:
        arguments = (as_json(operation.action["arguments"]), operation.id)
        found = await call(tool.reconcile, arguments, tool.timeout) if tool.reconcile else None
        return why if found is None else _checked(tool, found)
    except Exception as error:
        return f"{why}; and to reconcile it raised {type(error).__name__}"


def _checked(tool: Tool, result: object) -> ToolResult:
    if not isinstance(result, ToolResult):
        raise ValidationError(f"it returned a {type(result).__name__}, not a ToolResult")
    try:
        observation = validated_json(as_json(result.observation), "Its output")
    except (TypeError, ValueError, RecursionError, ValidationError):  # whether it worked is known all the same
        observation = replace_surrogates(repr(result.observation))
    if tool._output and result.ok:
        tool._output.check(observation, "Its output")
    return ToolResult(result.ok, observation)


async def _give_up(store: Store, run: SkillRun, why: str) -> OperationUncertain:
    assert run.pending
    await stored(store, store.mark_unknown, run.pending.id, run.owner, why)
    return OperationUncertain(
        f"The outcome of the operation {run.pending.id} ({run.pending.action['name']}) is unknown: {why}. "
        f"Look at what it did, then: stillgreen run result {run.pending.id} succeeded|failed --reconcile"
    )


def _record_late(store: Store, run: SkillRun, tool: Tool, future: Future[Any]) -> None:
    assert run.pending
    with suppress(Exception):  # it stays unknown
        result = _checked(tool, future.result())
        store._finish(run.id, run.pending.id, run.owner, result.ok, result.observation, "runtime_observed", True)
    _active.discard(run.pending.id)
