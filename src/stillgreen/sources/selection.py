"""Finds recorded sessions, and chooses among them."""

import os
from datetime import UTC, datetime

from msgspec import Struct

from stillgreen.errors import InputError
from stillgreen.hosts.discover import Discovery, default_folders, discover, nothing_found
from stillgreen.hosts.reading import Recording, Transcript
from stillgreen.hosts.registry import HOSTS
from stillgreen.util.paths import inside, resolve

#: An error gives at most so many reasons why nothing was found.
MAX_REASONS = 5
#: A file's time and those inside it may come from different clocks.
_CLOCK_SLACK_SECONDS = 86400


class Selection(Struct, frozen=True, kw_only=True):
    """Which sessions are wanted. What is left empty keeps them all."""

    hosts: tuple[str, ...] = ()
    #: The start or the end of an id.
    session: str | None = None
    #: A path, or the name of a folder.
    project: str | None = None
    #: These two have a time zone.
    since: datetime | None = None
    until: datetime | None = None

    def admits(self, transcript: Transcript) -> bool:
        """Say whether a session has the wanted host, id and project, all of which are known before it is read."""
        if self.hosts and transcript.host not in self.hosts:
            return False
        if self.session and not (transcript.id.startswith(self.session) or transcript.id.endswith(self.session)):
            return False
        return self.project is None or _is_in_project(transcript.cwd, self.project)

    def is_too_old(self, changed: float) -> bool:
        """Say whether a session that was last written at `changed`, in epoch seconds, need not be read at all."""
        if self.since is None:
            return False
        earliest = min(self.since, datetime.now(UTC))
        return changed < earliest.timestamp() - _CLOCK_SLACK_SECONDS

    def overlaps(self, started: str | None, ended: str | None) -> bool:
        """Say whether a session that lasted from `started` to `ended` was active at some time in the wanted span."""
        if self.since is None and self.until is None:
            return True
        try:
            start = datetime.fromisoformat(started or "").astimezone(UTC)
            end = datetime.fromisoformat(ended or "").astimezone(UTC)
        except (ValueError, OverflowError):
            return False
        if self.since and end < self.since:
            return False
        return self.until is None or start < self.until


def find_recordings(paths: list[str], hosts: list[str]) -> tuple[list[Recording], list[str]]:
    """Return the sessions that `search` finds, and what could not be read."""
    found = search(paths, hosts)
    return found.recordings, found.problems


def search(paths: list[str], hosts: list[str]) -> Discovery:
    """Find the sessions in `paths`, or else in the folders of `hosts` on this machine.

    Raises InputError for an unknown host, for a path that does not exist, and if none of `paths` holds a session.
    """
    for host in hosts:
        if host not in HOSTS:
            raise InputError(f"{host!r} is not a host. Choose from {', '.join(sorted(HOSTS))}.")
    for path in paths:
        if not os.path.exists(path):
            raise InputError(
                f"{path} does not exist. Name a transcript or a folder, or nothing for all on this machine."
            )
    found = discover(paths or filter(os.path.exists, default_folders(hosts)))
    if paths and not found.recordings:
        reasons = [*found.problems, *found.others.values()]
        raise InputError("\n".join(reasons[:MAX_REASONS]) or nothing_found(paths))
    return found


def find_session(path: str, session_id: str) -> Recording:
    """Return one session of a file that may hold several. Raises InputError."""
    recordings, _ = find_recordings([path], [])
    for recording in recordings:
        if recording.transcript.id == session_id:
            return recording
    raise InputError(f"{path} no longer holds the session {session_id}. Run this again.")


def _is_in_project(cwd: str, project: str) -> bool:
    if "/" not in project and project in cwd.split("/"):
        return True
    spellings = {os.path.abspath(os.path.expanduser(project)), os.path.realpath(project), project} - {"."}
    return any(inside(cwd, resolve("", folder)) for folder in spellings)
