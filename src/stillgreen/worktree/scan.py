"""Finds what differs from the last scan: it stats every file, and hashes only those whose stat has moved.

The index has a stamp and a digest for each file. Three things hold of it:

1. A file whose stamp is the same has the same content. A file that was written just before a scan could be written
   again within the same tick of the clock, so it is given a stamp that matches nothing, as git does in its "racy" case.
2. A digest of "" means that the content is not known. A change to such a file is reported with no `before`.
3. The first scan reports nothing. It hashes what it has time for, and later scans go on from there.
"""

import os
import re
import time

from msgspec import Struct

from stillgreen.worktree.fingerprints import FOLDER, MISSING, changed_at, digest_of, modified_at, stamp_of
from stillgreen.worktree.git import OutOfTime
from stillgreen.worktree.listing import Listing, Selection, files_matching, is_own_checkout

_RACY_NS = 50_000_000
_RACY = 0
# These are left out even when they are tracked, since every run rewrites them.
_REWRITTEN_BY_EVERY_RUN = re.compile(
    rb"(?:^|/)(?:__pycache__/|\.(?:pytest|mypy|ruff)_cache/|\.hypothesis/|\.coverage$)"
)


class Index(Struct):
    """The files as a scan found them."""

    #: A stamp and a digest, by path from the root.
    files: dict[bytes, tuple[int, str]] = {}
    #: Those of `files` that git ignores, and that are watched only on request.
    extras: set[bytes] = set()
    scanned_ns: int = 0
    #: Some files were not hashed for lack of time.
    unfinished: bool = False
    #: How long git's log of `HEAD` was. See `moves`.
    head_log_size: int = 0
    #: Those of `files` whose paths hold a secret. None until they have been looked for. See `secret_paths`.
    with_secrets: set[bytes] | None = None


class Delta(Struct, gc=False):
    """One file that was changed or touched."""

    path: bytes
    #: Digests; "" for no file, None for one whose content is not known. The same twice: it was only touched.
    before: str | None
    after: str | None
    #: It changed no later than this.
    time_ns: int
    ignored_by_git: bool = False
    #: It was taken for a by-product until git began to track it, so it may be older than the last scan.
    newly_tracked: bool = False


def scan(root: str, index: Index, seconds: float, selection: Selection) -> tuple[Index, list[Delta]]:
    """Return the new index, which is `index` itself if nothing moved, and the changes by time. Raises OutOfTime."""
    return _Scan(root, index, seconds, selection).run()


def folders_of(root: str, index: Index) -> dict[bytes, tuple[int, bytes]]:
    """Return each folder's time and its files, for `inbox.files_gone`."""
    contents: dict[bytes, list[bytes]] = {}
    for path in index.files.keys() - index.with_secrets if index.with_secrets else index.files:
        folder, slash, name = path.rpartition(b"/")
        contents.setdefault(folder + slash, []).append(name)
    base = os.fsencode(root) + b"/"
    folders = {}
    for folder, names in contents.items():
        modified_ns = modified_at(base + folder)
        if modified_ns >= index.scanned_ns - _RACY_NS:
            modified_ns = _RACY
        folders[folder] = (modified_ns, b"/".join(names))
    return folders


class _Scan:
    def __init__(self, root: str, old: Index, seconds: float, selection: Selection) -> None:
        self._root = os.fsencode(root)
        self._base = self._root + b"/"
        self._old = old
        self._selection = selection
        self._deadline = time.monotonic() + seconds
        self._began_ns = time.time_ns()
        self._stamps: dict[bytes, int] = {}

    def run(self) -> tuple[Index, list[Delta]]:
        old = self._old
        present, extras = self._find_files()
        moved = [name for name, stamp in present.items() if name not in old.files or old.files[name][0] != stamp]
        if time.monotonic() > self._deadline:
            raise OutOfTime
        is_first = not old.scanned_ns
        if not (is_first or moved or old.unfinished) and len(present) == len(old.files):
            return old, []

        new = Index(dict(old.files), extras, self._began_ns)
        deltas = []
        for name in old.files.keys() - present.keys():
            del new.files[name]
            if self._stamps[name] in (MISSING, FOLDER):  # otherwise it is still there, and has only become ignored
                deltas.append(self._deletion(name))
        for name in moved:
            if is_first:
                is_racy = self._is_racy(changed_at(self._base + name))
                new.files[name] = (_RACY if is_racy else present[name], "")
            else:
                deltas.append(self._read_again(name, new))
        if is_first or old.unfinished:
            self._hash_the_rest(new)
        return new, sorted(deltas, key=lambda delta: delta.time_ns)

    def _find_files(self) -> tuple[dict[bytes, int], set[bytes]]:
        """Return the stamp of each file that is there now, and which of them only a glob asked for."""
        base = self._base
        listing = Listing(self._root, self._selection, self._deadline)
        stamps = self._stamps = {name: stamp_of(base + name) for name in self._old.files}
        names = listing.names()
        for name in names:  # the list grows as submodules are found
            if stamps.get(name, FOLDER) != FOLDER:
                continue
            if time.monotonic() > self._deadline:
                raise OutOfTime
            stamps[name] = MISSING if _REWRITTEN_BY_EVERY_RUN.search(name) else stamp_of(base + name)
            folder = name.rstrip(b"/")
            if stamps[name] == FOLDER and is_own_checkout(base + folder):
                inner = Listing(base + folder, self._selection, self._deadline).names()
                names += [folder + b"/" + each for each in inner]
        extras = files_matching(self._root, self._selection.extra_globs, self._deadline)
        if extras:
            extras.difference_update(names)
            stamps.update((name, stamp_of(base + name)) for name in extras)
        if self._selection.unwatched:
            names = [name for name in names if not self._selection.is_unwatched(base + name)]
            extras = {name for name in extras if not self._selection.is_unwatched(base + name)}
        return {name: stamps[name] for name in (*names, *extras) if stamps[name] > 0}, extras

    def _deletion(self, name: bytes) -> Delta:
        # A deleted file has no timestamp, so it gets that of the nearest folder that is left above it.
        time_ns = next(filter(None, self._times_of_folders_above(name)), 0)
        before = self._old.files[name][1] or None
        return Delta(name, before, "", time_ns, ignored_by_git=name in self._old.extras)

    def _read_again(self, name: bytes, new: Index) -> Delta:
        """Hash a file whose stamp has moved, put it in the new index, and say how it changed."""
        digest = self._digest(name, new)
        changed_ns = changed_at(self._base + name)
        is_racy = digest and self._is_racy(changed_ns)
        new.files[name] = (_RACY if is_racy else self._stamps[name], digest)
        is_extra = name in new.extras
        if name in self._old.files:
            before = self._old.files[name][1] or None
            return Delta(name, before, digest or None, changed_ns, is_extra)
        if not is_extra and self._selection.leaves_out(os.fsdecode(name)):
            if changed_ns < self._old.scanned_ns:  # it may have come with its folder; the root's time says nothing
                changed_ns = max([changed_ns, *self._times_of_folders_above(name)[:-1]])
            return Delta(name, "", digest or None, changed_ns, newly_tracked=True)
        if changed_ns < self._old.scanned_ns:  # it came with its folder, or was ignored until now
            changed_ns = max(self._times_of_folders_above(name))
        return Delta(name, "", digest or None, changed_ns, is_extra)

    def _hash_the_rest(self, new: Index) -> None:
        """Hash the files that no scan has reached, as far as the time allows."""
        for name, (stamp, known) in new.files.items():
            if time.monotonic() > self._deadline:
                new.unfinished = True
                return
            if known:
                continue
            digest = self._digest(name, new)
            if stamp in (_RACY, stamp_of(self._base + name)):  # it has not moved while it was read
                new.files[name] = (stamp, digest)

    def _digest(self, name: bytes, new: Index) -> str:
        try:
            return digest_of(self._base + name, self._deadline)
        except OutOfTime:
            new.unfinished = True
            return ""

    def _is_racy(self, changed_ns: int) -> bool:
        return changed_ns > self._began_ns - _RACY_NS

    def _times_of_folders_above(self, name: bytes) -> list[int]:
        """List when each folder above a file last changed, the nearest first; 0 for one that is gone."""
        times = []
        while name:
            name = name.rpartition(b"/")[0]
            times.append(changed_at(self._base + name))
        return times
