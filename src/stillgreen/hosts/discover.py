"""Finds transcripts, tells their host from their content, and puts subagents with their sessions."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording, Transcript
from stillgreen.util.jsonl import BAD_JSON, OBJECT, read_lines, repair_json
from stillgreen.util.text import replace_surrogates

#: A file that shows no sign of a host in so many lines is not a transcript.
MAX_OPENING_LINES = 200
_SUFFIXES = (".jsonl", ".jsonl.zst")


class Discovery(Struct):
    recordings: list[Recording] = []
    #: Files that were named and cannot be used, and files of any origin that cannot be read.
    problems: list[str] = []
    #: Files in a searched folder that are not transcripts.
    others: list[str] = []


def default_folders(hosts: Iterable[str] = ()) -> list[str]:
    return [folder for name in hosts or sorted(HOSTS) for folder in HOSTS[name].folders()]


def identify(path: str) -> Transcript:
    """Raises InputError if the file is not a transcript, and OSError if it cannot be read."""
    seen = False
    with closing(read_lines(path)) as lines:
        for line in islice(lines, MAX_OPENING_LINES):
            seen = seen or bool(line.strip())
            row = _row(line)
            for host in HOSTS.values() if row else ():
                if transcript := host.identify(path, row):
                    return replace(transcript, id=replace_surrogates(transcript.id))
    cause = "is not a Claude Code, Codex or Pi transcript" if seen else "is empty, so it is not a transcript"
    raise InputError(f"{path} {cause}. Name a session's .jsonl file, or a folder that holds some.")


def _row(line: bytes) -> dict[str, Any]:
    for attempt in range(2):
        try:
            return OBJECT.decode(repair_json(line) if attempt else line)
        except BAD_JSON:
            continue
    return {}


def discover(paths: Iterable[str]) -> Discovery:
    found = Discovery()
    transcripts: dict[tuple[int, int], Transcript] = {}

    def take(path: str, rejected: list[str]) -> Transcript | None:
        try:
            real = _file_identity(path)
            if real not in transcripts:
                transcripts[real] = identify(path)
            return transcripts[real]
        except InputError as error:
            rejected.append(str(error))
        except OSError as error:
            found.problems.append(f"{path} cannot be read: {error.strerror or error}.")
        return None

    for path in paths:
        if os.path.isdir(path):
            for file in _walk(path, found.problems):
                take(file, found.others)
        elif os.path.exists(path) and not os.path.isfile(path):
            found.problems.append(f"{path} is not a regular file. Save the transcript to a file and name that.")
        elif (named := take(path, found.problems)) and not named.parent:
            for file in HOSTS[named.host].neighbours(path):
                before = len(transcripts)
                if (near := take(file, [])) and near.parent != named.id and len(transcripts) > before:
                    transcripts.popitem()
    found.recordings = _group(list(transcripts.values()))
    return found


def _file_identity(path: str) -> tuple[int, int]:
    """The same for every link to a file."""
    stat = os.stat(path)
    return stat.st_dev, stat.st_ino or hash(path)


def open_recording(path: str) -> Recording:
    """The one session in a file."""
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Name one session's file; `stillgreen audit {path}` lists them.")
    found = discover([path])
    if not found.recordings:
        raise InputError(found.problems[0])
    return found.recordings[0]


def _walk(folder: str, problems: list[str]) -> Iterator[str]:
    def report(error: OSError) -> None:
        problems.append(f"{error.filename} cannot be read: {error.strerror}.")

    for parent, children, files in os.walk(folder, onerror=report):
        children[:] = sorted(child for child in children if child not in (".git", "node_modules"))
        paths = (os.path.join(parent, file) for file in sorted(files) if file.lower().endswith(_SUFFIXES))
        yield from filter(os.path.isfile, paths)


def _group(transcripts: list[Transcript]) -> list[Recording]:
    """A subagent joins the nearest file that has its parent's id. With no such file it stands alone."""
    by_id: dict[tuple[str, str], list[Transcript]] = {}
    for transcript in transcripts:
        by_id.setdefault((transcript.host, transcript.id), []).append(transcript)

    def top(transcript: Transcript) -> Transcript:
        seen = {transcript}
        while transcript.parent and (parents := by_id.get((transcript.host, transcript.parent))):
            child = transcript.path
            transcript = max(parents, key=lambda parent: _shared_start(parent.path, child))
            if transcript in seen:
                break
            seen.add(transcript)
        return transcript

    recordings: dict[Transcript, Recording] = {}
    for transcript in transcripts:
        owner = top(transcript)
        recording = recordings.setdefault(owner, Recording(owner))
        if owner is not transcript:
            recording.subagents.append(transcript)
    return list(recordings.values())


def _shared_start(a: str, b: str) -> int:
    return next((at for at, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), len(a))
