"""Audits any number of recorded sessions: find, filter, read (or recall), and merge.

An audit whose sessions are all in the cache must stay quick, so nothing here imports the reducer or the shell judge
until there is a session to read.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial

from msgspec import Raw, Struct, msgpack
from msgspec.structs import astuple, replace

from stillgreen.config import Config, StrPath
from stillgreen.core.events import Tokens
from stillgreen.hosts.reading import Recording
from stillgreen.reports.session import AuditedSession, SessionReport
from stillgreen.sources.cache import Cache
from stillgreen.sources.mapping import Job, Progress, job_for, read_jobs
from stillgreen.sources.pool import Workers
from stillgreen.sources.selection import Selection, search
from stillgreen.util.locations import data_folder
from stillgreen.util.text import replace_surrogates

_AUDITED = msgpack.Decoder(AuditedSession)
_REPLIES = msgpack.Decoder(dict[str, Raw])


class Totals(Struct, frozen=True):
    """Sums over all the sessions of an audit."""

    sessions: int
    #: Each model reply is counted once, however many files hold it.
    tokens: Tokens


class Audit(Struct, frozen=True):
    """What `audit` found."""

    #: Oldest first.
    sessions: list[SessionReport]
    totals: Totals
    #: Files that could not be read and settings that were ignored, a sentence each.
    problems: list[str]
    #: The JSON Lines files in the named folders that no known host wrote.
    passed_over: list[str] = []


def audit(
    *paths: StrPath,
    project: StrPath | None = None,
    hosts: Iterable[str] = (),
    session: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    config: StrPath | None = None,
    cache: bool = True,
    jobs: int | None = 1,
    progress: Callable[[int, int], None] | None = None,
    scheduler: str | None = None,
) -> Audit:
    """Audit the transcripts in `paths` (files or folders), or with no paths all those on this machine.

    `project`, `hosts`, `session` (the start or end of an id), `since` and `until` keep only some sessions.
    `jobs` is the number of processes, None for one a core; `scheduler` is a Dask cluster to use instead.
    `progress` is called with the bytes read and the bytes to read. Raises InputError if a path does not exist, or if
    none of `paths` holds a transcript.
    """
    selection = Selection(
        hosts=(hosts,) if isinstance(hosts, str) else tuple(hosts),
        session=session,
        project=os.fspath(project) if project else None,
        since=since.astimezone(UTC) if since else None,
        until=until.astimezone(UTC) if until else None,
    )
    found = search([os.fspath(path) for path in paths], list(selection.hosts))
    problems = found.problems
    loader = Config(os.fspath(config) if config else None)
    wanted = list(_wanted_jobs(found.recordings, selection, loader))
    store = Cache(os.path.join(data_folder(), "audit-cache")) if cache and not scheduler else None

    reports = []
    spend = _Spend()
    for job, packed in _recall_or_read(wanted, store, Workers(jobs, scheduler), progress, problems):
        audited = _AUDITED.decode(packed)
        if selection.overlaps(audited.report.started, audited.report.ended):
            reports.append(_with_paths(audited.report, job.recording))
            spend.add(audited)
    reports.sort(key=lambda report: (report.started or "", report.path))
    told = [replace_surrogates(problem) for problem in loader.warnings + sorted(problems)]
    # A host's own folders hold other files as a matter of course.
    passed_over = [replace_surrogates(path) for path in found.others if paths and path.endswith(".jsonl")]
    return Audit(reports, Totals(len(reports), spend.total()), told, passed_over)


def _wanted_jobs(recordings: list[Recording], selection: Selection, config: Config) -> Iterator[Job]:
    for recording in recordings:
        if selection.admits(recording.transcript):
            job = job_for(recording, config)
            if job.stamp and not selection.is_too_old(job.stamp.changed):
                yield job


def _recall_or_read(
    jobs: list[Job], cache: Cache | None, workers: Workers, progress: Progress | None, problems: list[str]
) -> Iterator[tuple[Job, bytes]]:
    """Yield each session as a packed AuditedSession. What goes wrong with one is added to `problems`."""
    unread = []
    for job in jobs:
        packed = cache.get(job) if cache else None
        if packed:
            yield job, packed
        else:
            unread.append(job)
    if not unread:
        return

    # These are loaded here, before any worker is forked.
    from stillgreen.reports.growing import fold_onward
    from stillgreen.reports.session_fold import fold_and_pack

    work = partial(fold_onward, cache) if cache else fold_and_pack
    for place, outcome in read_jobs(work, unread, workers, progress):
        problems += outcome.findings.problems
        if outcome.result is None:
            continue
        if cache and not outcome.findings.problems:
            cache.put(unread[place], outcome.result)
        yield unread[place], outcome.result
    if cache:
        cache.prune()


def _with_paths(report: SessionReport, recording: Recording) -> SessionReport:
    subagents = [replace_surrogates(subagent.path) for subagent in recording.subagents]
    return replace(report, path=replace_surrogates(recording.transcript.path), subagents=subagents)


class _Spend:
    """Sums the tokens of sessions. A reply that was copied into a fork counts once, at the most that any copy says."""

    def __init__(self) -> None:
        self._sums = [0, 0, 0, 0]
        self._has_unmeasured = False
        #: By host and reply. The counts stay packed, since only the few that come twice need decoding.
        self._seen: dict[str, dict[str, bytes]] = {}

    def add(self, audited: AuditedSession) -> None:
        report = audited.report
        self._has_unmeasured |= report.tokens.input is None
        for at, count in enumerate(astuple(report.tokens)):
            self._sums[at] += count or 0
        seen = self._seen.setdefault(report.host, {})
        views = _REPLIES.decode(audited.replies)
        replies = dict(zip(views, map(bytes, views.values()), strict=True))  # a view would keep the whole entry alive
        for reply in replies.keys() & seen.keys():
            pairs = list(zip(msgpack.decode(replies[reply]), msgpack.decode(seen[reply]), strict=True))
            for at, pair in enumerate(pairs):
                self._sums[at] -= min(pair)
            replies[reply] = msgpack.encode([max(pair) for pair in pairs])
        seen.update(replies)

    def total(self) -> Tokens:
        if self._has_unmeasured and not any(self._sums):
            return Tokens()
        return Tokens(*self._sums)
