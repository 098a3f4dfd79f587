"""Audits any number of recorded sessions: find, filter, read (or recall), and merge."""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cache

from msgspec import Raw, Struct, msgpack
from msgspec.structs import astuple, replace

from stillgreen.config import Config, StrPath
from stillgreen.core.events import Tokens
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording
from stillgreen.hosts.discover import default_folders, discover
from stillgreen.reports.session import SessionReport
from stillgreen.sources.cache import Cache
from stillgreen.sources.pool import Workers, left_out, located, run_jobs
from stillgreen.util.locations import data_folder
from stillgreen.util.paths import inside, resolve
from stillgreen.util.text import replace_surrogates


class Totals(Struct, frozen=True):
    sessions: int
    #: Each model reply is counted once, however many files hold it.
    tokens: Tokens


class Audit(Struct, frozen=True):
    #: Oldest first.
    sessions: list[SessionReport]
    totals: Totals
    #: Files that could not be read and settings that were ignored, a sentence each.
    problems: list[str]


class _Entry(Struct, array_like=True):
    """What is cached for one session."""

    report: SessionReport | None
    replies: Raw
    problems: list[str]


class _Job(Struct):
    recording: Recording
    settings: Settings
    cache: Cache | None
    fingerprint: bytes
    size: int


_ENTRY = msgpack.Decoder(_Entry)
_REPLIES = msgpack.Decoder(dict[str, Raw])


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
    `progress` is called with the bytes read and the
    bytes to read. Raises InputError if a path does not exist, or if none of `paths` holds a transcript.
    """
    hosts = [hosts] if isinstance(hosts, str) else list(hosts)
    recordings, problems = find_recordings([os.fspath(path) for path in paths], hosts)
    settings = Config(os.fspath(config) if config else None)
    store = Cache(os.path.join(data_folder(), "audit-cache")) if cache and not scheduler else None
    since, until = (moment and moment.astimezone(UTC) for moment in (since, until))
    wanted = [
        job
        for recording in recordings
        if _is_wanted(recording, hosts, session, os.fspath(project) if project else None)
        and (job := _job(recording, settings.settings(recording.transcript.root), store, since))
    ]
    reports = []
    seen: dict[str, dict[str, bytes]] = {host: {} for host in HOSTS}
    sums = [0, 0, 0, 0]
    for job, entry in _read(wanted, Workers(jobs, scheduler), progress):
        problems += entry.problems
        if entry.report and _is_within(entry.report, since, until):
            # The same file may be named by another path than the one that it was cached under.
            path, *subagents = (
                replace_surrogates(t.path) for t in (job.recording.transcript, *job.recording.subagents)
            )
            reports.append(replace(entry.report, path=path, subagents=subagents))
            _count_once(entry.report, _REPLIES.decode(entry.replies), seen[entry.report.host], sums)
    reports.sort(key=lambda report: (report.started or "", report.path))
    unmeasured = not any(sums) and any(report.tokens.input is None for report in reports)
    tokens = Tokens() if unmeasured else Tokens(*sums)
    return Audit(
        reports, Totals(len(reports), tokens), list(map(replace_surrogates, settings.warnings + sorted(problems)))
    )


def find_recordings(paths: list[str], hosts: list[str]) -> tuple[list[Recording], list[str]]:
    for host in hosts:
        if host not in HOSTS:
            raise InputError(f"{host!r} is not a host. Choose from {', '.join(sorted(HOSTS))}.")
    for path in paths:
        if not os.path.exists(path):
            raise InputError(
                f"{path} does not exist. Name a transcript or a folder, or nothing for all on this machine."
            )
    found = discover(paths or filter(os.path.isdir, default_folders(hosts)))
    if paths and not found.recordings:
        nothing = f"{', '.join(paths)} holds no .jsonl transcript of Claude Code, Codex or Pi."
        raise InputError("\n".join((found.problems + found.others)[:5]) or nothing)
    return found.recordings, found.problems


def _is_wanted(recording: Recording, hosts: list[str], session: str | None, project: str | None) -> bool:
    transcript = recording.transcript
    if (hosts and transcript.host not in hosts) or (
        session and not (transcript.id.startswith(session) or transcript.id.endswith(session))
    ):
        return False
    if project is None:
        return True
    folders = {os.path.abspath(os.path.expanduser(project)), os.path.realpath(project), project}
    is_named = "/" not in project and project in transcript.cwd.split("/")
    return is_named or any(inside(transcript.cwd, resolve("", folder)) for folder in folders if folder != ".")


def _is_within(report: SessionReport, since: datetime | None, until: datetime | None) -> bool:
    """Whether the session was active at some time in the span."""
    if not (since or until):
        return True
    try:
        started, ended = (datetime.fromisoformat(time or "").astimezone(UTC) for time in (report.started, report.ended))
    except (ValueError, OverflowError):
        return False
    return (since is None or ended >= since) and (until is None or started < until)


def _job(recording: Recording, settings: Settings, store: Cache | None, since: datetime | None) -> _Job | None:
    """None if the session's files were last written before `since`, or have gone."""
    try:
        stats = [os.stat(transcript.path) for transcript in (recording.transcript, *recording.subagents)]
    except OSError:
        return None
    if (
        since
        and max(max(stat.st_mtime, stat.st_ctime) for stat in stats) < min(since, datetime.now(UTC)).timestamp() - 86400
    ):
        return None
    files = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for stat in stats]
    fingerprint = _rules_version() + repr(files).encode() + msgpack.encode(settings)
    return _Job(recording, settings, store, fingerprint, sum(stat.st_size for stat in stats))


@cache
def _rules_version() -> bytes:
    """Changes whenever this package's code does, so that no result outlives the rules that made it."""
    package = os.path.dirname(os.path.dirname(__file__))
    stats = [
        os.stat(os.path.join(folder, name))
        for folder, _, names in os.walk(package)
        for name in names
        if name.endswith(".py")
    ]
    return b"%d %d" % (sum(stat.st_size for stat in stats), sum(stat.st_mtime_ns for stat in stats))


def _read(
    jobs: list[_Job], workers: Workers, progress: Callable[[int, int], None] | None
) -> Iterator[tuple[_Job, _Entry]]:
    unread = []
    for job in jobs:
        cached = job.cache and job.cache.get(os.path.abspath(job.recording.transcript.path), job.fingerprint)
        if cached:
            yield job, _ENTRY.decode(cached)
        else:
            unread.append(job)
    if not unread:
        return
    import stillgreen.reports.fold  # noqa: F401  (loaded before workers are forked, and never for a cached audit)

    done, total = 0, sum(job.size for job in unread)
    sent = [(job.size, (n, replace(job, recording=located(job.recording, workers)))) for n, job in enumerate(unread)]
    for (number, _), encoded in run_jobs(_read_one, sent, workers):
        job = unread[number]
        done += job.size
        if progress:
            progress(done, total)
        yield job, _ENTRY.decode(encoded)
    if unread[0].cache:
        unread[0].cache.prune()


def _read_one(numbered: tuple[int, _Job]) -> bytes:
    from stillgreen.reports.fold import fold_session

    _, job = numbered
    recording, path = job.recording, job.recording.transcript.path
    try:
        report, replies = fold_session(recording, job.settings)
        encoded = msgpack.encode(
            _Entry(replace(report, path="", subagents=[]), Raw(msgpack.encode(replies)), recording.problems)
        )
    except Exception as error:  # a fault of ours on one file must not cost the user all the others
        return msgpack.encode(_Entry(None, Raw(b"\x80"), [left_out(recording, error)]))
    if job.cache and not recording.problems:
        job.cache.put(os.path.abspath(path), job.fingerprint, encoded)
    return encoded


def _count_once(report: SessionReport, replies: dict[str, Raw], seen: dict[str, bytes], sums: list[int]) -> None:
    """Add a session's tokens, less those of replies already counted. Only those few are ever decoded."""
    own = [count or 0 for count in astuple(report.tokens)]
    packed = dict(zip(replies, map(bytes, replies.values()), strict=True))
    for reply in packed.keys() & seen.keys():
        pairs = list(zip(msgpack.decode(packed[reply]), msgpack.decode(seen[reply]), strict=True))
        own = [count - min(pair) for count, pair in zip(own, pairs, strict=True)]
        packed[reply] = msgpack.encode([max(pair) for pair in pairs])
    seen.update(packed)
    sums[:] = map(int.__add__, sums, own)
