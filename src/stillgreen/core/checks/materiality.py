"""Sorts the changes since a check by whether they could alter its result.

This has no part in proof: any change to an input makes a check stale. It only tells an alarm from a note.
"""

from msgspec import Struct

from stillgreen.core.checks.records import Check, Citation, Difference
from stillgreen.core.checks.scope import Scope
from stillgreen.core.checks.staleness import Staleness
from stillgreen.core.edits import Aspect
from stillgreen.core.state import State
from stillgreen.util.paths import resolve
from stillgreen.util.text import contains_any

_FORMATTER_NAMES = ("fmt", "format", "prettier", "black", "isort", "spotless")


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
    #: Something else may have changed the files, they could not be scanned, or too many changed to weigh them all.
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


def weigh_changes(state: State, check: Check, staleness: Staleness | None = None) -> WeighedChanges:
    """Sort what has changed among a check's inputs since it started. Pass its `staleness` if that is at hand."""
    staleness = staleness or state.staleness(check)
    weighed = WeighedChanges(in_doubt=state.worktree.scan_incomplete or staleness.is_abridged)
    aspects = _aspects_of(check.run.scope)
    for name, difference in staleness.differences.items():
        bears_on = _grade_of(state, check, name, difference)
        if bears_on is None:
            weighed.ungraded[name] = difference.event
        elif aspects.isdisjoint(bears_on):
            weighed.cosmetic[name] = difference.event
        else:
            weighed.material[name] = difference.event
    if check.doubt and check.doubt.by_formatter:
        weighed.formatter = check.doubt
    elif check.doubt:
        weighed.in_doubt = True
    if check.rewritten and check.rewritten.by_formatter:
        weighed.formatter = check.rewritten
    else:
        weighed.rewritten = check.rewritten
    return weighed


def _aspects_of(scope: Scope) -> set[str]:
    """A linter is not taken to mind layout, but a format check minds nothing else."""
    checks_format = scope.suite == "format" or contains_any(scope.tool, _FORMATTER_NAMES)
    return {scope.kind, "layout"} if checks_format else {scope.kind}


def _grade_of(state: State, check: Check, name: str, difference: Difference) -> tuple[Aspect, ...] | None:
    if name.rpartition("/")[2] == ".gitignore":  # it tells some linters what to leave out, and nothing else reads it
        return ("lint",)
    history = state.worktree.changes.files.get(resolve(state.root, name))
    has_changed_again = history is not None and check.mark is not None and history.latest > check.mark
    if difference.by_formatter and not has_changed_again:
        return ()
    return history.grades.get(difference.baseline or difference.event) if history else None
