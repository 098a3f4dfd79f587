"""Runs a function on many jobs: in this process, on all cores, or on a Dask cluster."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct

from stillgreen.errors import InputError
from stillgreen.util.redact import redact

Job = TypeVar("Job")
Result = TypeVar("Result")

#: Less than this is read sooner than processes can be started.
MIN_PARALLEL_BYTES = 8_000_000
#: Work is cut this finely, so that the workers end at about the same time.
_BATCHES_PER_WORKER = 16
_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 30
#: A worker makes many objects and few cycles, so it seldom needs to collect.
_GC_THRESHOLD = 20_000


class Workers(Struct, frozen=True):
    """Where jobs are to be run."""

    #: None for one a core.
    processes: int | None = None
    #: A Dask scheduler's address, to be used in their place.
    scheduler: str | None = None


def available_cores() -> int:
    """Count the cores that this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[tuple[int, Job]], workers: Workers) -> Iterator[Result]:
    """Yield the result of each job as soon as it is ready. Each job comes with its size in bytes."""
    if workers.scheduler:
        return _on_cluster(work, jobs, workers.scheduler)
    processes = min(workers.processes or available_cores(), len(jobs))
    if processes < 2 or _total_size(jobs) < MIN_PARALLEL_BYTES:
        return (work(job) for _, job in jobs)
    return _in_processes(work, jobs, processes)


def _in_processes(work: Callable[[Job], Result], jobs: Sequence[tuple[int, Job]], processes: int) -> Iterator[Result]:
    import multiprocessing
    import threading
    from concurrent.futures import ProcessPoolExecutor, as_completed

    # Forking saves each worker its imports, and is safe while this is the only thread.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    pool = ProcessPoolExecutor(processes, context, _start_worker)
    try:
        # No list of the futures is kept, so that each result is freed once it has been used.
        for done in as_completed(pool.submit(_run_batch, work, batch) for batch in _batches(jobs, processes)):
            yield from done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(work: Callable[[Job], Result], jobs: Sequence[tuple[int, Job]], address: str) -> Iterator[Result]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A Dask cluster needs stillgreen's `cluster` extra. Install it with that, here and on the workers."
        ) from None
    try:
        with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
            threads = max(1, sum(client.nthreads().values()))
            # A batch goes inside the function, so that Dask does not look into each job.
            tasks = (partial(_run_batch, work, batch) for batch in _batches(jobs, threads))
            futures = (client.submit(task, pure=False) for task in tasks)
            for _, results in distributed.as_completed(list(futures), loop=client.loop, with_results=True):
                yield from results
    except Exception as error:
        cause = redact(f"{type(error).__name__}: {error}").partition("\n")[0]
        raise InputError(
            f"The Dask cluster could not do it ({cause}). It must be up, with workers that have this stillgreen."
        ) from None


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    gc.freeze()  # or the collector would copy every page that it shares with the parent
    gc.set_threshold(_GC_THRESHOLD)


def _total_size(jobs: Sequence[tuple[int, Job]]) -> int:
    return sum(size for size, _ in jobs)


def _batches(jobs: Sequence[tuple[int, Job]], workers: int) -> Iterator[list[Job]]:
    """The largest jobs lead, so that no core is left alone with one at the end."""
    target = min(_total_size(jobs) // (workers * _BATCHES_PER_WORKER), 2 * MIN_PARALLEL_BYTES)
    batch: list[Job] = []
    filled = 0
    for size, job in sorted(jobs, key=lambda sized: -sized[0]):
        batch.append(job)
        filled += size
        if filled >= target:
            yield batch
            batch = []
            filled = 0
    if batch:
        yield batch


def _run_batch(work: Callable[[Job], Result], batch: list[Job]) -> list[Result]:
    return [work(job) for job in batch]
