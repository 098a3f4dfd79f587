"""How a change to the files bears on the checks that ran before it."""

from collections.abc import Iterable

from stillgreen.core.events import Change, Run, ordinal
from stillgreen.core.paths import inside, is_prose, linked_worktree, matches, relative
from stillgreen.core.scope import target_paths
from stillgreen.core.state import Check, Evidence, State
from stillgreen.core.text import listing


def age_checks(checks: Iterable[Check], change: Change, root: str, *, event: str, started: str) -> None:
    """Record `change`, made between the events `started` and `event`, on each check that it reaches."""
    name = relative(change.path, root)
    prose = is_prose(name)
    named = change.how in ("edited", "deleted")
    reach: dict[str, bool | None] = {}
    for check in checks:
        scope, drift = check.run.scope, check.drift
        if name in drift.changed or not _is_input(check.run, change, name, prose):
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


def follow_content(checks: Iterable[Check], change: Change, state: State, event: str) -> None:
    """For a change seen on disk: a check is stale exactly while the content is not what it ran on."""
    name = relative(change.path, state.root)
    prose = is_prose(name)
    for check in checks:
        drift = check.drift
        if name in drift.changed:
            if drift.baseline.get(name) == change.after:
                del drift.changed[name], drift.baseline[name]
        elif _is_input(check.run, change, name, prose):
            drift.changed[name] = event
            # Only if the files were scanned since it ended is `before` what it ran on.
            scanned = check.run.verdict != "running" and ordinal(check.event) < ordinal(state.last_snapshot)
            if scanned and change.before is not None:
                drift.baseline[name] = change.before


def explain(check: Check) -> str:
    """Why a check is not current, in a few words; "" if it is."""
    drift = check.drift
    if drift.changed:
        return f"{listing(list(drift.changed))} changed"
    if drift.rewritten:
        return f"`{drift.rewritten.text}` changed files"
    if drift.doubt:
        return f"`{drift.doubt.text}` may have changed files" if drift.doubt.event else drift.doubt.text
    return "the files could not be scanned in time" if drift.blind else ""


def _is_input(run: Run, change: Change, name: str, prose: bool) -> bool:
    scope, inputs = run.scope, run.inputs
    if inputs and change.how in ("edited", "deleted"):
        if matches(name, inputs.ignore):
            return False
        if matches(name, inputs.also + inputs.only):
            return True
        if inputs.only:
            return False
    if change.extra:
        return False
    about_prose = scope.language == "prose" or "--doctest-glob" in run.command
    return not prose or about_prose or (bool(scope.targets) and change.path in target_paths(scope))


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
