"""Reads and measures a recorded session of any host, by asking that host."""

import os
from collections.abc import Iterator

from msgspec import Struct

from stillgreen.core.events import Event
from stillgreen.hosts.reading import Findings, ReadOptions, Recording, Sessions, Stamp, Transcript
from stillgreen.hosts.registry import HOSTS

_USUAL = ReadOptions()


class Reading(Struct, frozen=True):
    """One pass over a recording. `findings` fills up as `events` is consumed."""

    events: Iterator[Event]
    findings: Findings


def sessions_of(host: str) -> Sessions:
    """Return what a host knows of its sessions."""
    return HOSTS[host].sessions()


def read(recording: Recording, options: ReadOptions = _USUAL, findings: Findings | None = None) -> Reading:
    """Begin to read a recording. If it has no entry `options.leaf`, taking its first event raises InputError."""
    findings = findings or Findings()
    events = sessions_of(recording.transcript.host).read(recording, options, findings)
    return Reading(events, findings)


def stamp_of(recording: Recording) -> Stamp:
    """Measure a session together with its subagents. Raises OSError if any of them has gone."""
    sessions = sessions_of(recording.transcript.host)
    stamps = [sessions.stamp(transcript) for transcript in recording.transcripts]
    return Stamp(
        size=sum(stamp.size for stamp in stamps),
        changed=max(stamp.changed for stamp in stamps),
        version="\n".join(stamp.version for stamp in stamps),
    )


def address_of(transcript: Transcript) -> str:
    """Return a name that no other session on this machine has, even one in the same file."""
    path = os.path.abspath(transcript.path)
    if sessions_of(transcript.host).MANY_IN_A_FILE:
        return f"{path}#{transcript.id}"
    return path


def removal(host: str, kind: str, name: str) -> str:
    """Return the host's setting that would stop an idle piece of context being offered, or "" if it has none."""
    return sessions_of(host).removal(kind, name)
