"""Lists the files that make up a worktree.

They are what git tracks or would add, and `.env*`. By-products are left out unless they are tracked, since projects
often forget to ignore them. The user's `also` globs add further files.
"""

import os
import time

from msgspec import Struct

from stillgreen.core.checks.path_kinds import classify, is_output, output_globs
from stillgreen.util.globs import fixed_folder, matches
from stillgreen.worktree.git import GitCommand, OutOfTime, git_folder

#: Without git, nothing says which files matter. A folder with more than this is no project, and would slow every hook.
MAX_FILES_WITHOUT_GIT = 100_000
_LIST_FILES = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
# Files named `.env*` are wanted even if they are ignored, and folders so named, which are virtual environments, not.
_ENV_RULES = ["!.env*", ".env*/"]
_VERSION_CONTROL = (".git", ".hg", ".svn")
# Version 4 of git's index shortens each path by what it shares with the one before.
_PLAIN_INDEX_HEADERS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")


class Selection(Struct, frozen=True):
    """What to list beyond the usual, and what to leave out."""

    #: Files that are wanted even if git ignores them.
    extra_globs: tuple[str, ...] = ()
    #: Folders that hold our own settings or a host's, from the top.
    settings_folders: tuple[str, ...] = ()
    #: Full paths of files and folders that are left out whatever git or a glob says.
    unwatched: tuple[bytes, ...] = ()

    def is_unwatched(self, path: bytes) -> bool:
        """Say whether a full path is one of `unwatched`, or lies below one."""
        return any(path == place or path.startswith(place + b"/") for place in self.unwatched)

    def leaves_out(self, name: str) -> bool:
        """Say whether a file or folder is left out unless git tracks it."""
        return is_output(name) or any(f"{name}/".startswith(f"{folder}/") for folder in self.settings_folders)


class Listing:
    """The files of one checkout. It starts git at once, which works while the caller looks at the known files."""

    def __init__(self, root: bytes, selection: Selection, deadline: float) -> None:
        self._root = root
        self._selection = selection
        self._deadline = deadline
        self._git = None
        if os.path.exists(root + b"/.git"):
            rules = [*_ENV_RULES, *output_globs(), *(f"/{folder}/" for folder in selection.settings_folders)]
            self._git = GitCommand(os.fsdecode(root), _LIST_FILES + [f"--exclude={rule}" for rule in rules])

    def names(self) -> list[bytes]:
        """Return paths from the root. A submodule or nested checkout is listed as its folder. Raises OutOfTime."""
        output = self._git.output(self._deadline) if self._git else None
        if output is None:
            return self._walk()
        return output.split(b"\0")[:-1]

    def _walk(self) -> list[bytes]:
        """List the files without git: there is no repository, git is missing, or it refuses this one."""
        found = []
        git_index = _read_git_index(self._root) if self._git else b""
        folders = [b""]
        while folders:
            folder = folders.pop()
            for entry in _entries(self._root + b"/" + folder, self._deadline):
                name = folder + entry.name
                is_folder = entry.is_dir(follow_symlinks=False)
                spelled = name + b"/" if is_folder else name
                if os.fsdecode(entry.name) in _VERSION_CONTROL or entry.path in self._selection.unwatched:
                    continue
                if self._selection.leaves_out(os.fsdecode(spelled)) and not _may_be_tracked(spelled, git_index):
                    continue
                if is_folder and not os.path.exists(entry.path + b"/.git"):
                    folders.append(name + b"/")
                else:
                    found.append(name)
            if len(found) > MAX_FILES_WITHOUT_GIT:
                raise OutOfTime
        return found


def files_matching(root: bytes, globs: tuple[str, ...], deadline: float) -> set[bytes]:
    """Return the files that `globs` choose, whatever git says of them. Raises OutOfTime."""
    starts = {fixed_folder(glob) for glob in globs if not glob.startswith("!")}
    pending = [os.fsencode(start) for start in starts if ".." not in start.split("/")]
    found = set()
    while pending:
        name = pending.pop()
        path = root + b"/" + name
        if os.path.isfile(path):
            if matches(os.fsdecode(name), globs):
                found.add(name)
        elif not _leads_back(path):
            prefix = name + b"/" if name else b""
            entries = _entries(path, deadline)
            pending += [prefix + entry.name for entry in entries if not _is_unasked_cache(entry, globs)]
    return found


def is_own_checkout(folder: bytes) -> bool:
    """Say whether a folder is a submodule or a nested repository. A linked worktree is another agent's place."""
    try:
        with open(folder + b"/.git", "rb") as file:
            pointer = file.read(4096)
    except OSError:
        return os.path.isdir(folder + b"/.git")
    return b"/worktrees/" not in pointer.rpartition(b"/modules/")[2]


def _read_git_index(root: bytes) -> bytes | None:
    """Return git's index, or None if it cannot be read or does not spell out every path."""
    folder = git_folder(root)
    try:
        names = os.listdir(folder)
        if b"index" not in names:
            return b""
        with open(folder + b"/index", "rb") as file:
            index = file.read()
    except (OSError, ValueError):
        return None
    is_split = any(name.startswith(b"sharedindex.") for name in names)
    return index if index.startswith(_PLAIN_INDEX_HEADERS) and not is_split else None


def _may_be_tracked(name: bytes, git_index: bytes | None) -> bool:
    """Look for a path among the bytes of git's index. A false find only makes a check stale too soon."""
    if git_index is None:
        return classify(os.fsdecode(name)) != "cache"
    return name in git_index


def _entries(folder: bytes, deadline: float) -> list[os.DirEntry[bytes]]:
    if time.monotonic() > deadline:
        raise OutOfTime
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _leads_back(path: bytes) -> bool:
    """Say whether a path is a link to a folder that it lies in, however it was reached. To follow it has no end."""
    if not os.path.islink(path):
        return False
    target = os.path.realpath(path)
    above = os.path.dirname(path)
    while above != os.path.dirname(above):
        if os.path.realpath(above) == target:
            return True
        above = os.path.dirname(above)
    return target == above


def _is_unasked_cache(entry: os.DirEntry[bytes], globs: tuple[str, ...]) -> bool:
    """Say whether an entry is a hidden folder such as `.git` or `.venv`, which is searched only if a glob names it."""
    if not entry.name.startswith(b".") or not entry.is_dir():
        return False
    name = os.fsdecode(entry.name)
    return classify(name) == "cache" and not any(name in glob for glob in globs)
