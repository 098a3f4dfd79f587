"""Whether the checks that something requires are passed and current, and if not, why."""

from stillgreen.core.claims.meaning import is_whole
from stillgreen.core.claims.statement import Statement
from stillgreen.core.freshness import explain
from stillgreen.core.paths import inside, relative
from stillgreen.core.scope import Kind, Scope, covers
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
    green = {check.run.scope.directory: check for check in needed if _is_green(check)}
    latest = next((check for check in reversed(needed) if check.run.scope.directory not in green), None)
    return _why_not(latest, state.root) if latest else list(green.values())


def proof_of_scope(state: State, scope: Scope) -> list[Check] | str:
    """A run that covers `scope` and is green, or what stands in the way."""
    if blocker := next((blocker for blocker in state.blockers.values() if covers(scope, blocker.run.scope)), None):
        return f"`{blocker.run.command}` failed"
    wide = [check for check in reversed(_known(state)) if covers(check.run.scope, scope)]
    if not wide:
        return "no run that covers it is on record"
    return [check for check in wide if _is_green(check)][:1] or _why_not(wide[0], state.root)


def ended_green(state: State) -> bool | None:
    """Whether nothing is blocked, and each kind's latest run passed on the final files. None if no check has run."""
    latest = {check.run.scope.kind: check for check in state.latest_checks()}
    return not state.blockers and all(map(_is_green, latest.values())) if latest else None


def _known(state: State) -> list[Check]:
    """A rerun in progress does not undo a pass: a commit hook may ask in the middle of `pytest && git commit`."""
    return list({check.run.scope.key: check for check in (*state.latest_checks(), *state.checks.values())}.values())


def _is_green(check: Check) -> bool:
    return (check.run.verdict, check.drift.freshness) == ("passed", "current")


def _why_not(check: Check, root: str) -> str:
    run = check.run
    place = "" if run.scope.directory == root else f"in {relative(run.scope.directory, root)} "
    outcome = f"passed, but {explain(check)}" if run.verdict == "passed" else f"is {run.verdict}"
    return f"`{run.command}` {place}{outcome}"
