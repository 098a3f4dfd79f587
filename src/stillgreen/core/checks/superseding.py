"""Which checks a later run has made beside the point. Views fold those away; proof does not look here."""

from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import Scope, covers
from stillgreen.core.state import State


def superseded_keys(state: State, checks: list[Check]) -> set[str]:
    """Return the keys of the checks that a later, unfiltered run covers. An open failure is never among them."""
    failed = {blocker.run.scope.key for blocker in state.worktree.open_failures()}
    later: list[Scope] = []
    keys = set()
    for check in reversed(checks):
        scope = check.run.scope
        if scope.key not in failed and any(covers(wide, scope) for wide in later):
            keys.add(scope.key)
        elif check.run.verdict in ("passed", "failed") and not (scope.partial or check.run.checkout):
            later.append(scope)
    return keys
