"""Gives each run its reach among the packages of a workspace, and keeps their graph in step with the scans.

The graph is one record of the journal. A scan does not load it, but adds the files that changed to a second, small
record, the *backlog*. The backlog names the scan that it is complete up to. If that is not the scan before this one,
changes have been missed, and the graph is read afresh.

A project that has no manifest below its root, and no Go module, has neither record, and never loads `inputs`.
"""

import os
from typing import TYPE_CHECKING

from msgspec import DecodeError, Struct, msgpack
from msgspec.structs import replace

from stillgreen.core.checks.packages import MANIFESTS, PackagesFound
from stillgreen.core.events import CallResult, CheckRun
from stillgreen.core.settings import Settings
from stillgreen.live.journaled_state import JournaledState
from stillgreen.store import records
from stillgreen.store.journal import Journal
from stillgreen.util.paths import inside
from stillgreen.worktree.scan import Delta, Index

if TYPE_CHECKING:
    from stillgreen.inputs.workspace import Workspace

#: How long one sync may spend on manifests and imports, however many runs it records.
MAX_SECONDS = 1.5
_MAX_BACKLOG = 2000
_NESTED_MANIFESTS = tuple(f"/{name}".encode() for name in MANIFESTS)


class _Backlog(Struct):
    """The changes that the stored graph has not taken in."""

    scanned_ns: int = 0
    #: For each file, whether it is new.
    files: dict[bytes, bool] = {}


class _Readings:
    """What was read of each part's files, as records of the journal."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def get(self, part: str) -> bytes | None:
        return self._journal.get(records.PACKAGE_FILES + ascii(part))

    def put(self, part: str, body: bytes) -> None:
        self._journal.put(records.PACKAGE_FILES + ascii(part), body)


class ReachFinder:
    """Finds the reach of the runs that one sync records."""

    def __init__(self, journaled: JournaledState, settings: Settings) -> None:
        self._journaled = journaled
        self._settings = settings
        # The files as this sync's scan found them, if it was completed.
        self._index: Index | None = None
        # The backlog, once this sync has had to look at it. None if there is no graph that it could bring up to date.
        self._backlog: _Backlog | None = None
        self._workspace: Workspace | None = None

    def note_scan(self, old: Index, new: Index, deltas: list[Delta]) -> None:
        """Take in a completed scan."""
        self._index = new
        self._workspace = None
        if new is old:
            return
        backlog = self._backlog_at(old)
        self._backlog = None
        if backlog is None:
            return
        for delta in deltas:
            if delta.before != delta.after or not delta.after:
                backlog.files[delta.path] = backlog.files.get(delta.path, False) or delta.path not in old.files
        if len(old.files) + sum(delta.path not in old.files for delta in deltas) != len(new.files):
            backlog.files.update(dict.fromkeys(old.files.keys() - new.files.keys(), False))  # gone, or now ignored
        if len(backlog.files) <= _MAX_BACKLOG:
            self._keep_backlog(_Backlog(new.scanned_ns, backlog.files))

    def attach(self, result: CallResult) -> None:
        """Give each run of a result its reach, and the result any news of the packages."""
        state = self._journaled.state
        runs = [each for each in result.effects if isinstance(each, CheckRun) and _ran_within(each, state.root)]
        if not runs or self._index is None:
            return
        known = state.worktree.packages
        if not (self._settings.workspaces and _may_be_workspace(self._index)):
            if known.present or known.problem:
                result.packages = PackagesFound()
            return
        workspace = self._workspace or self._load(self._index)
        result.packages, packages = workspace.news_for(known)
        for run in runs:
            # A rule of the user's says what the inputs are, but not which packages were checked.
            reach = workspace.reach_of(run.scope, run.command, packages, with_inputs=run.input_rule is None)
            run.input_set = replace(run.inputs(state.root), reach=reach)
        if encoded := workspace.take_changes():
            self._journaled.journal.put(records.PACKAGE_GRAPH, encoded)
            self._keep_backlog(_Backlog(self._index.scanned_ns))

    def _load(self, index: Index) -> "Workspace":
        from stillgreen.inputs.workspace import Workspace

        journal = self._journaled.journal
        backlog = self._backlog_at(index)
        stored = journal.get(records.PACKAGE_GRAPH) if backlog else None
        if stored is None and journal.writable:
            journal.forget_records(records.PACKAGE_FILES, days=0)
        changed = {os.fsdecode(name): is_new for name, is_new in backlog.files.items()} if backlog else {}
        root = self._journaled.state.root
        self._workspace = Workspace(root, index, stored, changed, _Readings(journal), MAX_SECONDS)
        return self._workspace

    def _backlog_at(self, index: Index) -> _Backlog | None:
        """Return the backlog if it is complete up to the scan that made `index`."""
        backlog = self._backlog
        if backlog is None and (stored := self._journaled.journal.get(records.PACKAGE_BACKLOG)):
            try:
                backlog = msgpack.decode(stored, type=_Backlog)
            except DecodeError:
                return None
        return backlog if backlog and backlog.scanned_ns == index.scanned_ns else None

    def _keep_backlog(self, backlog: _Backlog) -> None:
        self._backlog = backlog  # where the journal cannot be written, this is the only copy
        self._journaled.journal.put(records.PACKAGE_BACKLOG, msgpack.encode(backlog))


def _ran_within(run: CheckRun, root: str) -> bool:
    return not run.checkout and inside(run.scope.directory, root)


def _may_be_workspace(index: Index) -> bool:
    return b"go.mod" in index.files or any(name.endswith(_NESTED_MANIFESTS) for name in index.files)
