"""Whether checks are green. Every face asks here, so that they cannot disagree.

`proof_of_kind` is the one answer to "is this kind of check green?", and `proof_of_scope` to the same of one command.
A standing is that answer in a word. `work_is_verified` and `nothing_forbids_completion` ask something weaker: whether
the checks that happen to have been run leave any objection to calling a turn's work complete.
"""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks import coverage
from stillgreen.core.checks.packages import TEST_FOLDERS, as_bits
from stillgreen.core.checks.path_kinds import is_likely_prose, language_of, linked_worktree
from stillgreen.core.checks.records import Blocker, Check
from stillgreen.core.checks.runners import is_in_use, language_run_by, proved_by, runner_name, stood_for
from stillgreen.core.checks.scope import KINDS, Kind, Scope, covers
from stillgreen.core.events import CheckRun, ordinal
from stillgreen.core.state import State
from stillgreen.util.paths import inside, relative, resolve

#: "" is for a kind that has never run.
Standing = Literal["passed", "partial", "stale", "failed", "unknown", "running", ""]


class Proof(Struct, frozen=True):
    """The runs that show something to be green, or what stands in the way."""

    checks: tuple[Check, ...] = ()
    obstacle: str = ""
    #: A runner that is not green while another of its kind is. The obstacle then says what to do about it.
    left_behind: Check | None = None

    @property
    def is_green(self) -> bool:
        """Say whether nothing stands in the way."""
        return not self.obstacle


def proof_of_kind(state: State, kind: Kind, admits: Callable[[CheckRun], bool] | None = None) -> Proof:
    """Say whether a kind of check is green for the whole project. `admits` narrows the runs that may count.

    It is if each runner that has made an unfiltered run here is green. A runner counts until a person drops it.
    In a workspace, runs that between them cover every package stand for the whole project.
    """
    if blocker := _blocker_of_kind(state, kind):
        return Proof(obstacle=f"`{blocker.run.command}` failed")
    of_kind = [check for check in _known_checks(state, admits) if check.run.scope.kind == kind]
    here = [check for check in of_kind if _ran_here(check, state)]
    if not here:
        return Proof(obstacle="it has been run only outside this checkout" if of_kind else "it has not been run")
    checks = [check for check in here if is_in_use(check)] or here
    if state.worktree.packages.present:
        return _proof_in_workspace(state, kind, checks)
    if not any(is_whole(check.run.scope, state, any_session=True) for check in checks):
        return _only_partial(checks)
    unfiltered = [check for check in checks if not check.run.scope.partial]
    green = [check for check in unfiltered if state.is_green(check)]
    missing = [check for check in unfiltered if not proved_by(check, green, state.root)]
    if missing:
        return _lacking(state, missing, green)
    deciding = {(check.run.scope.tool, check.run.scope.directory): check for check in green}
    return Proof(tuple(deciding.values()))


def proof_of_scope(state: State, scope: Scope, admits: Callable[[CheckRun], bool] | None = None) -> Proof:
    """Say whether a green run covers `scope`. `admits` narrows the runs that may count."""
    for blocker in state.worktree.open_failures():
        if covers(scope, blocker.run.scope):
            return Proof(obstacle=f"`{blocker.run.command}` failed")
    covering = [check for check in reversed(_known_checks(state, admits)) if _covers(check.run, scope)]
    if not covering:
        return Proof(obstacle="no run that covers it is on record")
    for check in covering:
        if state.is_green(check):
            return Proof((check,))
    return Proof(obstacle=_why_not_green(state, covering[0]))


def standing_of_kind(state: State, kind: Kind) -> Standing:
    """Put the proof of a kind in a word. It is `passed` only where `proof_of_kind` is green."""
    standing, _ = standing_with_grounds(state, kind)
    return standing


def standing_with_grounds(state: State, kind: Kind) -> tuple[Standing, Check | Blocker | None]:
    """Return the standing of a kind, and the run that decides it, which need not be the latest."""
    of_kind = [check for check in state.worktree.latest_checks() if check.run.scope.kind == kind]
    if not of_kind:
        return "", None
    # A run that was handed to another checkout has its standing there.
    here = [check for check in of_kind if not (check.run.was_watched and check.run.checkout)]
    latest = ([check for check in here if is_in_use(check)] or here or of_kind)[-1]
    if latest.run.verdict == "running":
        return "running", latest
    if failures := [each for each in state.worktree.open_failures() if each.run.scope.kind == kind]:
        return "failed", max(failures, key=lambda failure: ordinal(failure.event))
    # Looking for one green run is much cheaper than the proof, and mostly settles it.
    if any(map(state.is_green, reversed(state.worktree.checks.values()))):
        proof = proof_of_kind(state, kind)
        if proof.is_green:
            return "passed", max(proof.checks, key=lambda check: ordinal(check.event), default=latest)
        # One runner that is green in only some of its folders is partial.
        if proof.left_behind and proof.left_behind.run.scope.tool != latest.run.scope.tool:
            latest = proof.left_behind
    if latest.run.verdict != "passed":
        return latest.run.verdict, latest
    freshness = state.freshness(latest)
    return ("partial" if freshness == "current" else freshness), latest


def standings(state: State) -> dict[str, str]:
    """Return the standing of each kind that has run."""
    words = {kind: standing_of_kind(state, kind) for kind in KINDS}
    return {kind: word for kind, word in words.items() if word}


def is_whole(scope: Scope, state: State, *, any_suite: bool = False, any_session: bool = False) -> bool:
    """Say whether a run stands for the whole project. One in a subfolder does only if all the work was done there.

    That is the work of the session that acted last, or with `any_session` all that the worktree's history has.
    """
    if any_suite:
        scope = replace(scope, suite="")
    if scope.partial:
        return False
    is_at_or_above_root = scope.directory == state.root or (state.root != "." and inside(state.root, scope.directory))
    if is_at_or_above_root:
        return True
    parents = relative(scope.directory, state.root).split("/")[:-1]
    if any(folder in TEST_FOLDERS for folder in parents):
        return False
    changed = _changed_code(state)
    if any_session and state.session_key:
        changed += _code_edited_by_anyone(state)
    work = [path for path in changed if linked_worktree(path) == linked_worktree(scope.directory)]
    if not work:
        return inside(scope.directory, state.root)
    return all(inside(path, scope.directory) for path in work)


def work_is_verified(state: State) -> bool:
    """Say whether the rules may call the session's work complete.

    They may if no code changed; or if each kind's latest run is green, and so is its latest unfiltered one.
    """
    checks = state.worktree.latest_checks()
    if not checks:
        return not state.session.last_code_change
    unfiltered = [check for check in checks if not check.run.scope.partial]
    deciding = latest_of_each_kind(checks) + latest_of_each_kind(unfiltered)
    # A pass in another folder says nothing of a file that was changed in this one.
    for path in _one_for_each_set_of_folders(_changed_code(state), unfiltered):
        deciding += latest_of_each_kind([check for check in unfiltered if inside(path, check.run.scope.directory)])
    if coverage.missing_checks(state):
        return False
    return all(map(state.is_green, deciding)) and not outdated_runners(state, checks)


def nothing_forbids_completion(state: State) -> bool:
    """Say whether an advisor may call the work complete: never over a blocker, or a check that failed or is stale."""
    session = state.session
    if state.worktree.blockers or any(claim.flagged and claim.event == session.closing for claim in session.claims):
        return False
    checks = state.worktree.latest_checks()
    unfiltered = [check for check in checks if not check.run.scope.partial]
    latest_in_each_folder = {(check.run.scope.kind, check.run.scope.directory): check for check in unfiltered}
    deciding = [*latest_of_each_kind(checks), *latest_in_each_folder.values()]
    deciding += outdated_runners(state, checks)
    return not any(c.run.verdict in ("failed", "running") or state.freshness(c) == "stale" for c in deciding)


def outdated_runners(state: State, checks: list[Check]) -> list[Check]:
    """Pick the unfiltered passes that a change in their own language has made stale, and that no green run stands for.

    That is less than `proof_of_kind` asks, which any change to an input leaves unmet.
    """
    passed = [check for check in checks if check.run.verdict == "passed" and not check.run.scope.partial]
    green = [check for check in passed if state.is_green(check)]
    outdated = []
    for check in passed:
        peers = [each for each in green if _are_of_one_kind_and_checkout(each, check)]
        if is_in_use(check) and not stood_for(check, peers, state.root) and changes_in_its_language(state, check):
            outdated.append(check)
    return outdated


def changes_in_its_language(state: State, check: Check) -> list[str]:
    """List the source files of a check's own language, within its folder, that have changed since it ran."""
    language = language_run_by(check)
    if not language:
        return []
    names = [name for name in state.staleness(check, limit=None).changed if language_of(name) == language]
    return [name for name in names if inside(resolve(state.root, name), check.run.scope.directory)]


def latest_of_each_kind(checks: list[Check]) -> list[Check]:
    """Pick the latest check of each kind, from a list that has the oldest first."""
    return list({check.run.scope.kind: check for check in checks}.values())


def _proof_in_workspace(state: State, kind: Kind, checks: list[Check]) -> Proof:
    """Each package that has such a check must be covered by a green run, and so must each runner's work.

    After a green run of the whole project, only a package that the session changed can still be missing. It may be
    in another language, or in another module.
    """
    unfiltered = [check for check in checks if not check.run.scope.partial or coverage.covers_a_package(check.run)]
    green = [check for check in unfiltered if state.is_green(check)]
    required = as_bits(state.worktree.packages.with_checks.get(kind, ""))
    if any(_is_of_whole_workspace(check.run, state) for check in green):
        required &= coverage.changed_packages(state)
    uncovered = required & ~coverage.covered_by(green, state)
    if never_covered := uncovered & ~coverage.covered_by(unfiltered, state):
        return Proof(obstacle=coverage.describe_unchecked(state, kind, never_covered, checks))
    if not unfiltered:
        return _only_partial(checks)
    green_keys = {check.run.scope.key for check in green}
    not_green = [check for check in unfiltered if check.run.scope.key not in green_keys]
    if outdated := [check for check in not_green if coverage.covered_by([check], state) & uncovered]:
        check = outdated[-1]
        obstacle = _why_not_green(state, check)
        if green:
            names = coverage.named(state.worktree.packages.folders_in(uncovered))
            obstacle = f"{obstacle}. No other run stands for {names}"
        return Proof(obstacle=obstacle, left_behind=check)
    if missing := [check for check in not_green if not _is_made_up_for(check, green, kind, state)]:
        return _lacking(state, missing, green)
    return Proof(tuple(green))


def _only_partial(checks: list[Check]) -> Proof:
    obstacle = "only a partial run is on record"
    for check in reversed(checks):
        if check.run.scope.left_out:
            return Proof(obstacle=f"{obstacle}: `{check.run.command}` leaves out {check.run.scope.left_out}")
    return Proof(obstacle=obstacle)


def _is_of_whole_workspace(run: CheckRun, state: State) -> bool:
    is_selective = run.reach is not None and run.reach.is_selective and not run.scope.targets
    return run.scope.directory == state.root and not run.scope.partial and not is_selective


def _is_made_up_for(other: Check, green: list[Check], kind: Kind, state: State) -> bool:
    """Say whether green runs of its own runner, or tasks that may run that, have covered the packages of `other`."""
    scope = other.run.scope
    if not coverage.covers_a_package(other.run):
        return proved_by(other, [check for check in green if not check.run.scope.partial], state.root)
    # The packages say what was covered, so runs are compared as if they were made in one folder.
    placed = replace(other, run=replace(other.run, scope=replace(scope, directory=state.root, targets=())))
    peers = []
    for check in green:
        whole = replace(check.run.scope, directory=state.root, targets=(), filters=())
        moved = replace(check, run=replace(check.run, scope=whole))
        are_tasks = scope.task and whole.task and set(whole.relaxed) <= set(scope.relaxed)
        if are_tasks or stood_for(placed, [moved], state.root):
            peers.append(check)
    its_packages = coverage.covered_by([other], state)
    with_checks = its_packages & as_bits(state.worktree.packages.with_checks.get(kind, ""))
    return not (with_checks or its_packages) & ~coverage.covered_by(peers, state)


def _covers(run: CheckRun, scope: Scope) -> bool:
    """A run of some packages does not cover a command that names others, as `cargo test` in `a` does not `-p b`."""
    if run.reach and run.reach.is_selective:
        named = {target for target in scope.targets if "=" in target}
        if not named <= set(run.scope.targets):
            return False
    return covers(run.scope, scope)


def _are_of_one_kind_and_checkout(one: Check, other: Check) -> bool:
    return (one.run.scope.kind, one.run.checkout) == (other.run.scope.kind, other.run.checkout)


def _ran_here(check: Check, state: State) -> bool:
    return not check.run.checkout and inside(check.run.scope.directory, state.root)


def _blocker_of_kind(state: State, kind: Kind) -> Blocker | None:
    return next((each for each in state.worktree.open_failures() if each.run.scope.kind == kind), None)


def _lacking(state: State, missing: list[Check], green: list[Check]) -> Proof:
    """Explain the latest of the missing runs, or of those from the root, which stand for the most."""
    from_root = [check for check in missing if check.run.scope.directory == state.root]
    check = (from_root or missing)[-1]
    why = _why_not_green(state, check)
    if not green:
        return Proof(obstacle=why)
    from shlex import quote

    scope = check.run.scope
    command = check.run.command
    if scope.directory != state.root:
        command = f"cd {quote(relative(scope.directory, state.root))} && {command}"
    dismissal = f"stillgreen dismiss {quote(runner_name(scope, state.root))} --reason unused"
    obstacle = (
        f"{why}, and `{green[-1].run.command}` does not stand for it. "
        f"If the project no longer uses it, `{dismissal}` drops it. Otherwise run `{command}`"
    )
    return Proof(obstacle=obstacle, left_behind=check)


def _changed_code(state: State) -> list[str]:
    return [resolve(state.root, name) for name in state.session.changed_files if not is_likely_prose(name)]


def _code_edited_by_anyone(state: State) -> list[str]:
    names = {edit.name for edit in state.worktree.history.edits if edit.name and not edit.sort}
    return [resolve(state.root, name) for name in names if not is_likely_prose(name)]


def _one_for_each_set_of_folders(paths: list[str], checks: list[Check]) -> list[str]:
    """Of the paths that lie in the folders of just the same checks, keep one, since the same checks decide them."""
    folders = {check.run.scope.directory for check in checks}
    by_folders = {tuple([inside(path, folder) for folder in folders]): path for path in paths}
    return list(by_folders.values())


def _known_checks(state: State, admits: Callable[[CheckRun], bool] | None) -> list[Check]:
    """A rerun in progress does not undo a pass: a commit hook may ask in the middle of `pytest && git commit`."""
    known = {check.run.scope.key: check for check in state.worktree.latest_checks()}
    known.update((check.run.scope.key, check) for check in state.worktree.checks.values())
    return [check for check in known.values() if admits is None or admits(check.run)]


def _why_not_green(state: State, check: Check) -> str:
    run = check.run
    place = "" if run.scope.directory == state.root else f"in {relative(run.scope.directory, state.root)} "
    if run.verdict == "passed":
        return f"`{run.command}` {place}passed, but {state.staleness(check).explain()}"
    return f"`{run.command}` {place}is {run.verdict}"
