"""Asks git about commits: which one a name means, where a branch began, and how one differs from the files on disk.

Nothing here writes to the repository or trusts git's index, in which a file can be marked as unchanged.
"""

import os
from pathlib import PurePosixPath

from msgspec import Struct

from stillgreen.errors import InputError
from stillgreen.worktree.fingerprints import digest_of_content
from stillgreen.worktree.git import ask_git
from stillgreen.worktree.scan import Index

#: In place of the digest of a content that a scan could not have given one. No file ever had it.
OTHER_CONTENT = "?"

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_LINK = b"120000"
_SUBMODULE = b"160000"
_EXECUTABLE = b"100755"
#: Beyond so many differing files, their content in the commit is not read.
_MAX_READ_FILES = 500


class Commit(Struct, frozen=True):
    """One commit."""

    id: str
    subject: str
    #: When it was committed, in seconds since the epoch.
    seconds: int

    @property
    def short_id(self) -> str:
        """Return as much of its id as people quote."""
        return self.id[:10]


class CommitDifference(Struct, frozen=True):
    """One file that is not in a commit as it is on disk. A digest is "" for no file."""

    name: bytes
    on_disk: str
    in_commit: str


class _Entry(Struct, frozen=True):
    mode: bytes
    object_id: str


def find_commit(root: str, revision: str) -> Commit | None:
    """Return the commit that a name such as `HEAD~2` means, or None if there is none."""
    found = ask_git(root, ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"])
    if not found or not found.strip().isalnum():
        return None
    shown = ask_git(root, ["log", "-1", "--no-show-signature", "--format=%H %ct %s", found.decode().strip(), "--"])
    if not shown:
        return None
    commit_id, seconds, subject = shown.decode(errors="replace").rstrip("\n").split(" ", 2)
    return Commit(commit_id, subject, int(seconds))


def commit_named(root: str, revision: str) -> Commit:
    """Return the commit that a name means. Raises InputError if there is none."""
    commit = find_commit(root, revision)
    if commit is None:
        raise InputError(f"Git knows no commit {revision!r} in {root}. `git log --oneline` lists those that there are.")
    return commit


def usual_base(root: str) -> str | None:
    """Name the branch that a pull request would most likely go to, or return None if there is none."""
    return next((name for name in _USUAL_BASES if find_commit(root, name)), None)


def fork_point(root: str, base: Commit, head: Commit) -> Commit | None:
    """Return the latest commit that two share, or None if they share none."""
    found = ask_git(root, ["merge-base", base.id, head.id])
    return find_commit(root, found.decode().strip()) if found else None


def changed_between(root: str, one: Commit, other: Commit) -> list[bytes]:
    """List the files that differ between two commits."""
    listed = ask_git(root, ["diff-tree", "-r", "--name-only", "--no-renames", "-z", one.id, other.id])
    return (listed or b"").split(b"\0")[:-1]


def differences(root: str, commit: Commit, index: Index) -> list[CommitDifference]:
    """List how a commit differs from the files of a scan that has just been made. Raises InputError."""
    ignored = index.extras | _ignored_environments(root, index)
    scanned = {name: digest or OTHER_CONTENT for name, (_, digest) in index.files.items() if name not in ignored}
    return _differences(root, commit.id, scanned)


def _ignored_environments(root: str, index: Index) -> set[bytes]:
    """Return the `.env*` files that git ignores. A scan has them, but no commit ever should."""
    names = [name for name in index.files if name.rpartition(b"/")[2].startswith(b".env")]
    listed = ask_git(root, ["check-ignore", "-z", "--stdin"], b"\0".join(names)) if names else None
    return set((listed or b"").split(b"\0")[:-1])


def _differences(root: str, commit_id: str, scanned: dict[bytes, str]) -> list[CommitDifference]:
    entries = _entries_of(root, commit_id)
    scanned = dict(scanned)
    found = []
    for name in [name for name, entry in entries.items() if entry.mode == _SUBMODULE]:
        found += _in_submodule(root, name, entries.pop(name), scanned)
    found += [CommitDifference(name, digest, "") for name, digest in scanned.items() if name not in entries]
    same = _same_as_committed(root, {name: entry for name, entry in entries.items() if name in scanned})
    for name, entry in entries.items():
        is_left_out_of_scans = name not in scanned and os.path.isfile(_path(root, name))
        if name not in same and not is_left_out_of_scans:
            digest = _digest_in_commit(root, entry) if len(found) < _MAX_READ_FILES else OTHER_CONTENT
            found.append(CommitDifference(name, scanned.get(name, ""), digest))
    return [difference for difference in found if not difference.on_disk == difference.in_commit != OTHER_CONTENT]


def _entries_of(root: str, commit_id: str) -> dict[bytes, _Entry]:
    listed = ask_git(root, ["ls-tree", "-r", "-z", "--full-tree", commit_id])
    if listed is None:
        raise InputError(f"Git cannot list the files of commit {commit_id[:12]} in {root}. Try `git fsck`.")
    entries = {}
    for row in listed.split(b"\0")[:-1]:
        facts, _, name = row.partition(b"\t")
        mode, _, object_id = facts.split()
        entries[name] = _Entry(mode, object_id.decode())
    return entries


def _in_submodule(root: str, folder: bytes, entry: _Entry, scanned: dict[bytes, str]) -> list[CommitDifference]:
    """Compare a submodule's files with the commit that is recorded for it, and take them out of `scanned`."""
    prefix = folder + b"/"
    own = {name.removeprefix(prefix): scanned.pop(name) for name in list(scanned) if name.startswith(prefix)}
    place = _path(root, folder)
    if not own:  # it is not checked out, so no check has read it
        return []
    if find_commit(place, entry.object_id) is None:
        return [CommitDifference(prefix + name, digest, OTHER_CONTENT) for name, digest in own.items()]
    inner = _differences(place, entry.object_id, own)
    return [CommitDifference(prefix + each.name, each.on_disk, each.in_commit) for each in inner]


def _same_as_committed(root: str, entries: dict[bytes, _Entry]) -> set[bytes]:
    """Pick the files that git would store as the entries have them. Git hashes them, which allows for line ends."""
    links = {name for name in entries if os.path.islink(_path(root, name))}
    same = {name for name in links if entries[name].mode == _LINK and _leads_as_committed(root, name, entries[name])}
    files = [name for name in entries if name not in links and os.access(_path(root, name), os.R_OK)]
    hashed = ask_git(root, ["hash-object", "--stdin-paths"], b"".join(map(_quoted_line, files)))
    if hashed is None:
        raise InputError(f"Git cannot read the files of {root}. `git status` may say why.")
    minds_modes = ask_git(root, ["config", "--type=bool", "core.fileMode"]) != b"false\n"
    for name, object_id in zip(files, hashed.decode().split(), strict=True):
        entry = entries[name]
        is_executable = bool(os.stat(_path(root, name)).st_mode & 0o100)
        if object_id == entry.object_id and (not minds_modes or is_executable == (entry.mode == _EXECUTABLE)):
            same.add(name)
    return same


def _leads_as_committed(root: str, name: bytes, entry: _Entry) -> bool:
    return ask_git(root, ["cat-file", "blob", entry.object_id]) == os.fsencode(os.readlink(_path(root, name)))


def _digest_in_commit(root: str, entry: _Entry) -> str:
    content = None if entry.mode == _LINK else ask_git(root, ["cat-file", "blob", entry.object_id])
    return OTHER_CONTENT if content is None else digest_of_content(content, executable=entry.mode == _EXECUTABLE)


def _quoted_line(name: bytes) -> bytes:
    """Write a path as git reads one that may hold any character."""
    for plain, escaped in ((b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\r", b"\\r")):
        name = name.replace(plain, escaped)
    return b'"' + name + b'"\n'


def _path(root: str, name: bytes) -> str:
    return str(PurePosixPath(root, os.fsdecode(name)))
