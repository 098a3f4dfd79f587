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

_Jobs = queue.SimpleQueue[Callable[[], None]]
#: The queue of each thread that waits for its next job.
_idle: queue.SimpleQueue[_Jobs] = queue.SimpleQueue()


class StillRunning(TimeoutError):
    """The time is up, but a thread cannot be stopped. `future` will have its outcome."""

    def __init__(self, future: Future[Any]) -> None:
        self.future = future


async def call(function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    """Call a function, in a thread unless it is async, and return its value. Raises TimeoutError after `seconds`.

    If the call is cancelled, `thread_left_running` finds its thread from the error.
    """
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


def thread_left_running(error: BaseException) -> Future[Any] | None:
    """Return the future of the thread, if any, whose call `error` interrupted."""
    return getattr(error, "future", None)


def _in_thread(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Future[Any]:
    """Start a call on a daemon thread. The standard pool would keep the process alive while a call is stuck."""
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


def _serve(jobs: _Jobs) -> None:
    while True:
        job = jobs.get()
        job()
        _idle.put(jobs)


def _forget_threads() -> None:
    """A forked child has none of its parent's threads."""
    global _idle
    _idle = queue.SimpleQueue()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
