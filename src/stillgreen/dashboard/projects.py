"""Says which folders are one project, and gives each project and folder a name that no other has."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from stillgreen.util.locations import main_checkout

#: Where people and hosts keep linked worktrees: `app/.worktrees/a/b`, `app/.host/worktrees/a` and `app-worktrees/a`.
_WORKTREE_BELOW = re.compile(r"/\.worktrees/.+|/\.[\w-]+/worktrees/[^/]+$|[-.]worktrees/[^/]+$")


@lru_cache(maxsize=1)
def project_names(roots: frozenset[str]) -> dict[str, str]:
    """Map each folder to the name of its project.

    A folder on this machine belongs to its repository's main checkout. Of any other only the path is known, so it joins
    the project that has its name.
    """
    checkouts = {root: main_checkout(root) for root in roots if os.path.isabs(root) and os.path.isdir(root)}
    names = distinct_names(checkouts.values())
    elsewhere = {root: _ending(_WORKTREE_BELOW.sub("", root), 1) for root in roots - checkouts.keys()}
    return {root: names[checkout] for root, checkout in checkouts.items()} | elsewhere


def distinct_names(folders: Iterable[str]) -> dict[str, str]:
    """Name each folder by the shortest end of its path that tells it from the others."""
    names = {}
    unnamed = set(folders)
    length = 0
    while unnamed:
        length += 1
        endings = {folder: _ending(folder, length) for folder in unnamed}
        counts = Counter(endings.values())
        for folder, ending in endings.items():
            if counts[ending] == 1 or length > len(folder):
                names[folder] = ending
                unnamed.remove(folder)
    return names


def _ending(path: str, length: int) -> str:
    parts = [part for part in re.split(r"[\\/]", path) if part]
    return "/".join(parts[-length:]) or path
