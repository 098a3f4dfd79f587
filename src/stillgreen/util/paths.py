"""Paths as text. A transcript may come from another machine, so the disk is never asked."""

import re
from functools import lru_cache
from posixpath import normpath

#: A user's home folder, on each of the three systems.
HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)|[A-Za-z]:/Users/[^/]+")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
#: Compiled on first use, which only a session on Windows makes.
_DRIVE_AS_FOLDER = r"(?:/cygdrive)?/([A-Za-z])(?:/|$)"


@lru_cache(1024)
def resolve(directory: str, path: str) -> str:
    """Return `path` as seen from `directory`, normalised, with forward slashes."""
    is_windows = _DRIVE.match(path) or "\\" in directory or directory[1:2] == ":"
    if is_windows:
        path = path.replace("\\", "/")
        directory = directory.replace("\\", "/")
        path = _with_drive(path)
    if path == "~" or path.startswith("~/"):
        home = HOME.match(directory)
        if home:
            path = home[0] + path[1:]
    elif directory and not path.startswith("/") and not _has_drive(path):
        path = f"{directory}/{path}"
    if _has_drive(path):
        path = path[0].upper() + path[1:]
    # On macOS, /private/tmp and /tmp are two names for one folder.
    if path.startswith(("/private/tmp", "/private/var")):
        path = path.removeprefix("/private")
    return normpath(path)


def _with_drive(path: str) -> str:
    """Return `d:/shop` for `/d/shop`, as Git Bash spells it, or for Cygwin's `/cygdrive/d/shop`."""
    spelt = re.match(_DRIVE_AS_FOLDER, path)
    return f"{spelt[1]}:/{path[spelt.end() :]}" if spelt else path


def _has_drive(path: str) -> bool:
    return path[1:3] == ":/"


@lru_cache(4096)
def inside(path: str, directory: str) -> bool:
    """Say whether `path` is `directory` or lies below it. On a Windows drive, case does not count."""
    if directory == ".":  # the project's place is not recorded, so relative paths are its own
        return not path.startswith(("/", "~", "../"))
    if not path.startswith(directory) and not _starts_in_any_case(path, directory):
        return False
    return len(path) == len(directory) or path[len(directory)] == "/" or directory == "/"


def _starts_in_any_case(path: str, directory: str) -> bool:
    return directory[1:2] == ":" and path[: len(directory)].lower() == directory.lower()


@lru_cache(4096)
def relative(path: str, root: str) -> str:
    """Return `path` from `root` if it lies inside, else unchanged."""
    if root == "." or not inside(path, root):
        return path
    return path[len(root) :].lstrip("/") or "."
