"""Whether the checks that something requires are passed and current, and if not, why."""

from stillgreen.core.claims.meaning import is_whole
from stillgreen.core.claims.statement import Statement
from stillgreen.core.freshness import explain
from stillgreen.core.paths import inside, relative
from stillgreen.core.scope import KINDS, Kind, Scope, covers
from stillgreen.core.state import Check, State


def proof_of_kind(state: State, kind: Kind) -> list[Check] | str:
    """The runs that show the whole project to be green, or what stands in the way."""
    checks = [c for c in _known(state) if c.run.scope.kind == kind and inside(c.run.scope.directory, state.root)]
    if blocker := next((blocker for blocker in state.blockers.values() if blocker.run.scope.kind == kind), None):
        return f"`{blocker.run.command}` failed"
    if not any(is_whole(check.run.scope, Statement(kind), state) for check in checks):
        return "only a partial run is on record" if checks else "it has not been run"
    unfiltered = [check for check in checks if not check.run.scope.partial]
    # A run from the root stands for all. Without one, every folder that has had a run must be green.
    needed = [check for check in unfiltered if check.run.scope.directory == state.root] or unfiltered
    green = {check.run.scope.directory: check for check in needed if check.is_green}
    latest = next((check for check in reversed(needed) if check.run.scope.directory not in green), None)
    return _why_not(latest, state.root) if latest else list(green.values())


def proof_of_scope(state: State, scope: Scope) -> list[Check] | str:
    """A run that covers `scope` and is green, or what stands in the way."""
    if blocker := next((blocker for blocker in state.blockers.values() if covers(scope, blocker.run.scope)), None):
        return f"`{blocker.run.command}` failed"
    wide = [check for check in reversed(_known(state)) if covers(check.run.scope, scope)]
    if not wide:
        return "no run that covers it is on record"
    return [check for check in wide if check.is_green][:1] or _why_not(wide[0], state.root)


def standing_of_kind(state: State, kind: Kind) -> str:
    """A verdict, or `stale`, or `partial`; "" if none has run. It is `passed` only where there is proof of the kind."""
    latest = next((check for check in reversed(state.latest_checks()) if check.run.scope.kind == kind), None)
    if latest is None or latest.run.verdict == "running":
        return latest.run.verdict if latest else ""
    if any(blocker.run.scope.kind == kind for blocker in state.blockers.values()):
        return "failed"
    if any(check.is_green for check in state.checks.values()) and not isinstance(proof_of_kind(state, kind), str):
        return "passed"
    return (
        "partial"
        if latest.is_green
        else latest.drift.freshness
        if latest.run.verdict == "passed"
        else latest.run.verdict
    )


def standings(state: State) -> dict[str, str]:
    return {kind: word for kind in KINDS if (word := standing_of_kind(state, kind))}


def _known(state: State) -> list[Check]:
    """A rerun in progress does not undo a pass: a commit hook may ask in the middle of `pytest && git commit`."""
    return list({check.run.scope.key: check for check in (*state.latest_checks(), *state.checks.values())}.values())


def _why_not(check: Check, root: str) -> str:
    run = check.run
    place = "" if run.scope.directory == root else f"in {relative(run.scope.directory, root)} "
    outcome = f"passed, but {explain(check)}" if run.verdict == "passed" else f"is {run.verdict}"
    return f"`{run.command}` {place}{outcome}"
