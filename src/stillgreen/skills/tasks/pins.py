"""Pins files to a milestone by their digest, so that a later change to them is noticed.

Digests are stored, so the files that a pattern stands for must not change between releases. They are those that a shell
would list: a glob starts at the project's root, only `**` crosses folders, and a hidden name counts only where the glob
spells out its dot.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest, sha256

from stillgreen.errors import ValidationError
from stillgreen.skills.tasks.records import Milestone
from stillgreen.util.globs import fixed_folder, matches

MAX_PINNED_FILES = 2000
_DIGEST_CHARS = 24


def changed_pins(milestone: Milestone, root: str) -> list[str]:
    """Return the milestone's patterns whose files are no longer as they were."""
    return [pattern for pattern, digest in milestone.files.items() if pin(root, pattern) != digest]


def pin(root: str, pattern: str) -> str | None:
    """Return one digest for a file, a folder or a glob within the project, or None if there is nothing there."""
    target = os.path.join(root, pattern)
    _require_within(root, pattern, [target])
    paths = sorted(path for path in _files_at(root, target) if "__pycache__" not in path)
    if len(paths) > MAX_PINNED_FILES:
        raise ValidationError(
            f"{pattern} has more than {MAX_PINNED_FILES:,} files. Name fewer, or give the step a check."
        )
    _require_within(root, pattern, paths)
    if not paths:
        return None
    digest = sha256()
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            digest.update(os.fsencode(os.path.relpath(path, root)) + file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_DIGEST_CHARS]


def _require_within(root: str, pattern: str, paths: list[str]) -> None:
    if not all(os.path.realpath(path).startswith(os.path.join(root, "")) for path in paths):
        raise ValidationError(f"{pattern} is not within the project, as written or through a link.")


def _files_at(root: str, target: str) -> Iterator[str]:
    if os.path.isfile(target):
        yield target
    elif os.path.isdir(target):
        yield from _files_under(target, math.inf, hidden=())
    else:
        yield from _files_matching(root, _from_root(root, target))


def _files_matching(root: str, glob: str) -> Iterator[str]:
    start = fixed_folder(f"/{glob}")
    parts = glob.removeprefix(start).lstrip("/").split("/")
    depth = math.inf if "**" in parts else len(parts)
    hidden = tuple(part for part in parts if part.startswith("."))
    for path in _files_under(os.path.join(root, start), depth, hidden):
        # A glob also matches what is inside a matching folder, so the file's own name is held to its last part.
        if matches(_from_root(root, path), (f"/{glob}",)) and matches(os.path.basename(path), (f"/{parts[-1]}",)):
            yield path


def _files_under(folder: str, depth: float, hidden: tuple[str, ...]) -> Iterator[str]:
    """Yield the files at most `depth` levels down. A name that starts with a dot must match one of `hidden`."""
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for name in names:
        if name.startswith(".") and not matches(name, hidden):
            continue
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            yield path
        elif depth > 1:
            yield from _files_under(path, depth - 1, hidden)


def _from_root(root: str, path: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")
