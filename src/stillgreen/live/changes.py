"""Turns scans of the worktree into events, each placed by the time at which its files changed.

One sync scans once, and may then record many calls. Three things hold:

1. Each change that the scan found is journalled before the earliest event that came after it. Whoever records an
   event calls `journal_until` with its time beforehand.
2. A `Snapshot` is recorded only when every change has been, so it says that the journal and the disk agree.
3. The index of files is stored in the same transaction as the events, so a change is journalled exactly once.
"""

import marshal
import os
import time
from contextlib import suppress

from msgspec import DecodeError, msgpack
from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import classify, is_dependency, language_of
from stillgreen.core.edits import Grade
from stillgreen.core.events import AgentEnd, Change, FileChange, Snapshot, ordinal
from stillgreen.core.settings import Settings
from stillgreen.hosts.registry import settings_folders
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.overlap import FileActivity
from stillgreen.live.reach import ReachFinder
from stillgreen.live.scan_pause import ScanPause
from stillgreen.live.unwatched import unwatched_places
from stillgreen.store import records
from stillgreen.store.faults import log_fault
from stillgreen.store.inbox import FOLDERS_FILE
from stillgreen.util.files import write_private
from stillgreen.util.locations import worktree_folder
from stillgreen.util.paths import inside, relative
from stillgreen.util.recent import remember
from stillgreen.util.redact import redact_path
from stillgreen.util.times import seconds_of
from stillgreen.worktree.fingerprints import ctime_of
from stillgreen.worktree.git import OutOfTime
from stillgreen.worktree.listing import Selection
from stillgreen.worktree.moves import head_log_size, moved_by_git
from stillgreen.worktree.scan import Delta, Index, folders_of, scan
from stillgreen.worktree.secret_paths import concealed, note_secret_paths, revealed

#: More changes at once than this are not named; every check is then stale until it is run again.
MAX_NAMED = 2000
_KEPT_FILES = 4000
_KEPT_REPORTS = 64
_HOUR_NS = 3600 * 10**9
#: A file's time comes from a clock that may be this far behind.
_TICK_NS = 10**7
_END_OF_TIME_NS = 2**63
_SETTINGS_ENDINGS = (".cfg", ".ini", ".toml", ".yaml", ".yml")
#: The digest of a file that could not be read. No baseline equals it.
_UNREADABLE = "?"


class ChangeRecorder:
    """Scans the files for one sync, and journals what changed.

    It keeps `activity` and `reports`, the files that checks made for their own output, up to date in place. Both
    belong to the caller's `CallMemory`.
    """

    def __init__(
        self, journaled: JournaledState, settings: Settings, activity: dict[str, FileActivity], reports: list[str]
    ) -> None:
        self._journaled = journaled
        self._settings = settings
        self._activity = activity
        self._reports = reports
        self._root = journaled.state.root
        self._index = Index()
        #: It is told of each scan, and so can say which packages a run reaches.
        self.reach = ReachFinder(journaled, settings)
        # The changes that are not yet in the journal, the latest first.
        self._pending: list[Delta] = []
        # When each check on record started, in seconds, by its event. It is filled only if it is needed.
        self._start_times: dict[str, float] = {}
        self._scan_completed = True
        self._is_first_scan = False
        # When the scan before this one began, and the files that a formatter has changed since.
        self._last_scan_ns = 0
        self._formatted: set[bytes] = set()
        self._moved_by_git: set[bytes] = set()
        # The files to which this sync's calls sent a check's output.
        self._named_reports: set[str] = set()

    @property
    def scanned(self) -> Index | None:
        """Return the files as the latest scan found them, or None if that scan ran out of time."""
        return self._index if self._scan_completed else None

    def scan(self, gone: dict[bytes, int], pause: ScanPause, seconds: float | None = None) -> None:
        """Find what has changed since the last scan. `gone` has deleted files, each with a time by which it went."""
        old = self._index = self._stored_index()
        self._is_first_scan = not old.scanned_ns
        self._last_scan_ns = old.scanned_ns
        allowed = seconds or self._settings.limits.scan_seconds
        self._scan_completed = False
        if seconds is None and pause.is_on(allowed):
            return
        selection = Selection(
            extra_globs=tuple(glob for rule in self._settings.inputs for glob in rule.also),
            settings_folders=(".stillgreen", *settings_folders()),
            unwatched=unwatched_places(self._root),
        )
        try:
            new, deltas = scan(self._root, old, allowed, selection)
        except OutOfTime:
            pause.note_failure(allowed)
            return
        pause.note_success()
        self._scan_completed = True
        self._index = new
        self.reach.note_scan(old, new, deltas)
        self._queue(deltas, gone)
        if self._pending:
            changed = {delta.path: delta.time_ns for delta in self._pending}
            self._moved_by_git = moved_by_git(self._root, changed, old)
        log_size = head_log_size(self._root)
        if new is not old or log_size != old.head_log_size:  # a commit changes no file, but must not be read again
            new.head_log_size = log_size
            self._store_index(old, new)
        if self._is_first_scan:
            self._note_first_scan(new)

    def scans_files_in(self, folder: str) -> bool:
        """Say whether a scan has found any file in a folder. Until one has been completed, any folder may have some."""
        if not inside(folder, self._root):
            return False
        if folder == self._root or not self._index.scanned_ns:
            return True
        prefix = os.fsencode(relative(folder, self._root) + "/")
        return any(name.startswith(prefix) for name in self._index.files)

    def unscanned_doubt(self, change: Change) -> Change | None:
        """Return the doubt that a call casts by changing a file which a check may read, and no scan looks at."""
        if not self._is_unscanned_input(change):
            return None
        return Change(self._root, "installed", f"a change to {relative(change.path, self._root)}")

    def _is_unscanned_input(self, change: Change) -> bool:
        """That is an installed dependency, or code that lies among the project's own or in a folder like `build/`."""
        if not change.names_file or not inside(change.path, self._root) or not self._scan_completed:
            return False
        name = relative(change.path, self._root)
        if os.fsencode(name) in self._index.files:
            return False
        if is_dependency(name):
            return True
        is_code = language_of(name) or name.endswith(_SETTINGS_ENDINGS)
        if not is_code or not os.path.isfile(change.path):
            return False
        return classify(name) == "by_product" or self.scans_files_in(change.path.rpartition("/")[0])

    def disregard(self, reports: frozenset[str]) -> None:
        """Treat as by-products, from now on, those of a check's output files that it has just created."""
        if not reports:
            return
        self._named_reports |= reports
        created = {self._path(delta.path) for delta in self._pending if delta.before == ""}
        self._reports += sorted((reports & created) - set(self._reports))
        del self._reports[:-_KEPT_REPORTS]

    def credit_formatter(self, places: list[str], started_ns: int, ended_ns: int) -> None:
        """Put down to a formatter the changes within its `places` and its time, unless an edit tool had a part."""
        for delta in self._pending if places else ():
            path = self._path(delta.path)
            was_edited = path in self._activity and self._activity[path].written_ns >= self._last_scan_ns
            is_within_reach = any(inside(path, place) for place in places)
            if is_within_reach and not was_edited and started_ns - _TICK_NS <= delta.time_ns <= ended_ns:
                self._formatted.add(delta.path)

    def grades(self, message: AgentEnd | None = None) -> tuple[Grade, ...]:
        """Grade the changes that keep checks stale. For a closing `message`, do so only if it claims anything."""
        state = self._journaled.state
        if not self._settings.copies or not state.worktree.changes.files:
            return ()
        from stillgreen.enrich.grades import makes_claims
        from stillgreen.live.grades import grade_files, ungraded_changes

        changes = ungraded_changes(state)
        if not changes or (message and not makes_claims(message)):
            return ()
        return grade_files(state, changes)

    def record_grades(self) -> None:
        """Journal the grades that are missing, for a view. Call it after `finish`."""
        if self._scan_completed and (grades := self.grades()):
            self._journaled.record(Snapshot(grades=grades))

    def journal_until(self, time_ns: int, session: str = "") -> None:
        """Journal the changes that were made before `time_ns`, as the work of `session`."""
        due = []
        while self._pending and self._pending[-1].time_ns < time_ns:
            delta = self._pending.pop()
            if not (self._reports and self._is_checks_own_output(delta)):
                due.append(delta)
        if not due:
            return
        changes = []
        for delta in due[-MAX_NAMED:]:
            path = self._path(delta.path)
            change = self._as_change(path, delta)
            changes.append(replace(change, by_git=True) if delta.path in self._moved_by_git else change)
            self._note_activity(path, delta)
        if len(due) > MAX_NAMED:
            changes.append(Change(self._root, "rewritten", f"a change to {len(due):,} files"))
        changed_ns = min(due[-1].time_ns, time.time_ns())
        self._journaled.record(FileChange(changes=tuple(changes), session=session), changed_ns)

    def journal_all(self, session: str = "") -> None:
        """Journal every change that the scan found and that is not yet on record."""
        self.journal_until(_END_OF_TIME_NS, session)

    def finish(self, *, checks_ended: bool) -> None:
        """Journal the remaining changes, and then the scan itself if it tells the state anything.

        It does if `checks_ended`, since a `Snapshot` is what gives those checks their mark in the log of changes.
        """
        self.journal_all()
        was_complete = not self._journaled.state.worktree.scan_incomplete
        settles_checks = self._scan_completed and (checks_ended or self._is_first_scan)
        if settles_checks or self._scan_completed != was_complete:
            self._journaled.record(Snapshot(self._scan_completed))
        if self._scan_completed and checks_ended and self._journaled.journal.writable:
            self._keep_copies()
        self._forget_old_activity()

    def _is_checks_own_output(self, delta: Delta) -> bool:
        """A file that a check once made is an input like any other once something else edits it, as a baseline is."""
        path = self._path(delta.path)
        if path not in self._reports:
            return False
        is_check_running = any(opened.running for opened in self._journaled.state.worktree.open_calls.values())
        if path in self._named_reports or is_check_running or delta.after == "":
            return True
        self._reports.remove(path)
        return False

    def _keep_copies(self) -> None:
        from stillgreen.worktree.copies import Copies

        copies = Copies(self._root)
        if not self._settings.copies:
            copies.remove_all()
            return
        try:
            copies.keep(self._index, self._settings.limits.retention_days)
        except OSError as error:  # the check is on record all the same
            log_fault(f"the files' content could not be kept: {error}")

    def _stored_index(self) -> Index:
        stored = self._journaled.journal.get(records.FILE_INDEX)
        try:
            return revealed(msgpack.decode(stored, type=Index), self._root) if stored else Index()
        except DecodeError:
            return Index()

    def _store_index(self, old: Index, new: Index) -> None:
        journal = self._journaled.journal
        if not journal.writable:
            return
        note_secret_paths(old, new)
        journal.put(records.FILE_INDEX, msgpack.encode(concealed(new)))
        if new.files.keys() != old.files.keys():
            # The hook before a command reads this, to note which files are gone by then.
            folders = marshal.dumps(folders_of(self._root, new), 4)
            with suppress(OSError):
                write_private(os.path.join(worktree_folder(self._root), FOLDERS_FILE), folders)

    def _queue(self, deltas: list[Delta], gone: dict[bytes, int]) -> None:
        changed = []
        for delta in deltas:
            if delta.after and delta.after == delta.before:
                self._activity.setdefault(self._path(delta.path), FileActivity(0)).touched_ns = delta.time_ns
                continue
            if delta.after == "" and delta.path in gone:
                delta.time_ns = min(delta.time_ns, gone[delta.path] - 1)
            changed.append(delta)
        self._pending = sorted(changed, key=lambda delta: -delta.time_ns)

    def _note_first_scan(self, index: Index) -> None:
        """A first scan finds no changes, since it has nothing to compare with."""
        if self._journaled.state.worktree.checks:  # nothing says what the files were when those ran
            self._journaled.record(FileChange(changes=(Change(self._root, "possible", "a gap in the scans"),)))
        # A check may be waiting in the inbox, whose run the files' own times must then clear.
        oldest_ns = time.time_ns() - _HOUR_NS
        base = os.fsencode(self._root) + b"/"
        for name in index.files:
            with suppress(OSError):
                changed_ns = ctime_of(base + name, os.lstat(base + name))
                if changed_ns > oldest_ns:
                    self._activity[self._path(name)] = FileActivity(changed_ns)

    def _as_change(self, path: str, delta: Delta) -> Change:
        if delta.after == "":
            return Change(path, "deleted", before=delta.before, after="", ignored_by_git=delta.ignored_by_git)
        if delta.before is None:  # it was touched, and we never knew its content
            return Change(path, "possible", f"a write to {path.removeprefix(self._root + '/')}")
        after = delta.after or _UNREADABLE
        if delta.newly_tracked:
            return Change(path, "edited", before="", after=after, present_since=self._first_start_after(delta.time_ns))
        change = Change(path, "edited", before=delta.before, after=after, ignored_by_git=delta.ignored_by_git)
        return replace(change, by_formatter=True) if delta.path in self._formatted else change

    def _first_start_after(self, time_ns: int) -> str:
        """Return the earliest event from which on every check on record started after `time_ns`, or "" if none did."""
        if not self._start_times:
            for check in self._journaled.state.worktree.checks.values():
                event, _ = self._journaled.lookup(check.started) or (None, None)
                self._start_times[check.started] = (seconds_of(event.timestamp) or 0) if event else 0
        earliest = ""
        for started in sorted(self._start_times, key=ordinal, reverse=True):
            if self._start_times[started] * 1e9 <= time_ns:
                break
            earliest = started
        return earliest

    def _note_activity(self, path: str, delta: Delta) -> None:
        if delta.ignored_by_git and not self._settings.inputs:
            return
        known = self._activity.get(path)
        latest = FileActivity(
            time_ns=delta.time_ns,
            created=delta.before == "",
            deleted=delta.after == "",
            written_ns=known.written_ns if known else 0,
        )
        remember(self._activity, path, latest)

    def _forget_old_activity(self) -> None:
        oldest_ns = time.time_ns() - 24 * _HOUR_NS
        activity = self._activity
        # The plain field is tried before the property, since this runs in every hook.
        for path in [
            path for path, each in activity.items() if each.time_ns < oldest_ns and each.latest_ns < oldest_ns
        ]:
            del activity[path]
        if len(activity) > _KEPT_FILES:
            by_age = sorted(activity, key=lambda path: activity[path].latest_ns)
            for path in by_age[:-_KEPT_FILES]:
                del activity[path]

    def _path(self, name: bytes) -> str:
        return f"{self._root}/{redact_path(name.decode(errors='backslashreplace'))}"
