"""Whether a check still describes the files. It is worked out when asked, and never stored."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from stillgreen.core.checks.change_log import ChangeLog, Revision
from stillgreen.core.checks.packages import is_in
from stillgreen.core.checks.records import Check, Difference
from stillgreen.core.events import ordinal
from stillgreen.util.format import listing
from stillgreen.util.paths import relative

Freshness = Literal["current", "stale", "unknown"]
#: How many of the files that changed since a check are looked at one by one, unless a report asks for all.
MAX_EXAMINED = 200
#: Of one file: when it came to differ, its name, and how it differs now.
_News = tuple[int, str, Difference | None]


class Staleness:
    """What has happened to a check's inputs since it started. `State.staleness` makes one.

    With a `limit`, only that many of the latest changes are named. Freshness is exact all the same.
    """

    __slots__ = ("_check", "_found", "_limit", "_log", "_root", "_scan_incomplete")

    def __init__(self, check: Check, log: ChangeLog, root: str, scan_incomplete: bool, limit: int | None) -> None:
        self._check = check
        self._log = log
        self._root = root
        self._scan_incomplete = scan_incomplete
        self._limit = limit
        self._found: list[_News] | None = None

    @property
    def freshness(self) -> Freshness:
        """Say whether the verdict still describes the files."""
        if self._check.rewritten or self._has_changed_file():
            return "stale"
        if self._check.doubt or self._scan_incomplete:
            return "unknown"
        return "current"

    @property
    def changed(self) -> dict[str, str]:
        """Map each input that differs, from the project's root, to the event that changed it; oldest first."""
        return {name: difference.event for name, difference in self.differences.items()}

    @property
    def differences(self) -> dict[str, Difference]:
        """Map each input that differs to how it does, in the order of `changed`."""
        changed = dict(self._check.differences)
        for _, name, difference in sorted(self._news(), key=lambda found: found[0]):
            if difference is None:
                changed.pop(name, None)
            else:
                changed[name] = difference
        return changed

    @property
    def is_abridged(self) -> bool:
        """Say whether the limit may have left changed files out."""
        return len(self._news()) == self._limit

    @property
    def cause(self) -> str:
        """Return the event by which the check stopped being current, or "" if there is none."""
        for event in self.changed.values():
            return event
        unnamed = self._check.rewritten or self._check.doubt
        return unnamed.event if unnamed else ""

    def explain(self) -> str:
        """Say in a few words why the check is not current, or return "" if it is."""
        changed = self.changed
        rewritten = self._check.rewritten
        doubt = self._check.doubt
        if changed and self.is_abridged:
            return f"{next(iter(changed))} and many other files changed"
        if changed:
            return f"{listing(list(changed))} changed"
        if rewritten:
            return f"`{rewritten.text}` changed files"
        if doubt:
            return f"`{doubt.text}` may have changed files" if doubt.event else doubt.text
        return "the files could not be scanned in time" if self._scan_incomplete else ""

    def _has_changed_file(self) -> bool:
        if self._check.mark == self._log.count:  # the usual case, in which the log has no news
            return bool(self._check.differences)
        restored = set()
        for _, name, difference in self._logged():
            if difference:
                return True
            restored.add(name)
        return not restored.issuperset(self._check.differences)

    def _news(self) -> list[_News]:
        if self._found is None:
            self._found = list(islice(self._logged(), self._limit))
        return self._found

    def _logged(self) -> Iterator[_News]:
        """Yield each file that the log shows to differ, or to be restored, the latest first."""
        check = self._check
        if check.mark is None or check.mark == self._log.count:
            return
        for path, revisions in self._log.since(check.mark):
            name = relative(path, self._root)
            difference = check.differences.get(name)
            number = 0
            for revision in revisions:
                if difference is None and bears_on(check, path, revision, self._root):
                    difference = Difference(revision.event, revision.before)
                    number = revision.number
                elif difference and revision.was_scanned and revision.after == difference.baseline:
                    difference = None
            if difference or name in check.differences:
                yield number, name, difference


def bears_on(check: Check, path: str, revision: Revision, root: str) -> bool:
    """Say whether a change to a named file surely bears on a run."""
    if revision.present_since and ordinal(check.started) >= ordinal(revision.present_since):
        return False
    inputs = check.run.inputs(root)
    if revision.elsewhere and not inputs.checkout:
        return False
    if inputs.reach and is_in(revision.part, inputs.reach.left_out):
        return False
    if revision.was_scanned:  # the scan lists only this project's files
        return inputs.includes(path, root, ignored_by_git=revision.ignored_by_git)
    return inputs.affected_by(path, root) == "yes"
