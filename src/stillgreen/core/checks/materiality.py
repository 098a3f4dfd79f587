"""Sorts the changes since a check by whether they could alter its result.

This has no part in proof: any change to an input makes a check stale. It only tells an alarm from a note.
"""

from msgspec import Struct

from stillgreen.core.checks.records import Check, Citation
from stillgreen.core.state import State


class WeighedChanges(Struct, kw_only=True):
    """All that keeps one check from being current. Each table maps a file, from the root, to its event."""

    #: The code's tokens changed, or a directive that bears on this check.
    material: dict[str, str] = {}
    #: Nothing is known of what changed in them, so they count as material.
    ungraded: dict[str, str] = {}
    #: Only comments, layout or directives for other kinds of check changed, or only a formatter wrote to them.
    cosmetic: dict[str, str] = {}
    #: A command, and no formatter, that changed files which cannot be named. It counts as material.
    rewritten: Citation | None = None
    #: A formatter that changed, or may have changed, files which cannot be named.
    formatter: Citation | None = None
    #: Something else may have changed the files, or they could not be scanned.
    in_doubt: bool = False

    @property
    def files_that_matter(self) -> dict[str, str]:
        """Map each file that is not known to be cosmetic to its event."""
        return self.material | self.ungraded

    @property
    def matters(self) -> bool:
        """Say whether something surely changed that could alter the result."""
        return bool(self.material or self.ungraded or self.rewritten)

    @property
    def is_only_cosmetic(self) -> bool:
        """Say whether the check would be current, but for cosmetic changes and formatters."""
        return bool(self.cosmetic or self.formatter) and not self.matters and not self.in_doubt


def weigh_changes(state: State, check: Check) -> WeighedChanges:
    """Sort what has changed among a check's inputs since it started."""
    return WeighedChanges(
        ungraded=state.staleness(check).changed,
        rewritten=check.rewritten,
        in_doubt=bool(check.doubt) or state.worktree.scan_incomplete,
    )
