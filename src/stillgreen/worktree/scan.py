"""Finds what differs from the last scan: stat everything, hash only what moved."""

import os
import stat
import time
from hashlib import blake2b

from msgspec import Struct

from stillgreen.util.globs import matches
from stillgreen.worktree.listing import BY_PRODUCTS, CACHES, Listing, OutOfTime, is_own_checkout

MAX_HASHED_BYTES = 256 << 20
_SECOND = 10**9
#: A file written this close to a scan can be written again with no change to its times (git's "racy" case).
_RACY_NS = 50_000_000
_RACY = 0

#: A number made from the file's stat, and a digest of its content: "" if it is too large or was not reached.
Entry = tuple[int, str]


class Index(Struct):
    files: dict[bytes, Entry] = {}
    #: Those of `files` that are watched only on request.
    extras: set[bytes] = set()
    scanned_ns: int = 0
    #: Some files were not hashed for lack of time.
    unfinished: bool = False


class Delta(Struct, gc=False):
    path: bytes
    #: Digests; "" for no file, None for one whose content is not known. The same twice: it was only touched.
    before: str | None
    after: str | None
    #: It changed no later than this.
    time_ns: int
    extra: bool = False


def scan(root: str, index: Index, seconds: float, extra_globs: tuple[str, ...] = ()) -> tuple[Index, list[Delta]]:
    """The new index (`index` itself if nothing moved), and the changes. Raises OutOfTime."""
    deadline, began = time.monotonic() + seconds, time.time_ns()
    base, old = os.fsencode(root) + b"/", index.files
    listing = Listing(base[:-1], deadline)
    marks = {name: _mark(base + name) for name in old}
    names = _expand(base, listing.names(), marks, deadline)
    extras = _matching(root, extra_globs) - set(names)
    marks |= {name: _mark(base + name) for name in extras}
    present = {name: mark for name in (*names, *extras) if (mark := marks[name]) > 0}
    moved = [name for name, mark in present.items() if name not in old or old[name][0] != mark]
    if time.monotonic() > deadline:
        raise OutOfTime
    if not (moved or index.unfinished) and len(present) == len(old) and index.scanned_ns:
        return index, []

    new = Index(dict(old), extras, began)
    deltas = []
    for name in old.keys() - present.keys():
        del new.files[name]
        if marks[name] <= 0:  # otherwise it is still there, and has only become ignored
            deltas.append(Delta(name, old[name][1] or None, "", _folder_time(base, name), name in index.extras))
    for name in moved:
        before = old[name][1] or None if name in old else ""
        digest, changed_ns = _hash(base + name, deadline, new) if index.scanned_ns else ("", _changed_at(base + name))
        racy = changed_ns > began - _RACY_NS and (digest or not index.scanned_ns)
        new.files[name] = (_RACY if racy else present[name], digest)
        # A by-product that is listed all at once has only been added to git.
        if index.scanned_ns and (name in old or name in extras or not matches(os.fsdecode(name), BY_PRODUCTS)):
            if name not in old and changed_ns < index.scanned_ns:  # it came with its folder, or was ignored until now
                changed_ns = _folder_time(base, name, every=True)
            deltas.append(Delta(name, before, digest or None, changed_ns, name in extras))
    if index.unfinished or not index.scanned_ns:
        _fill_in(base, new, deadline)
    return new, sorted(deltas, key=lambda delta: delta.time_ns)


def folders_of(root: str, index: Index) -> dict[bytes, tuple[int, bytes]]:
    """For `inbox.files_gone`. A folder that changed during the scan gets a time that matches nothing."""
    names: dict[bytes, list[bytes]] = {}
    for path in index.files:
        folder, slash, name = path.rpartition(b"/")
        names.setdefault(folder + slash, []).append(name)
    base = os.fsencode(root) + b"/"
    times = {folder: _changed_at(base + folder, modified=True) for folder in names}
    return {f: (times[f] if times[f] < index.scanned_ns - _RACY_NS else 0, b"/".join(names[f])) for f in names}


def _mark(path: bytes) -> int:
    """Positive for a file or link, and different whenever it has been touched; -1 for a folder; else 0."""
    try:
        found = os.lstat(path)
        mode = found.st_mode
        if mode & 0o170000 == stat.S_IFREG:
            return (
                hash((found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino, mode)) & 0xFFFFFFFFFFFFFFF | 1
            )
        if stat.S_ISLNK(mode):
            return hash((found.st_ctime_ns, found.st_ino, _changed_at(path))) & 0xFFFFFFFFFFFFFFF | 1
    except OSError:
        return 0
    return -1 if stat.S_ISDIR(mode) else 0


def _expand(base: bytes, names: list[bytes], marks: dict[bytes, int], deadline: float) -> list[bytes]:
    """Mark the files that are new, and add those of each submodule."""
    for name in names:  # it grows as submodules are found
        if name not in marks or marks[name] < 0:
            marks[name] = 0 if CACHES.search(name) else _mark(base + name)
            folder = name.rstrip(b"/")
            if marks[name] < 0 and is_own_checkout(base + folder):
                names += [folder + b"/" + inner for inner in Listing(base + folder, deadline).names()]
    return names


def _matching(root: str, globs: tuple[str, ...]) -> set[bytes]:
    if not globs:
        return set()
    import glob

    wanted = [g.removeprefix("./").strip("/") if "/" in g.rstrip("/") else f"**/{g.rstrip('/')}" for g in globs]
    patterns = [pattern for g in wanted if ".." not in g for pattern in (g, f"{g}/**")]
    found = (path for pattern in patterns for path in glob.iglob(pattern, root_dir=root, recursive=True))
    return {os.fsencode(path.replace(os.sep, "/")) for path in found if os.path.isfile(os.path.join(root, path))}


def _hash(path: bytes, deadline: float, index: Index) -> tuple[str, int]:
    """A digest of the content, whether it can be run, and where it leads if it is a link; and when it changed."""
    digest = blake2b(digest_size=10)
    try:
        if os.path.islink(path):
            digest.update(b"link " + os.readlink(path))
        if os.path.isfile(path):
            with open(path, "rb", buffering=0) as file:
                found = os.fstat(file.fileno())
                if found.st_size > MAX_HASHED_BYTES:
                    return "", _changed_at(path)
                digest.update(b"x" if found.st_mode & 0o100 else b"-")
                while block := file.read(1 << 20):
                    if time.monotonic() > deadline:
                        index.unfinished = True
                        return "", _changed_at(path)
                    digest.update(block)
    except OSError:
        return "", _changed_at(path)
    return digest.hexdigest(), _changed_at(path)


def _fill_in(base: bytes, index: Index, deadline: float) -> None:
    """Hash the files that no scan has reached, as far as the time allows."""
    for name, (mark, digest) in index.files.items():
        if time.monotonic() > deadline:
            index.unfinished = True
            return
        if not digest:
            digest = _hash(base + name, deadline, index)[0]
            if mark in (_RACY, _mark(base + name)):
                index.files[name] = (mark, digest)


def _changed_at(path: bytes, *, modified: bool = False) -> int:
    """The latest time at which it, or what it leads to, can have changed. No program can set this one back."""
    times = []
    for look in (os.lstat, os.stat):
        try:
            found = look(path)
        except OSError:
            continue
        times.append(found.st_mtime_ns if modified or os.name == "nt" else found.st_ctime_ns)
        if not stat.S_ISLNK(found.st_mode):
            break
    latest = max(times, default=0)
    # Some file systems keep only whole seconds, or pairs of them.
    return latest + 2 * _SECOND if latest and not modified and latest % _SECOND == 0 else latest


def _folder_time(base: bytes, name: bytes, *, every: bool = False) -> int:
    """When the nearest folder that is left above `name` last changed; with `every`, when any above it did."""
    latest = 0
    while name and (every or not latest):
        name = name.rpartition(b"/")[0]
        latest = max(latest, _changed_at(base + name))
    return latest
