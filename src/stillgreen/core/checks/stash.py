"""`git stash`, a run to see how things were, `git stash pop`: the files are as before, and so is what we know.

Evidence comes back only if the pop is the very next change after the stash, so the files are those that it was about.
What is put aside is a copy, which the runs in between cannot reach, and what those runs showed is dropped at the pop.
"""

from msgspec.structs import replace

from stillgreen.core.checks.records import StashedEvidence
from stillgreen.core.events import Change
from stillgreen.core.state import State


def follow(state: State, change: Change) -> bool:
    """Put the evidence aside at a stash, and bring it back at the pop. Return True if it was brought back.

    Any other change in between throws away what was put aside.
    """
    worktree = state.worktree
    stashed = worktree.stashed
    worktree.stashed = None
    if change.how == "stashed" and stashed is None:
        worktree.stashed = StashedEvidence(
            checks={key: check.copy() for key, check in worktree.checks.items()},
            blockers={key: replace(blocker) for key, blocker in worktree.blockers.items()},
            last_code_change=state.session.last_code_change,
            known={key: replace(blocker) for key, blocker in worktree.known.items()},
        )
    if change.how != "unstashed" or stashed is None:
        return False
    worktree.checks = stashed.checks
    worktree.blockers = stashed.blockers
    worktree.known = stashed.known
    state.session.last_code_change = stashed.last_code_change
    return True
