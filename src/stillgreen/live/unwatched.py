"""Finds what stillgreen and the hosts write inside a project, as they do when that is the home folder."""

import os

from stillgreen.util.locations import data_folder
from stillgreen.util.paths import inside
from stillgreen.witness.folders import records_folder, scripts_folder


def unwatched_places(root: str) -> tuple[bytes, ...]:
    """Return the files and folders below `root` that change with every event, and are no part of its content."""
    data = data_folder()
    # The data folder may be the root itself, which leaves only its busy parts to be named.
    places = [data, os.path.join(data, "worktrees"), scripts_folder(), records_folder() or data]
    if inside(_real(os.path.expanduser("~")), root):
        from stillgreen.hosts.places import users_places

        places += users_places()
    below = {place for place in map(_real, places) if inside(place, root) and place != root}
    return tuple(os.fsencode(place) for place in sorted(below))


def _real(path: str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")
