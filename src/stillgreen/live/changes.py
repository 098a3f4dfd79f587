"""Turns scans of the worktree into events, each placed by the time at which its files changed."""

import marshal
import os
import time
from contextlib import suppress

from msgspec import DecodeError, msgpack

from stillgreen.core.events import Change, FileChange, Snapshot
from stillgreen.core.settings import Settings
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.overlap import FileActivity
from stillgreen.store.inbox import FOLDERS_FILE
from stillgreen.util.files import write_private
from stillgreen.util.locations import worktree_folder
from stillgreen.util.redact import redact
from stillgreen.worktree.listing import OutOfTime
from stillgreen.worktree.scan import Delta, Index, folders_of, scan

#: More changes at once than this are not named; every check is then stale until it is run again.
MAX_NAMED = 2000
_KEPT_TOUCHES = 4000
_KEPT_REPORTS = 64
_KEPT_TOUCH_NS = 24 * 3600 * 10**9


class ChangeRecorder:
    def __init__(
        self, book: JournaledState, settings: Settings, touches: dict[str, FileActivity], reports: list[str]
    ) -> None:
        self._journaled, self._settings, self._touches = book, settings, touches
        self._reports = reports
        self._root = book.state.root
        self._deltas: list[Delta] = []
        self._complete = True
        self._is_new = False

    def scan(self, gone: dict[bytes, int], seconds: float | None = None) -> None:
        """`gone`: deleted files, each with a time by which it was gone."""
        journal = self._journaled.journal
        try:
            index = msgpack.decode(journal.get("index") or b"\x80", type=Index)
        except DecodeError:
            index = Index()
        self._is_new = not index.scanned_ns
        globs = tuple(glob for rule in self._settings.inputs for glob in rule.also)
        try:
            new, deltas = scan(self._root, index, seconds or self._settings.limits.scan_seconds, globs)
        except OutOfTime:
            self._complete = False
            return
        for delta in deltas:
            if delta.after and delta.after == delta.before:
                self._touches.setdefault(self._path(delta.path), FileActivity(0)).touched_ns = delta.time_ns
            elif delta.after == "" and delta.path in gone:
                delta.time_ns = min(delta.time_ns, gone[delta.path] - 1)
        deltas = [delta for delta in deltas if not delta.after or delta.after != delta.before]
        self._deltas, self._complete = sorted(deltas, key=lambda delta: -delta.time_ns), True
        if self._is_new and self._journaled.state.worktree.checks:  # nothing says what the files were when those ran
            self._journaled.record(FileChange(changes=(Change(self._root, "possible", "a gap in the scans"),)))
        if new is not index and journal.writable:
            journal.put("index", msgpack.encode(new))
            if new.files.keys() != index.files.keys():
                with suppress(OSError):
                    folders = marshal.dumps(folders_of(self._root, new), 4)
                    write_private(os.path.join(worktree_folder(self._root), FOLDERS_FILE), folders)
        if self._is_new:
            self._note_first_sight(new)

    def _note_first_sight(self, index: Index) -> None:
        """A first scan finds no changes, yet a check may be waiting whose run the files' times must clear."""
        oldest = time.time_ns() - 3600 * 10**9
        for name in index.files:
            with suppress(OSError):
                if (changed := os.lstat(os.fsencode(self._root) + b"/" + name).st_ctime_ns) > oldest:
                    self._touches[self._path(name)] = FileActivity(changed)

    def disregard(self, reports: frozenset[str]) -> None:
        """Those of these files that a check has just created are its by-products from now on."""
        created = (self._path(delta.path) for delta in self._deltas if reports and delta.before == "")
        self._reports[:] = [*self._reports, *(reports.intersection(created) - set(self._reports))][-_KEPT_REPORTS:]

    def report_until(self, time_ns: int, session: str = "") -> None:
        """Record the changes made before `time_ns` that are not yet in the journal."""
        due = []
        while self._deltas and self._deltas[-1].time_ns < time_ns:
            due.append(self._deltas.pop())
        due = [delta for delta in due if not self._reports or self._path(delta.path) not in self._reports]
        if not due:
            return
        changes = []
        for delta in due[-MAX_NAMED:]:
            path = self._path(delta.path)
            if delta.before is None and delta.after != "":
                changes.append(Change(path, "possible", f"a write to {path[len(self._root) + 1 :]}"))
            else:
                how = "deleted" if delta.after == "" else "edited"
                after = "?" if delta.after is None else delta.after
                changes.append(Change(path, how, before=delta.before, after=after, extra=delta.extra))  # type: ignore[arg-type]
            if not delta.extra or self._settings.inputs:
                written = self._touches[path].written_ns if path in self._touches else 0
                self._touches.pop(path, None)
                self._touches[path] = FileActivity(delta.time_ns, delta.before == "", delta.after == "", written)
        if len(due) > MAX_NAMED:
            changes.append(Change(self._root, "rewritten", f"a change to {len(due):,} files"))
        self._journaled.record(
            FileChange(changes=tuple(changes), session=session), min(due[-1].time_ns, time.time_ns())
        )

    def finish(self, *, checks_ended: bool) -> None:
        self.report_until(2**63)
        if self._journaled.state.worktree.scan_incomplete == self._complete or (
            self._complete and (checks_ended or self._is_new)
        ):
            self._journaled.record(Snapshot(self._complete))
        oldest = time.time_ns() - _KEPT_TOUCH_NS
        recent = sorted(self._touches, key=lambda path: self._touches[path].latest_ns)
        for at, path in enumerate(recent):
            if self._touches[path].latest_ns < oldest or at < len(recent) - _KEPT_TOUCHES:
                del self._touches[path]

    def _path(self, name: bytes) -> str:
        return f"{self._root}/{redact(name.decode(errors='backslashreplace'))}"
