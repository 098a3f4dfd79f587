"""Yokodori's manifest of an initial context, and the names under which that context is sent."""

import os

from stillgreen.errors import InputError
from stillgreen.util.locations import YOKODORI_FILE

#: A context that is compiled from its manifest has this title, and so has the bytes that Yokodori gives it.
TITLE = "Yokodori"
#: Its section of the system prompt. We use the same name, so that with both installed the context is sent once.
SECTION = "yokodori_initial_context"


def nearest_manifest(folder: str, root: str) -> tuple[str, str] | None:
    """Find the manifest at or above `folder`, but not above `root`. Return its path, and the folder that it is for."""
    while True:
        path = os.path.join(folder, YOKODORI_FILE)
        if os.path.lexists(path):
            return path, folder
        parent = os.path.dirname(folder)
        if folder in (root, parent):
            return None
        folder = parent


def entries_in(document: object, path: str) -> object:
    """Return the entries of a decoded manifest, which are not checked here. Raises InputError."""
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold an object with `version` and `context`.")
    version = document.get("version")
    if version != 1 or version is True:
        raise InputError(f"{path}: `version` must be 1.")
    return document.get("context")
