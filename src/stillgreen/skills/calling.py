"""Calls a user's function, sync or async, within a time limit."""

import asyncio
import inspect
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

_idle: queue.SimpleQueue[queue.SimpleQueue[Callable[[], None]]] = queue.SimpleQueue()


class StillRunning(TimeoutError):
    """The time is up, but a thread cannot be stopped. `future` will have its outcome."""

    def __init__(self, future: Future[Any]) -> None:
        self.future = future


async def call(function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    """Raises TimeoutError."""
    future = None
    try:
        async with asyncio.timeout(seconds):
            if inspect.iscoroutinefunction(function):
                return await function(*arguments)
            future = _in_thread(function, arguments)
            value = await asyncio.wrap_future(future)
            return await value if inspect.isawaitable(value) else value
    except TimeoutError:
        if future and not future.done():
            raise StillRunning(future) from None
        raise
    except asyncio.CancelledError as error:
        error.future = future  # type: ignore[attr-defined]
        raise


def _in_thread(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Future[Any]:
    """The standard pool would keep the process from ending while a call that timed out is stuck."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    context = copy_context()

    def job() -> None:
        try:
            future.set_result(context.run(function, *arguments))
        except (StopIteration, SystemExit) as error:  # neither may reach the event loop
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    try:
        jobs = _idle.get_nowait()
    except queue.Empty:
        jobs = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(jobs,), daemon=True).start()
    jobs.put(job)
    return future


def _serve(jobs: queue.SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()
        _idle.put(jobs)


def _forget_threads() -> None:
    global _idle
    _idle = queue.SimpleQueue()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
