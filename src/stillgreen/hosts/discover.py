"""Finds transcripts, tells their host from their content, and puts subagents with their sessions."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.errors import InputError
from stillgreen.hosts.reading import Recording, Sessions, Transcript
from stillgreen.hosts.recordings import sessions_of
from stillgreen.hosts.registry import HOSTS, titles
from stillgreen.util.jsonl import OBJECT, decode_part, read_lines
from stillgreen.util.text import replace_surrogates

#: A file that shows no sign of a host in so many lines is not a transcript.
MAX_OPENING_LINES = 200
_UNSEARCHED_FOLDERS = (".git", "node_modules")

#: A device and an inode, which are the same for every link to a file.
_FileIdentity = tuple[int, int]


class Discovery(Struct):
    """What a search found."""

    recordings: list[Recording] = []
    #: Files that were named and cannot be used, and files of any origin that cannot be read.
    problems: list[str] = []
    #: Files in a searched folder that are not transcripts, each with the reason.
    others: dict[str, str] = {}


def default_folders(hosts: Iterable[str] = ()) -> list[str]:
    """Return the folders in which the named hosts, or else all hosts, keep their sessions."""
    return [folder for name in hosts or sorted(HOSTS) for folder in sessions_of(name).folders()]


def discover(paths: Iterable[str]) -> Discovery:
    """Find the sessions in some files and folders. A file that is reached twice counts once."""
    search = _Search()
    for path in paths:
        if os.path.isdir(path):
            search.add_folder(path)
        else:
            search.add_named_file(path)
    return search.result()


def open_recording(path: str) -> Recording:
    """Return the one session in a file. Raises InputError if it holds none, or several."""
    listing = f"`stillgreen audit {path}` lists them."
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Name one session's file; {listing}")
    found = discover([path])
    if not found.recordings:
        raise InputError(found.problems[0])
    if len(found.recordings) > 1:
        raise InputError(f"{path} holds {len(found.recordings)} sessions, and this needs one; {listing}")
    return found.recordings[0]


def identify(path: str) -> list[Transcript]:
    """Return the transcripts in a file. Raises InputError if it holds none, and OSError if it cannot be read."""
    return _identify(path, _all_hosts())


def nothing_found(paths: Iterable[str]) -> str:
    """Say, for an error, that some folders hold no transcript."""
    return f"{', '.join(paths)} holds no {_usual_suffixes()} transcript of {titles('or')}."


def _all_hosts() -> list[Sessions]:
    return [sessions_of(name) for name in HOSTS]


def _usual_suffixes() -> str:
    return " or ".join(sorted({host.SUFFIXES[0] for host in _all_hosts()}))


def _identify(path: str, hosts: list[Sessions]) -> list[Transcript]:
    transcripts = _identify_whole(path, hosts) or [_identify_by_rows(path, hosts)]
    return [replace(transcript, id=replace_surrogates(transcript.id)) for transcript in transcripts]


def _identify_whole(path: str, hosts: list[Sessions]) -> list[Transcript]:
    for host in hosts:
        if transcripts := host.identify_file(path):
            return transcripts
    return []


def _identify_by_rows(path: str, hosts: list[Sessions]) -> Transcript:
    """Show a file's opening rows to each host, until one of them knows a row for its own."""
    is_blank = True
    with closing(read_lines(path)) as lines:
        for line in islice(lines, MAX_OPENING_LINES):
            is_blank = is_blank and not line.strip()
            row = decode_part(line, OBJECT)
            if not row:
                continue
            for host in hosts:
                if transcript := host.identify_row(path, row):
                    return transcript
    cause = "is empty, so it is not a transcript" if is_blank else f"is not a {titles('or')} transcript"
    raise InputError(f"{path} {cause}. Name a session's {_usual_suffixes()} file, or a folder that holds some.")


class _Search:
    """Gathers the transcripts of one call of `discover`."""

    def __init__(self) -> None:
        self._hosts = _all_hosts()
        self._found = Discovery()
        self._files: dict[_FileIdentity, list[Transcript]] = {}

    def add_folder(self, folder: str) -> None:
        """Add every file under `folder` that some host might have written, going by its name."""
        for path in self._walk(folder):
            name = path.lower()
            hosts = [host for host in self._hosts if name.endswith(host.SUFFIXES)]
            if hosts and os.path.isfile(path):
                rejected: list[str] = []
                self._files.update(self._examine(path, hosts, rejected))
                self._found.others.update((path, reason) for reason in rejected)

    def add_named_file(self, path: str) -> None:
        """Add a file whatever its name, and the files of its subagents."""
        problems = self._found.problems
        if os.path.exists(path) and not os.path.isfile(path):
            problems.append(f"{path} is not a regular file. Save the transcript to a file and name that.")
            return
        examined = self._examine(path, self._hosts, rejected=problems)
        self._files.update(examined)
        for transcripts in examined.values():
            for transcript in transcripts:
                if not transcript.parent:
                    self._add_subagents(transcript, path)

    def result(self) -> Discovery:
        """Return all that was found, with subagents put under their sessions."""
        transcripts = [transcript for held in self._files.values() for transcript in held]
        return replace(self._found, recordings=_group(_without_superseded(transcripts)))

    def _add_subagents(self, parent: Transcript, path: str) -> None:
        for neighbour in sessions_of(parent.host).neighbours(path):
            for identity, transcripts in self._examine(neighbour, self._hosts, rejected=[]).items():
                if any(transcript.parent == parent.id for transcript in transcripts):
                    self._files[identity] = transcripts

    def _examine(self, path: str, hosts: list[Sessions], rejected: list[str]) -> dict[_FileIdentity, list[Transcript]]:
        """Return a file's entry for `_files`, or no entry if it is of no use. `rejected` is told if it is foreign."""
        try:
            identity = _file_identity(path)
            return {identity: self._files.get(identity) or _identify(path, hosts)}
        except InputError as error:
            rejected.append(str(error))
        except OSError as error:
            self._found.problems.append(f"{path} cannot be read: {error.strerror or error}.")
        return {}

    def _walk(self, folder: str) -> Iterator[str]:
        for parent, children, files in os.walk(folder, onerror=self._note_unreadable_folder):
            children[:] = sorted(child for child in children if child not in _UNSEARCHED_FOLDERS)
            for file in sorted(files):
                yield os.path.join(parent, file)

    def _note_unreadable_folder(self, error: OSError) -> None:
        self._found.problems.append(f"{error.filename} cannot be read: {error.strerror}.")


def _file_identity(path: str) -> _FileIdentity:
    stat = os.stat(path)
    return stat.st_dev, stat.st_ino or hash(path)  # some file systems have no inodes


def _without_superseded(transcripts: list[Transcript]) -> list[Transcript]:
    """Leave out each session in an old form that is also there in a newer."""
    newer = {(each.host, each.id) for each in transcripts if not each.is_old_form}
    return [each for each in transcripts if not (each.is_old_form and (each.host, each.id) in newer)]


def _group(transcripts: list[Transcript]) -> list[Recording]:
    """Make a recording of each session with its subagents. A subagent whose parent is missing stands alone."""
    by_id: dict[tuple[str, str], list[Transcript]] = {}
    for transcript in transcripts:
        by_id.setdefault((transcript.host, transcript.id), []).append(transcript)
    subagents: dict[Transcript, list[Transcript]] = {}
    for transcript in transcripts:
        owner = _topmost_parent(transcript, by_id)
        owned = subagents.setdefault(owner, [])
        if owner is not transcript:
            owned.append(transcript)
    return [Recording(owner, owned) for owner, owned in subagents.items()]


def _topmost_parent(transcript: Transcript, by_id: dict[tuple[str, str], list[Transcript]]) -> Transcript:
    seen = set()
    while transcript.parent and transcript not in seen:  # damaged files could name each other as parents
        seen.add(transcript)
        parents = by_id.get((transcript.host, transcript.parent))
        if not parents:
            break
        transcript = _nearest(parents, transcript.path)
    return transcript


def _nearest(transcripts: list[Transcript], path: str) -> Transcript:
    """Choose among copies of one session the one whose path begins most like `path`."""
    return max(transcripts, key=lambda transcript: _shared_start(transcript.path, path))


def _shared_start(one: str, other: str) -> int:
    """Count the characters, not the folders: a subagent's folder is named like its parent's file."""
    for count, (ours, theirs) in enumerate(zip(one, other, strict=False)):
        if ours != theirs:
            return count
    return len(one)
