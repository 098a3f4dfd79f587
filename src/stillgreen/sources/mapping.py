"""Reads many recorded sessions, each with the same function, on however many workers."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.config import Config
from stillgreen.core.settings import Settings
from stillgreen.hosts.reading import Findings, Recording, Stamp, Transcript
from stillgreen.hosts.recordings import stamp_of
from stillgreen.sources.pool import Workers, run_jobs
from stillgreen.util.format import plural
from stillgreen.util.text import replace_surrogates

Result = TypeVar("Result")

#: Reads one session, and says what it met on the way. It is sent to other processes, so it is a module's own function.
Work = Callable[[Recording, Settings], tuple[Result, Findings]]
#: Is called with the bytes that have been read, and the bytes to read in all.
Progress = Callable[[int, int], None]


class Job(Struct, frozen=True):
    """One session that is to be read."""

    recording: Recording
    settings: Settings
    #: None if it has gone since it was found.
    stamp: Stamp | None

    @property
    def size(self) -> int:
        """Return the number of bytes to read."""
        return self.stamp.size if self.stamp else 0


class Outcome(Struct, Generic[Result], frozen=True):
    """What came of reading one session."""

    #: None if the reading failed, which `findings` then tells of.
    result: Result | None
    findings: Findings


class Mapped(Struct, Generic[Result], frozen=True):
    """The sessions that gave a result, in the order in which they were given, and what went wrong with any."""

    results: list[tuple[Recording, Result]]
    problems: list[str]


def job_for(recording: Recording, config: Config) -> Job:
    """Return the job of reading a session, under the settings of its own project."""
    try:
        stamp = stamp_of(recording)
    except OSError:
        stamp = None
    return Job(recording, config.settings(recording.transcript.root), stamp)


def read_jobs(
    work: Work[Result], jobs: Sequence[Job], workers: Workers, progress: Progress | None = None
) -> Iterator[tuple[int, Outcome[Result]]]:
    """Yield each job's place in `jobs` with its outcome, as soon as that is ready."""
    sent = []
    for place, job in enumerate(jobs):
        # A cluster's workers have a working folder of their own.
        recording = _with_absolute_paths(job.recording) if workers.scheduler else job.recording
        sent.append((job.size, (place, recording, job.settings)))
    total = sum(job.size for job in jobs)
    done = 0
    for place, outcome in run_jobs(partial(_read_one, work), sent, workers):
        done += jobs[place].size
        if progress:
            progress(done, total)
        yield place, outcome


def map_recordings(
    work: Work[Result], recordings: Sequence[Recording], config: Config, workers: Workers
) -> Mapped[Result]:
    """Read every session with `work`. The answer is the same wherever they were read."""
    outcomes = dict(read_jobs(work, [job_for(recording, config) for recording in recordings], workers))
    results = []
    problems = []
    for place, recording in enumerate(recordings):
        outcome = outcomes[place]
        if outcome.result is not None:
            results.append((recording, outcome.result))
        problems += outcome.findings.problems
        if skipped := outcome.findings.skipped_lines:
            path = replace_surrogates(recording.transcript.path)
            problems.append(f"{path}: {plural(skipped, 'line')} could not be read.")
    return Mapped(results, problems)


def _read_one(work: Work[Result], job: tuple[int, Recording, Settings]) -> tuple[int, Outcome[Result]]:
    place, recording, settings = job
    try:
        result, findings = work(recording, settings)
    except Exception as error:  # a fault of ours on one file must not cost the user all the others
        path = recording.transcript.path
        problem = f"{path} was left out because of a fault in stillgreen ({error!r}). Please report it."
        return place, Outcome(None, Findings(problems=[replace_surrogates(problem)]))
    return place, Outcome(result, findings)


def _with_absolute_paths(recording: Recording) -> Recording:
    def absolute(transcript: Transcript) -> Transcript:
        return replace(transcript, path=os.path.abspath(transcript.path))

    subagents = [absolute(subagent) for subagent in recording.subagents]
    return replace(recording, transcript=absolute(recording.transcript), subagents=subagents)
