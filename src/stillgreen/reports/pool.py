"""Maps a function over sessions on all cores."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

#: Less than this is read sooner than processes can be started.
MIN_PARALLEL_BYTES = 8_000_000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[tuple[int, Job]], processes: int
) -> Iterator[tuple[Job, Result]]:
    """Each job comes with its size in bytes. Results are yielded as they are ready."""
    total = sum(size for size, _ in jobs)
    processes = min(processes, len(jobs))
    if processes < 2 or total < MIN_PARALLEL_BYTES:
        yield from ((job, work(job)) for _, job in jobs)
        return
    import multiprocessing
    import threading
    from concurrent.futures import ProcessPoolExecutor, as_completed

    # Forking saves each worker its imports, and is safe while this is the only thread.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    pool = ProcessPoolExecutor(processes, context, _start_worker)
    try:
        batches = {pool.submit(_run_batch, work, batch): batch for batch in _batches(jobs, total // (processes * 16))}
        for done in as_completed(batches):
            yield from zip(batches.pop(done), done.result(), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    gc.freeze()  # or the collector would copy every page that it shares with the parent
    gc.set_threshold(20_000)


def _batches(jobs: Sequence[tuple[int, Job]], target: int) -> Iterator[list[Job]]:
    """The largest jobs lead, so that no core is left alone with one at the end."""
    batch: list[Job] = []
    filled = 0
    for size, job in sorted(jobs, key=lambda sized: -sized[0]):
        batch.append(job)
        filled += size
        if filled >= min(target, 2 * MIN_PARALLEL_BYTES):
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def _run_batch(work: Callable[[Job], Result], batch: list[Job]) -> list[Result]:
    return [work(job) for job in batch]
