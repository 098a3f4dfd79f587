"""Keeps the files that name this machine's paths out of git, by a block of lines in the repository's `info/exclude`.

That file is never committed, and holds for all of the repository's worktrees.
"""

import os
import re
from functools import partial

from stillgreen.errors import InputError
from stillgreen.install.edits import Edit, plan_edit, read_settings, restored
from stillgreen.util.locations import main_checkout
from stillgreen.worktree.git import ask_git

_BEGIN = "# stillgreen: these name paths of this machine"
_END = "# stillgreen: end"
_BLOCK = re.compile(rf"^{_BEGIN}\r?\n(.*?)^{_END}(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_GLOB_CHARACTER = re.compile(r"[\\*?\[]")


def plan_exclusion(root: str, edits: list[Edit]) -> list[Edit]:
    """Plan to hide the files that `edits` make local, and to show again those that they make fit to commit."""
    local = {edit.path for edit in edits if edit.is_local}
    shared = {edit.path for edit in edits if edit.is_shared} - local
    return _plan(root, hidden=local - tracked_files(root, local), shown=shared)


def plan_exclusion_removal(root: str, removals: list[Edit]) -> list[Edit]:
    """Plan to show again the files that `removals` leave with nothing of ours, in any worktree."""
    contents = {edit.path: edit.after for edit in removals}
    names = {name for path in contents if (name := _name_in_checkout(root, path))}
    others = _worktrees(root) if names else []
    in_use = {name for name in names for top in others if _has_ours(os.path.join(top, name), contents)}
    shown = {path for path in contents if _name_in_checkout(root, path) not in in_use}
    edits = _plan(root, hidden=set(), shown=shown)
    is_block_gone = all(_BEGIN.encode() not in (edit.after or b"") for edit in edits)
    return restored(edits) if is_block_gone else edits


def tracked_files(root: str, paths: set[str]) -> set[str]:
    """Return those of `paths` that git tracks, and which nothing in `info/exclude` can therefore hide."""
    return {path for path in paths if _ask_about(root, path, ["ls-files", "--"], magic=":(literal)")}


def is_ignored(root: str, path: str) -> bool:
    """Say whether a rule makes git pass over a file."""
    return _ask_about(root, path, ["check-ignore", "--"])


def is_in_repository(root: str) -> bool:
    """Say whether a project is a checkout, or a folder of one."""
    return bool(_ask(root, "rev-parse", "--show-toplevel"))


def _plan(root: str, *, hidden: set[str], shown: set[str]) -> list[Edit]:
    common = _ask(root, "rev-parse", "--git-common-dir")
    path = os.path.realpath(os.path.join(root, common, "info", "exclude"))
    if not (common and _is_writable(path)):
        return []
    change = partial(_with_lines, added=_lines_for(root, hidden), dropped=_lines_for(root, shown))
    edit = plan_edit("git", path, change, undo=lambda text: _BLOCK.sub("", text))
    return [] if edit.action == "unchanged" else [edit]


def _with_lines(text: str, added: set[str], dropped: set[str]) -> str:
    block = _BLOCK.search(text)
    present = set(block[1].splitlines()) if block else set()
    wanted = (present | added) - dropped
    if wanted == present:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    written = newline.join([_BEGIN, *sorted(wanted), _END, ""]) if wanted else ""
    if block:
        return text[: block.start()] + written + text[block.end() :]
    if text and not text.endswith("\n"):
        text += newline
    return text + written


def _lines_for(root: str, paths: set[str]) -> set[str]:
    names = filter(None, (_name_in_checkout(root, path) for path in paths))
    return {"/" + _GLOB_CHARACTER.sub(r"\\\g<0>", name) for name in names if "\n" not in name}


def _name_in_checkout(root: str, path: str) -> str:
    """Return a file's path from the top of the checkout, be that this one or the main one; "" if it is in neither."""
    for folder in (root, main_checkout(root)):
        if path.startswith(folder + os.sep):
            return _ask(folder, "rev-parse", "--show-prefix") + path[len(folder) + 1 :].replace(os.sep, "/")
    return ""


def _worktrees(root: str) -> list[str]:
    lines = _ask(root, "worktree", "list", "--porcelain").splitlines()
    return [os.path.normpath(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def _has_ours(path: str, planned: dict[str, bytes | None]) -> bool:
    path = os.path.normpath(path)
    try:
        content = planned[path] if path in planned else read_settings(path).data
    except InputError:
        return True
    return b"stillgreen" in (content or b"").replace(b"\0", b"")  # it may be in UTF-16


def _is_writable(path: str) -> bool:
    """Say whether a file could be replaced. A sandbox may allow no writes below `.git`."""
    folder = os.path.dirname(path)
    return os.access(folder, os.W_OK) if os.path.exists(folder) else _is_writable(folder)


def _ask_about(root: str, path: str, arguments: list[str], magic: str = "") -> bool:
    folder = root if path.startswith(root + os.sep) else main_checkout(root)
    return bool(ask_git(folder, [*arguments, magic + path]))


def _ask(root: str, *arguments: str) -> str:
    return os.fsdecode(ask_git(root, list(arguments)) or b"").rstrip("\r\n")
