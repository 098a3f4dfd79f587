"""Paths as text. A transcript may come from another machine, so the disk is never asked."""

import re
from functools import lru_cache
from posixpath import normpath

from stillgreen.util.windows_paths import (
    has_drive,
    in_spelling_of,
    is_windows,
    resolve_on_windows,
    respelt,
    starts_in_any_case,
)

#: A user's home folder, on each of the three systems.
HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)|[A-Za-z]:/Users/[^/]+")
#: On macOS these are two names for the same folders.
_LINKS_ON_MACOS = ("/tmp/", "/var/")
_LINKED_ON_MACOS = ("/private/tmp/", "/private/var/")
#: There, as on Windows, neither case nor the way in which an accent is encoded tells two names apart.
_HOMES_ON_MACOS = "/Users/"


@lru_cache(1024)
def resolve(directory: str, path: str) -> str:
    """Return `path` as seen from `directory`, normalised, with forward slashes."""
    on_windows = is_windows(directory) or has_drive(path) or path.startswith("\\\\")
    if on_windows:
        path = path.replace("\\", "/")
    is_from_home = path == "~" or path.startswith("~/")
    if is_from_home:
        home = HOME.match(respelt(directory) if on_windows else directory)
        if home is None:
            return normpath(path)
        path = home[0] + path[1:]
    if on_windows:
        return resolve_on_windows(directory, path)
    if directory and not path.startswith("/"):
        path = f"{directory}/{path}"
    path = normpath(path)
    if f"{path}/".startswith(_LINKS_ON_MACOS + _LINKED_ON_MACOS):
        is_spelt_in_full = directory.startswith(_LINKED_ON_MACOS)
        return ("/private" if is_spelt_in_full else "") + path.removeprefix("/private")
    if directory.startswith(_HOMES_ON_MACOS) and not path.startswith(directory):
        return in_spelling_of(directory, path)
    return path


@lru_cache(4096)
def inside(path: str, directory: str) -> bool:
    """Say whether `path` is `directory` or lies below it. On Windows, case does not count."""
    if directory == ".":  # the project's place is not recorded, so relative paths are its own
        return not path.startswith(("/", "~", "../"))
    if not path.startswith(directory):
        path = _for_windows(path, directory)
        if not starts_in_any_case(path, directory):
            return False
    return len(path) == len(directory) or path[len(directory)] == "/" or directory == "/"


@lru_cache(4096)
def relative(path: str, root: str) -> str:
    """Return `path` from `root` if it lies inside, else unchanged."""
    if root == "." or not inside(path, root):
        return path
    return _for_windows(path, root)[len(root) :].lstrip("/") or "."


def _for_windows(path: str, root: str) -> str:
    """After a `cd /tmp` in Git Bash or WSL, only the project's root shows that `/d/shop` is on a drive."""
    return respelt(path) if has_drive(root) else path
