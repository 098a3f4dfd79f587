"""The changes to named files, stored once for all the checks that they may make stale.

The log numbers each change. A check remembers the number at which it was recorded, its *mark*, and its staleness is
worked out from the changes after that mark. Three things hold:

1. `files` is in the order of each file's latest change, so a search from the end can stop at the check's mark.
2. Two changes in a row to one file, with no check's mark between them, look like one change to every check. They are
   stored as one, and not at all if the second undid the first. A file therefore has at most one revision a mark.
3. A revision's `before` is the content that every check with an earlier mark had last seen there. The caller holds
   this, by not giving a check a mark until the files have been scanned after it.
"""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from stillgreen.core.checks.packages import NO_PART
from stillgreen.core.edits import Aspect, Grade


class Revision(Struct, array_like=True, gc=False):
    """One change to one file."""

    number: int
    event: str
    #: Digests of the content, where a scan saw it: "" for no file. `after` is None for a change in a transcript.
    before: str | None = None
    after: str | None = None
    ignored_by_git: bool = False
    #: These two are as in `events.Change`.
    present_since: str = ""
    elsewhere: bool = False
    #: The number of the part of a package that the file was in.
    part: int = NO_PART
    #: As in `events.Change`, of every change that was merged into this one.
    by_formatter: bool = False

    @property
    def was_scanned(self) -> bool:
        """Say whether the change was seen on disk, and not inferred from a call."""
        return self.after is not None


class FileHistory(Struct, array_like=True):
    """The changes to one file, oldest first."""

    #: The number of its latest change, even if that was merged away.
    latest: int
    revisions: list[Revision]
    #: What the changes up to the latest bear on, by `Grade.since`. The next change leaves these behind.
    grades: dict[str, tuple[Aspect, ...]] = {}


class ChangeLog(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The changes that came after the oldest check on record."""

    #: How many changes there have been. A check that is recorded now gets this as its mark.
    count: int = 0
    #: By full path.
    files: dict[str, FileHistory] = {}

    def add(self, path: str, revision: Revision, marks: Collection[int]) -> None:
        """Log a change, which must be numbered `count + 1`. `marks` are those of the checks on record."""
        self.count = revision.number
        history = self.files.pop(path, None)
        earlier = history.revisions if history else []
        revisions = _merged([*earlier, revision], marks)
        if revisions:
            self.files[path] = FileHistory(revision.number, revisions)

    def note_grades(self, grades: Iterable[Grade]) -> None:
        """Keep each grade with its file."""
        for grade in grades:
            if history := self.files.get(grade.path):
                history.grades[grade.since] = grade.bears_on

    def forget_through(self, mark: int) -> None:
        """Drop the files that have not changed since `mark`."""
        unchanged = []
        for path, history in self.files.items():
            if history.latest > mark:
                break
            unchanged.append(path)
        for path in unchanged:
            del self.files[path]

    def since(self, mark: int) -> Iterator[tuple[str, list[Revision]]]:
        """Yield each file that changed after `mark`, the latest first, with its revisions from then on."""
        for path, history in reversed(self.files.items()):
            if history.latest <= mark:
                return
            yield path, [revision for revision in history.revisions if revision.number > mark]


def _merged(revisions: list[Revision], marks: Collection[int]) -> list[Revision]:
    """Keep only the revisions that some check can tell apart."""
    kept: list[Revision] = []
    if not marks:
        return kept
    oldest_mark = min(marks)
    for revision in revisions:
        if revision.number <= oldest_mark:
            continue  # every check came after it
        last = kept[-1] if kept else None
        if last is None or not _follows_directly(last, revision, marks):
            kept.append(revision)
        elif revision.was_scanned and revision.after == last.before:
            kept.pop()
        else:
            last.after = revision.after
            last.by_formatter &= revision.by_formatter
    return kept


def _follows_directly(first: Revision, second: Revision, marks: Collection[int]) -> bool:
    is_continuous = first.after == second.before and first.was_scanned == second.was_scanned
    if not is_continuous or first.ignored_by_git != second.ignored_by_git:
        return False
    if first.present_since or second.present_since or first.elsewhere != second.elsewhere:
        return False
    return not any(first.number <= mark < second.number for mark in marks)
