"""Finds the checkout that each run of a call belongs to, by looking at the disk.

A session's hooks all go to one journal, wherever its commands go. A run in another checkout is recorded twice:

1. In the session's journal it is marked with that checkout. There it is never current, proves nothing and blocks
   nothing. The edits that the session is seen to make in that checkout are kept too, so that the gate can tell when
   a claim about the run is stale.
2. It is handed over to the other checkout's journal, whose own scan says how long it stays current.

A folder that is no checkout and is not scanned, such as an ignored copy of the project, gets only the former.
"""

import os

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import is_output
from stillgreen.core.checks.scope import Scope, target_paths
from stillgreen.core.events import CallResult, Change, CheckRun, ToolCall
from stillgreen.core.state import State
from stillgreen.live.changes import ChangeRecorder
from stillgreen.live.overlap import CallSpan
from stillgreen.util.locations import is_project, project_root, worktree_folder
from stillgreen.util.paths import inside

#: A folder with one of these was generated to build the sources above it, so a run there is a run on them.
_BUILD_TREE_FILES = ("CMakeCache.txt", "CTestTestfile.cmake", "build.ninja", "config.status")


class Handover(Struct):
    """A call that has been judged, with only those of its runs that belong to the checkout at `root`."""

    root: str
    call: ToolCall
    result: CallResult
    span: CallSpan


class Places:
    """Tells the project's own folders from all others, after a scan."""

    def __init__(self, state: State, changes: ChangeRecorder) -> None:
        self._state = state
        self._root = state.root
        self._changes = changes

    def place_of(self, scope: Scope) -> str:
        """Return the other checkout or unscanned folder that a check looks at, or "" for the project's own files."""
        folder = _real(scope.directory)
        if folder != self._root:
            return self._other_checkout(folder) or ("" if self._is_own(folder, scope) else folder)
        if not scope.targets:
            return ""
        targets = [_real(path) for path in target_paths(scope)]
        checkouts = {self._other_checkout(path) for path in targets}
        if len(checkouts) > 1:
            return ""
        checkout = checkouts.pop()
        return checkout if checkout and not self._changes.scans_files_in(checkout) else ""

    def mark(self, effects: tuple[CheckRun | Change, ...]) -> tuple[CheckRun | Change, ...]:
        """Mark each run that was made elsewhere, and each change to a place in which such a run is on record."""
        places = {check.run.checkout for check in self._state.worktree.checks.values()}
        marked: list[CheckRun | Change] = []
        for effect in effects:
            if isinstance(effect, CheckRun):
                effect.input_set = replace(effect.inputs(self._root), checkout=self.place_of(effect.scope))
                places.add(effect.checkout)
                marked.append(effect)
            else:
                marked.append(replace(effect, elsewhere=any(self._lies_in(effect.path, place) for place in places)))
        return tuple(marked)

    def _lies_in(self, path: str, place: str) -> bool:
        """A checkout may hold the project itself, whose files are not elsewhere."""
        if not place or not inside(path, place):
            return False
        return inside(place, self._root) or not inside(path, self._root)

    def _other_checkout(self, path: str) -> str:
        if not inside(path, self._root):
            found = _real(project_root(path))
            return found if _has_own_journal(found) else ""
        while path != self._root:
            if os.path.exists(f"{path}/.git"):
                return path
            path = os.path.dirname(path)
        return ""

    def _is_own(self, folder: str, scope: Scope) -> bool:
        """Say whether a run in a folder that is no other checkout's was on the files that the scan sees."""
        if not inside(folder, self._root):
            return False
        if self._changes.scans_files_in(folder):
            return True
        try:
            names = os.listdir(folder)
        except OSError:  # it is gone, or the command did not spell it out
            return False
        if scope.tool == "ctest" or any(name in _BUILD_TREE_FILES for name in names):
            return self._is_in_own_build_tree(folder)
        return all(map(is_output, names))  # it has no files of its own to run

    def _is_in_own_build_tree(self, folder: str) -> bool:
        """An unscanned copy of the project may have a build tree as well."""
        while not self._changes.scans_files_in(folder) and folder != self._root:
            if os.path.exists(f"{folder}/CMakeLists.txt") or os.path.exists(f"{folder}/meson.build"):
                return False
            folder = os.path.dirname(folder)
        return True


def handovers(call: ToolCall, result: CallResult, span: CallSpan, made: list[str]) -> list[Handover]:
    """Split off a marked result's runs in each other checkout. `made` are the checkouts that the call itself made."""
    runs = [effect for effect in result.effects if isinstance(effect, CheckRun)]
    split = []
    for root in dict.fromkeys(run.checkout for run in runs):
        if not root or not _has_own_journal(root):
            continue
        # The files of a new checkout are all new, and are the work of the command that made it.
        effects: list[CheckRun | Change] = [Change(root, "possible")] if root in map(_real, made) else []
        for effect in result.effects:
            if isinstance(effect, Change):
                effects.append(effect)
            elif effect.checkout == root and inside(folder := _real(effect.scope.directory), root):
                effects.append(replace(effect, scope=replace(effect.scope, directory=folder)))
        if any(isinstance(effect, CheckRun) for effect in effects):
            their_result = replace(result, effects=tuple(effects), signature=0, committed=False, publications=())
            split.append(Handover(root, replace(call, runs=(), acts=False), their_result, span))
    return split


def _has_own_journal(folder: str) -> bool:
    """Say whether a folder is a project's root, or has been watched as one."""
    return os.path.isdir(folder) and (is_project(folder) or os.path.isdir(worktree_folder(os.path.normpath(folder))))


def _real(path: str) -> str:
    return os.path.realpath(path.replace("\0", "")).replace(os.sep, "/")
