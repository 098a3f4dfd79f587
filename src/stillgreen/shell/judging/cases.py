"""Solves a tree in which some commands end as an earlier one did, as a use of PowerShell's `$LASTEXITCODE` does.

The solver in `status` knows nothing of that. So the executions are parted into cases, in each of which it is settled
which command is meant and how that ended. Each case is solved alone, and a command may have done whatever it may
have in any of them. Past a limit the cases are no longer parted, which only leaves more open.
"""

from collections.abc import Iterator

from stillgreen.shell.judging.status import FAIL, OK, Endings, Facts, solve
from stillgreen.shell.tree import Node, Simple

_MAX_CASES = 24
_MAX_FOLLOWERS = 24
#: How many of the commands that one may stand for are tried, from the latest back.
_MAX_SOURCES = 6
#: A command that can end in no way cannot have run.
_NOT_RUN = 0

_Solution = dict[Node, Endings]


def solve_by_cases(tree: Node, facts: Facts, overall: Endings, followers: list[Simple]) -> _Solution | None:
    """Do as `solve` does, given also that each of `followers` ends as its `ends_as` says."""
    solution = solve(tree, facts, overall)
    if solution is None or not followers:
        return solution
    cases = [(facts, solution)]
    # The last ones are nearest to the known exit status, and so rule out the most.
    for follower in reversed(followers[-_MAX_FOLLOWERS:]):
        if len(cases) > _MAX_CASES:
            break
        parted = [part for case, _ in cases for part in _parts(case, follower)]
        cases = [(part, solved) for part in parted if (solved := solve(tree, part, overall)) is not None]
    merged: _Solution = {}
    for _, solved in cases:
        for node, endings in solved.items():
            merged[node] = merged.get(node, 0) | endings
    return merged or None


def _parts(facts: Facts, follower: Simple) -> Iterator[Facts]:
    """Yield cases that together hold every execution which fits `facts`."""
    skipped = _copy(facts)
    skipped.limit(follower, _NOT_RUN)
    yield skipped

    rest = _copy(facts)
    rest.ran.add(follower)
    for source in follower.ends_as[:_MAX_SOURCES]:
        for ending in (OK, FAIL):
            case = _copy(rest)
            case.ran.add(source)
            case.limit(source, ending)
            case.limit(follower, ending)
            yield case
        rest.limit(source, _NOT_RUN)
    yield rest


def _copy(facts: Facts) -> Facts:
    return Facts(dict(facts.ended), set(facts.ran))
