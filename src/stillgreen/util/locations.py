"""Where things are on this machine. Every hook imports this, so it needs nothing but `os`."""

import os
import sys

PROJECT_FILE = os.path.join(".stillgreen", "config.toml")
YOKODORI_FILE = os.path.join(".yokodori", "instruct.json")


def data_folder() -> str:
    return _own_folder("XDG_STATE_HOME", "~/.local/state")


def user_config_file() -> str:
    return os.path.join(_own_folder("XDG_CONFIG_HOME", "~/.config"), "config.toml")


def _own_folder(variable: str, usual: str) -> str:
    if home := os.environ.get("STILLGREEN_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    if sys.platform == "win32":
        variable, usual = "LOCALAPPDATA", "~/AppData/Local"
    elif sys.platform == "darwin":
        usual = "~/Library/Application Support"
    return os.path.join(os.path.expanduser(os.environ.get(variable) or usual), "stillgreen")


def project_root(start: str) -> str:
    """The nearest folder at or above `start` that is a checkout, has our config or was set up.

    Failing that, the nearest with a Yokodori manifest; else `start`.
    """
    folder = start = os.path.realpath(start)
    fallback = ""
    while not any(os.path.exists(os.path.join(folder, mark)) for mark in (".git", PROJECT_FILE)):
        if os.path.exists(os.path.join(worktree_folder(folder), "set-up")):
            break
        if not fallback and os.path.lexists(os.path.join(folder, YOKODORI_FILE)):
            fallback = folder
        folder, name = os.path.split(folder)
        if not name:
            return fallback or start
    return folder


def worktree_folder(root: str) -> str:
    """Where one worktree's journal and inbox are kept."""
    digest = 0xCBF29CE484222325
    for byte in os.fsencode(root):  # FNV-1a, since `hashlib` takes longer to import than a hook may
        digest = (digest ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return os.path.join(data_folder(), "worktrees", f"{os.path.basename(root)[:40]}-{digest:016x}")


def context_mark(root: str) -> str:
    """Exists once a session here has had an initial context, which it keeps even if the manifest goes."""
    return os.path.join(worktree_folder(root), "has-context")


def projection_mark(root: str) -> str:
    """Exists while projection is on, which a hook cannot afford to read from the settings."""
    return os.path.join(worktree_folder(root), "projecting")


def lease_mark(root: str) -> str:
    """Exists while the write lease is on."""
    return os.path.join(worktree_folder(root), "leasing")
