"""Keeps secrets in files' paths out of the stored index.

Such a path is stored redacted. When the index is loaded, the file is found again by redacting the names in its folder.
One that is not found keeps its redacted path, and so the scan takes it for deleted, as it is.
"""

import os
from collections.abc import Callable

from msgspec.structs import replace

from stillgreen.util.redact import REDACTED, redact_path
from stillgreen.worktree.scan import Index


def note_secret_paths(old: Index, new: Index) -> None:
    """Fill in `new.with_secrets`. Only the paths that `old` has not cleared are searched."""
    unseen = new.files.keys() if old.with_secrets is None else new.files.keys() - old.files.keys()
    known = {path for path in old.with_secrets or () if path in new.files}
    new.with_secrets = known | {path for path in unseen if _redacted(path) != path}


def concealed(index: Index) -> Index:
    """Return an index as it is stored."""
    return _renamed(index, _redacted)


def revealed(stored: Index, root: str) -> Index:
    """Return a stored index with the paths that its files have on disk."""
    base = os.fsencode(root) + b"/"
    listings: dict[bytes, dict[bytes, bytes]] = {}

    def on_disk(path: bytes) -> bytes:
        found = b""
        for part in path.split(b"/"):
            is_redacted = REDACTED.encode() in part
            if is_redacted and found not in listings:
                listings[found] = _names_by_redacted(base + found)
            found += (listings[found].get(part, part) if is_redacted else part) + b"/"
        return found[:-1]

    return _renamed(stored, on_disk)


def _renamed(index: Index, rename: Callable[[bytes], bytes]) -> Index:
    if not index.with_secrets:
        return index
    names = {path: rename(path) for path in index.with_secrets}
    return replace(
        index,
        files={names.get(path, path): entry for path, entry in index.files.items()},
        extras={names.get(path, path) for path in index.extras},
        with_secrets=set(names.values()),
    )


def _redacted(path: bytes) -> bytes:
    return os.fsencode(redact_path(os.fsdecode(path)))


def _names_by_redacted(folder: bytes) -> dict[bytes, bytes]:
    try:
        return {_redacted(name): name for name in os.listdir(folder)}
    except OSError:
        return {}
