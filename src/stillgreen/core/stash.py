"""`git stash`, a run to see how things were, `git stash pop`: the files are as before, and so is what we know."""

from msgspec.structs import replace

from stillgreen.core.events import Change
from stillgreen.core.state import Shelf, State


def follow(state: State, change: Change) -> bool:
    """True if `change` only brought the stashed files back, in which case the state is as it was then."""
    shelf, state.shelf = state.shelf, None
    if change.how == "stashed" and shelf is None:
        checks = {key: replace(check, drift=check.drift.copy()) for key, check in state.checks.items()}
        blockers = {key: replace(blocker) for key, blocker in state.blockers.items()}
        state.shelf = Shelf(checks, blockers, state.last_code_change)
    if change.how != "unstashed" or shelf is None:
        return False
    state.checks, state.blockers, state.last_code_change = shelf.checks, shelf.blockers, shelf.last_code_change
    return True
