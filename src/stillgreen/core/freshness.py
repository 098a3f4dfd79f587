"""How a change to the files bears on the checks that ran before it."""

from collections.abc import Iterable

from stillgreen.core.events import Change, ordinal
from stillgreen.core.paths import inside, is_prose, linked_worktree, relative
from stillgreen.core.scope import Scope, target_paths
from stillgreen.core.state import Check, Evidence
from stillgreen.core.text import listing


def age_checks(checks: Iterable[Check], change: Change, root: str, *, event: str, started: str) -> None:
    """Record `change`, made between the events `started` and `event`, on each check that it reaches."""
    name = relative(change.path, root)
    prose = is_prose(name)
    named = change.how in ("edited", "deleted")
    reach: dict[str, bool | None] = {}
    for check in checks:
        scope, drift = check.run.scope, check.drift
        if name in drift.changed or (prose and not _reads_prose(scope, change.path)):
            continue
        if scope.directory not in reach:
            reach[scope.directory] = _reaches(change, scope.directory, root)
        reached = reach[scope.directory]
        if reached is False:
            continue
        # A write that was already under way when the check started may have landed on either side of it.
        raced = check.run.verdict == "running" and ordinal(started) < ordinal(check.started)
        if raced and change.how == "fixed":
            continue  # formatting on either side of a check does not alter its result
        if reached and not raced and named:
            drift.changed[name] = event
        elif reached and not raced and change.how in ("rewritten", "stashed", "unstashed"):
            drift.rewritten = drift.rewritten or Evidence(change.by, event)
        elif drift.doubt is None:
            drift.doubt = Evidence(change.by or f"a write to {name}", event)


def explain(check: Check) -> str:
    """Why a check is not current, in a few words; "" if it is."""
    drift = check.drift
    if drift.changed:
        return f"{listing(list(drift.changed))} changed"
    if drift.rewritten:
        return f"`{drift.rewritten.text}` changed files"
    return f"`{drift.doubt.text}` may have changed files" if drift.doubt else ""


def _reads_prose(scope: Scope, path: str) -> bool:
    return scope.language == "prose" or (bool(scope.targets) and path in target_paths(scope))


def _reaches(change: Change, directory: str, root: str) -> bool | None:
    """Whether the change and a check run in `directory` are in one project; None if they may be."""
    path = change.path
    if linked_worktree(path) != linked_worktree(directory):
        return False
    if inside(path, directory) or inside(directory, path):
        return True
    if inside(path, root) or inside(directory, root):
        return inside(path, root) and inside(directory, root)
    return None
