"""Where things are on this machine. Every hook imports this, so it needs nothing but `os`.

A mark is an empty file in a worktree's folder. It tells a hook, or the shell guard before it, something that would
cost too much to read from the settings or the journal.
"""

import os
import sys

HOME_VARIABLE = "STILLGREEN_HOME"
PROJECT_FILE = os.path.join(".stillgreen", "config.toml")
#: Where Yokodori keeps a manifest. It is named here, with our own places, because every hook looks for it.
YOKODORI_FOLDER = ".yokodori"
YOKODORI_FILE = os.path.join(YOKODORI_FOLDER, "instruct.json")

_FNV_OFFSET = 0xCBF29CE484222325
_FNV_PRIME = 0x100000001B3
_64_BITS = 0xFFFFFFFFFFFFFFFF
_NAME_CHARS = 40


def chosen_home() -> str:
    """Return the folder that STILLGREEN_HOME names for our data and settings, or "" if it is not set."""
    home = os.environ.get(HOME_VARIABLE)
    return os.path.abspath(os.path.expanduser(home)) if home else ""


def adopt_home(home: str) -> None:
    """Use the folder that was chosen when a command was installed, unless the environment names one."""
    if home:
        os.environ.setdefault(HOME_VARIABLE, home)


def data_folder() -> str:
    """Return the folder that holds all that we record."""
    return chosen_home() or _platform_folder("XDG_STATE_HOME", "~/.local/state")


def user_config_file() -> str:
    """Return the path of the user's own settings."""
    folder = chosen_home() or _platform_folder("XDG_CONFIG_HOME", "~/.config")
    return os.path.join(folder, "config.toml")


def _platform_folder(variable: str, usual: str) -> str:
    if sys.platform == "win32":
        variable = "LOCALAPPDATA"
        usual = "~/AppData/Local"
    elif sys.platform == "darwin":
        usual = "~/Library/Application Support"
    return os.path.join(os.path.expanduser(os.environ.get(variable) or usual), "stillgreen")


def project_root(start: str) -> str:
    """Return the nearest folder at or above `start` that is a checkout, has our config or was set up.

    Failing that, return the nearest with a Yokodori manifest, or else `start`. A repository that ignores everything,
    as one for the dotfiles of a home folder does, is passed over unless it has files in `start`.
    """
    start = os.path.realpath(start)
    folder = start
    nearest_with_manifest = ""
    while not is_project(folder, start):
        if not nearest_with_manifest and os.path.lexists(os.path.join(folder, YOKODORI_FILE)):
            nearest_with_manifest = folder
        folder, name = os.path.split(folder)
        if not name:
            return nearest_with_manifest or start
    return folder


def is_project(folder: str, start: str = "") -> bool:
    """Say whether a folder is a project's root; with `start`, whether it is the root for that folder below it."""
    if os.path.exists(os.path.join(folder, ".git")) and not _disowns(folder, start[len(folder) :]):
        return True
    return os.path.exists(os.path.join(folder, PROJECT_FILE)) or os.path.exists(set_up_mark(folder))


def main_checkout(root: str) -> str:
    """Return the main checkout of the repository of which `root` is a linked worktree, or else `root`."""
    pointer = os.fsdecode(_content(root, ".git")).strip()
    if not pointer.startswith("gitdir:") or "\0" in pointer:
        return root
    own_folder = os.path.join(root, pointer.removeprefix("gitdir:").strip())
    # A submodule has no such file, and the common folder of a bare repository has another name.
    common = os.fsdecode(_content(own_folder, "commondir")).strip()
    if not common or "\0" in common:
        return root
    main, name = os.path.split(os.path.realpath(os.path.join(own_folder, common)))
    return main if name == ".git" else root


def project_config_file(root: str) -> str:
    """Return the path of a project's settings. A linked worktree that has none has its main checkout's."""
    own = os.path.join(root, PROJECT_FILE)
    if os.path.exists(own):
        return own
    inherited = os.path.join(main_checkout(root), PROJECT_FILE)
    return inherited if os.path.exists(inherited) else own


def _disowns(repository: str, below: str) -> bool:
    """Say whether a repository ignores `*`, with no exception for the folder `below` it and no tracked file there."""
    folder = os.fsencode(below.replace(os.sep, "/")).strip(b"/")
    if not folder:
        return False
    rules = [*_content(repository, ".gitignore").splitlines(), *_content(repository, ".git/info/exclude").splitlines()]
    if b"*" not in rules and b"/*" not in rules:
        return False
    for rule in rules:
        top = rule.lstrip(b"!/").partition(b"/")[0].strip()
        if rule.startswith(b"!") and (top == folder.partition(b"/")[0] or b"*" in top or b"?" in top or b"[" in top):
            return False
    return folder + b"/" not in _content(repository, ".git/index")


def _content(folder: str, name: str) -> bytes:
    path = os.path.join(folder, name)
    if not os.path.isfile(path):  # a pipe would never answer
        return b""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def worktree_folder(root: str) -> str:
    """Return the folder in which one worktree's journal and inbox are kept."""
    if sys.platform == "win32":
        root = os.path.realpath(root)  # one spelling, whichever slashes and letter case it came with
    digest = _FNV_OFFSET
    for byte in os.fsencode(root):  # FNV-1a, since `hashlib` takes longer to import than a hook may
        digest = (digest ^ byte) * _FNV_PRIME & _64_BITS
    return os.path.join(data_folder(), "worktrees", f"{os.path.basename(root)[:_NAME_CHARS]}-{digest:016x}")


def set_up_mark(root: str) -> str:
    """Return the file that `init` leaves, which makes a folder a project even if it is no checkout."""
    return os.path.join(worktree_folder(root), "set-up")


def context_mark(root: str) -> str:
    """Return the mark that a session here has had an initial context, which it keeps even if the manifest goes."""
    return os.path.join(worktree_folder(root), "has-context")


def projection_mark(root: str) -> str:
    """Return the mark that exists while projection is on."""
    return os.path.join(worktree_folder(root), "projecting")


def lease_mark(root: str) -> str:
    """Return the mark that exists while the write lease is on."""
    return os.path.join(worktree_folder(root), "leasing")


def owed_mark(root: str, session_id: str) -> str:
    """Return the mark that exists while a session waits for its brief or its initial context."""
    name = "".join(character for character in session_id[-_NAME_CHARS:] if character.isalnum())
    return os.path.join(worktree_folder(root), f"owed-{name}")


def may_have_context(root: str, cwd: str) -> bool:
    """Say whether there is any sign of an initial context for a session that works in `cwd`."""
    signs = (
        context_mark(root),
        project_config_file(root),
        os.path.join(root, YOKODORI_FOLDER),
        os.path.join(cwd, YOKODORI_FOLDER),
    )
    return any(map(os.path.exists, signs))
