"""Which packages of a workspace the green runs have checked, and which they have not.

Outside a workspace, and in a transcript, there are no packages, so nothing is ever missing.
"""

from collections.abc import Iterable

from stillgreen.core.checks.packages import ROOT, as_bits
from stillgreen.core.checks.path_kinds import is_likely_prose
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.events import CheckRun
from stillgreen.core.state import State
from stillgreen.util.format import listing

_NOUNS: dict[Kind, str] = {"test": "test", "lint": "linter", "typecheck": "type check", "build": "build"}


def covers_a_package(run: CheckRun) -> bool:
    """Say whether a run checked the whole of some package, as `npm test -w a` does although it is partial."""
    return run.reach is not None and bool(run.reach.covered)


def unreached_packages(state: State, kind: Kind, changed: Iterable[str] | None = None) -> list[str]:
    """List the folders of the changed packages that no green run of a kind has run on, even in part.

    `changed` names files from the root, and defaults to the code that the session has changed. A package that has no
    such check of its own is reached by a run that has it among its inputs.
    """
    packages = state.worktree.packages
    if not packages.present:
        return []
    missing = changed_packages(state, changed)
    without_checks = ~as_bits(packages.with_checks.get(kind, ""))
    for check in state.worktree.checks.values():
        if not missing:
            break
        run = check.run
        if run.scope.kind != kind or run.checkout:
            continue
        reached = _ran_on(run, state)
        if run.reach:
            reached |= without_checks & ~as_bits(run.reach.left_out)
        if reached & missing and state.is_green(check):
            missing &= ~reached
    return packages.folders_in(missing)


def missing_checks(state: State) -> dict[Kind, list[str]]:
    """For tests, and each other kind that has been run, list the changed packages that have not had theirs run.

    A package whose check has been run is left out even if that failed or is stale, since the check itself shows so.
    """
    packages = state.worktree.packages
    changed = changed_packages(state) if packages.present else 0
    missing = {}
    for kind in KINDS if changed else ():
        runs = [check.run for check in state.worktree.latest_checks() if check.run.scope.kind == kind]
        bits = changed & as_bits(packages.with_checks.get(kind, ""))
        for run in runs:
            bits &= ~_ran_on(run, state)
        if bits and (runs or kind == "test"):
            missing[kind] = packages.folders_in(bits)
    return missing


def describe_unreached(folders: list[str], kind: Kind) -> str:
    """Say that packages changed and were not checked: "packages/tui changed, and no test has run on it"."""
    return f"{named(folders)} changed, and no {_NOUNS[kind]} has run on {'it' if len(folders) == 1 else 'them'}"


def describe_unchecked(state: State, kind: Kind, bits: int, checks: list[Check]) -> str:
    """Say why packages are not covered, when none of `checks` has covered any of them."""
    packages = state.worktree.packages
    untouched = bits
    for check in checks:
        untouched &= ~_ran_on(check.run, state)
    if changed := untouched & changed_packages(state):
        return describe_unreached(packages.folders_in(changed), kind)
    if untouched:
        return f"no {_NOUNS[kind]} has run on {named(packages.folders_in(untouched))}"
    return f"only a partial run is on record for {named(packages.folders_in(bits))}"


def named(folders: list[str]) -> str:
    """Name a few packages, and count the rest."""
    return listing(["the project's root" if folder == ROOT else folder for folder in folders])


def changed_packages(state: State, changed: Iterable[str] | None = None) -> int:
    """Return the bits of the packages that hold one of the files `changed`, by default the session's code."""
    packages = state.worktree.packages
    if changed is None:
        changed = [name for name in state.session.changed_files if not is_likely_prose(name)]
    return packages.bits_of(filter(None, map(packages.package_of, changed)))


def covered_by(checks: Iterable[Check], state: State) -> int:
    """Return the bits of the packages that some of `checks` checked whole."""
    bits = 0
    for check in checks:
        run = check.run
        bits |= as_bits(run.reach.covered) if run.reach else _without_reach(run, state)
    return bits


def _ran_on(run: CheckRun, state: State) -> int:
    return as_bits(run.reach.ran_on) if run.reach else _without_reach(run, state)


def _without_reach(run: CheckRun, state: State) -> int:
    """A run that was recorded without the graph is taken for one of every package only if it is the whole project's."""
    is_whole = run.scope.directory == state.root and not run.scope.partial
    return as_bits(state.worktree.packages.present) if is_whole else 0
