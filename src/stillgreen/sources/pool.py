"""Maps a function over sessions on all cores, or on a Dask cluster."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.config import Config
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.hosts.base import Recording, Transcript
from stillgreen.util.format import plural
from stillgreen.util.redact import redact
from stillgreen.util.text import replace_surrogates

Job = TypeVar("Job")
Result = TypeVar("Result")

#: Less than this is read sooner than processes can be started.
MIN_PARALLEL_BYTES = 8_000_000


class Workers(Struct, frozen=True):
    #: None for one a core.
    processes: int | None = None
    #: A Dask scheduler's address, to be used in their place.
    scheduler: str | None = None


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[tuple[int, Job]], workers: Workers
) -> Iterator[tuple[Job, Result]]:
    """Each job comes with its size in bytes. Results are yielded as they are ready."""
    total = sum(size for size, _ in jobs)
    if workers.scheduler:
        yield from _on_cluster(work, jobs, total, workers.scheduler)
        return
    processes = min(workers.processes or available_cores(), len(jobs))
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


def map_recordings(
    fold: Callable[[Recording, Settings], Result],
    recordings: list[Recording],
    config: Config,
    workers: Workers,
    problems: list[str],
) -> list[Result]:
    """In the order of `recordings`, wherever they were read. What goes wrong with one is added to `problems`."""
    jobs = [
        (
            sum(map(_size, (each.transcript, *each.subagents))),
            (number, fold, located(each, workers), config.settings(each.transcript.root)),
        )
        for number, each in enumerate(recordings)
    ]
    done = sorted(((job[0], outcome) for job, outcome in run_jobs(_fold_one, jobs, workers)), key=lambda pair: pair[0])
    problems += [problem for _, (_, met) in done for problem in met]
    results = [(recordings[number].transcript.path, result) for number, (made, _) in done for result in made]
    return [
        replace(result, path=replace_surrogates(path)) if hasattr(result, "path") else result  # type: ignore[type-var]
        for path, result in results
    ]


def located(recording: Recording, workers: Workers) -> Recording:
    """A cluster's workers have a working folder of their own."""
    if not workers.scheduler:
        return recording
    own, *others = (
        replace(each, path=os.path.abspath(each.path)) for each in (recording.transcript, *recording.subagents)
    )
    return replace(recording, transcript=own, subagents=others)


def left_out(recording: Recording, error: Exception) -> str:
    path = recording.transcript.path
    return replace_surrogates(f"{path} was left out because of a fault in stillgreen ({error!r}). Please report it.")


def _size(transcript: Transcript) -> int:
    return os.path.getsize(transcript.path) if os.path.isfile(transcript.path) else 0


def _fold_one(
    job: tuple[int, Callable[[Recording, Settings], Result], Recording, Settings],
) -> tuple[list[Result], list[str]]:
    _, fold, recording, settings = job
    try:
        result, skipped = fold(recording, settings), recording.skipped_lines
        note = replace_surrogates(f"{recording.transcript.path}: {plural(skipped, 'line')} could not be read.")
        return [result], recording.problems + ([note] if skipped else [])
    except Exception as error:  # a fault of ours on one file must not cost the user all the others
        return [], [left_out(recording, error)]


def _on_cluster(
    work: Callable[[Job], Result], jobs: Sequence[tuple[int, Job]], total: int, address: str
) -> Iterator[tuple[Job, Result]]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A Dask cluster needs stillgreen's `cluster` extra. Install it with that, here and on the workers."
        ) from None
    try:
        with distributed.Client(address, timeout=10, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=30)
            size = total // (16 * max(1, sum(client.nthreads().values())))
            # Pickled here, so that Dask does not look into each job.
            batches = {
                client.submit(partial(_run_batch, work, batch), pure=False): batch for batch in _batches(jobs, size)
            }
            for done, results in distributed.as_completed(list(batches), loop=client.loop, with_results=True):
                yield from zip(batches.pop(done), results, strict=True)
    except Exception as error:
        cause = redact(f"{type(error).__name__}: {error}").partition("\n")[0]
        raise InputError(
            f"The Dask cluster could not do it ({cause}). It must be up, with workers that have this stillgreen."
        ) from None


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
