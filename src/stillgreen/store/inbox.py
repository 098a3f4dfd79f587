"""Hook payloads on their way to the journal: a file each, which appears whole or not at all.

Every hook imports this, so it uses only built-in modules.
"""

import marshal
import os
import time

from stillgreen.util.files import make_private, write_private

#: The folders of the worktree as last scanned, each with its time and its files.
FOLDERS_FILE = "folders"
_DRAFT_SECONDS = 3600


def post(store: str, record: "dict[str, object]") -> str:
    folder = os.path.join(store, "inbox")
    make_private(folder)
    name = f"{time.time_ns():020d}-{os.getpid()}"
    path = os.path.join(folder, name)
    write_private(f"{path}.part", marshal.dumps(record, 4))
    os.replace(f"{path}.part", path)
    return name


def waiting(store: str) -> "list[str]":
    try:
        names = sorted(os.listdir(os.path.join(store, "inbox")))
    except FileNotFoundError:
        return []
    abandoned = f"{time.time_ns() - _DRAFT_SECONDS * 10**9:020d}"
    discard(store, [name for name in names if name.endswith(".part") and name < abandoned])
    return [name for name in names if not name.endswith(".part")]


def read(store: str, name: str) -> "tuple[object, int]":
    """The record, and when it was written by the clock that stamps files, which lags the ordinary one."""
    with open(os.path.join(store, "inbox", name), "rb") as file:
        return marshal.loads(file.read()), os.fstat(file.fileno()).st_mtime_ns


def discard(store: str, names: "list[str]") -> None:
    for name in names:
        try:  # noqa: SIM105  (`contextlib` is slow to import)
            os.unlink(os.path.join(store, "inbox", name))
        except OSError:
            pass


def files_gone(store: str, root: str) -> "list[bytes]":
    """Files deleted since the last scan. A deletion leaves no time behind, so it is noted before a command."""
    try:
        with open(os.path.join(store, FOLDERS_FILE), "rb") as file:
            folders = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        return []
    gone, base = [], os.fsencode(root) + b"/"
    for folder, (modified, names) in folders.items():
        try:
            if os.stat(base + folder).st_mtime_ns == modified:
                continue
            present = set(os.listdir(base + folder))
        except OSError:
            present = set()
        gone += [folder + name for name in names.split(b"/") if name not in present]
    return gone
