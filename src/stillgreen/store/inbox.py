"""Hook payloads on their way to the journal, in a file each.

A payload is recorded exactly once, whenever a process is killed:

1. A file appears whole or not at all, under a name that sorts by time.
2. A sync notes the names that it has drained in the same transaction as their events.
3. The files are removed only after that transaction. One that outlives it is known by its name, and is skipped.

Every hook imports this. To post a payload it needs only built-in modules, and not even `util.files`, which would add
about 3% to the cost of most hooks.
"""

import marshal
import os
import time

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any

#: The folders of the worktree as last scanned, each with its time and its files.
FOLDERS_FILE = "folders"
_DRAFT_SUFFIX = ".part"
#: A draft of this age was left by a hook that was killed.
_DRAFT_SECONDS = 3600
_MARSHAL_VERSION = 4
#: Twelve calls, each with a hook before and after.
_RECENT_PAYLOADS = 24


def folder_of(store: str) -> str:
    """Return the inbox of the worktree whose data is in `store`."""
    return os.path.join(store, "inbox")


def post(store: str, host: str, payload: "dict[str, Any]", gone: "list[bytes] | None" = None, tag: str = "") -> str:
    """Leave a payload in the inbox, and return its name there, which ends in `tag`.

    `gone` is what `files_gone` gave just now.
    """
    record: dict[str, object] = {"host": host, "payload": payload}
    if gone is not None:
        record["gone"] = gone
    folder = folder_of(store)
    if not os.path.isdir(folder):
        from stillgreen.util.files import make_private

        make_private(folder)
    name = f"{_sortable(time.time_ns())}-{os.getpid()}{tag}"
    path = os.path.join(folder, name)
    with open(path + _DRAFT_SUFFIX, "wb", opener=_open_for_owner) as draft:
        draft.write(marshal.dumps(record, _MARSHAL_VERSION))
    os.replace(path + _DRAFT_SUFFIX, path)
    return name


def count_recent(store: str, tag: str) -> int:
    """Count the latest payloads that were posted with a tag."""
    latest = sorted(os.listdir(folder_of(store)))[-_RECENT_PAYLOADS:]
    return sum(name.endswith(tag) for name in latest)


def waiting(store: str) -> "list[str]":
    """List the names of the records in the inbox, oldest first, and clear abandoned drafts away."""
    try:
        names = sorted(os.listdir(folder_of(store)))
    except FileNotFoundError:
        return []
    abandoned_before = _sortable(time.time_ns() - _DRAFT_SECONDS * 10**9)
    discard(store, [name for name in names if name.endswith(_DRAFT_SUFFIX) and name < abandoned_before])
    return [name for name in names if not name.endswith(_DRAFT_SUFFIX)]


def read(store: str, name: str) -> "tuple[Any, int]":
    """Return a record, and when it was written by the clock that stamps files, which lags the ordinary one."""
    with open(os.path.join(folder_of(store), name), "rb") as file:
        return marshal.loads(file.read()), os.fstat(file.fileno()).st_mtime_ns


def discard(store: str, names: "list[str]") -> None:
    """Remove records from the inbox."""
    from stillgreen.util.files import remove_if_possible

    for name in names:
        remove_if_possible(os.path.join(folder_of(store), name))


def files_gone(store: str, root: str) -> "list[bytes]":
    """List the files deleted since the last scan.

    A deleted file has no timestamp, so only a look before each command can tell that it was not that command's doing.
    """
    try:
        with open(os.path.join(store, FOLDERS_FILE), "rb") as file:
            folders = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        return []
    base = os.fsencode(root) + b"/"
    gone = []
    for folder, (modified_ns, names) in folders.items():
        try:
            if os.stat(base + folder).st_mtime_ns == modified_ns:
                continue
            present = set(os.listdir(base + folder))
        except OSError:
            present = set()
        gone += [folder + name for name in names.split(b"/") if name not in present]
    return gone


def _open_for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _sortable(time_ns: int) -> str:
    return f"{time_ns:020d}"
