"""Opens a blocker for each failure, and closes it when later evidence clears it."""

from collections.abc import Callable

from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import is_scratch
from stillgreen.core.checks.records import Blocker, Check, Resolution
from stillgreen.core.checks.scope import Scope, covers, covers_targets, holds, is_as_strict, target_paths
from stillgreen.core.events import Change, CheckRun, ordinal
from stillgreen.core.state import MAX_HISTORY, State
from stillgreen.util.paths import inside, resolve

# These toolchains compile whatever they test or build.
_COMPILERS = ("go build", "go test -c", "cargo build", "cargo check")
_MEASURES_COVERAGE = ("--coverage", "--cover")
#: A failure of one of these categories is about the set-up, and not about the files.
_SET_UP_CATEGORIES = ("environment", "dependency", "permissions", "network")


def record_failure(state: State, check: Check) -> None:
    """Open a blocker for a failed run, or count the run as a repeat of one that is open."""
    run = check.run
    if is_scratch(run.scope.directory, state.root):
        return  # an experiment in a temporary folder does not hold the project up
    if run.was_watched and run.checkout:
        return  # it holds up the checkout that it ran in
    if _was_overtaken(state, check):
        return
    category = run.category or "unknown"
    known = _blocker_repeated_by(state, run)
    if known is None:
        blocker = Blocker(run, event=check.event, category=category, opened=check.event, started=check.started)
        open_blocker(state, run.scope.key, blocker)
        return
    known.event = check.event
    known.started = check.started
    known.repeats += 1
    if known.run.scope != run.scope and covers(known.run.scope, run.scope):
        return  # the wider run has the last word
    old_key = known.run.scope.key
    known.run = run
    known.category = category
    # It keeps its place among the blockers, under its new key.
    rekeyed = {old_key: run.scope.key}
    state.worktree.blockers = {rekeyed.get(key, key): each for key, each in state.worktree.blockers.items()}


def open_blocker(state: State, key: str, blocker: Blocker) -> None:
    """Add a blocker. The session that met it is at work, whatever it was before."""
    state.worktree.blockers[key] = blocker
    state.session.work = "in_progress"


def record_pass(state: State, check: Check) -> None:
    """Close the blockers that a passed run clears."""
    _close(state, lambda blocker: _clears(check, blocker.run, blocker.started), "passed", check.event)


def record_entry_point(state: State, entry_point: str, started: str, event: str) -> None:
    """Close the blockers of a task or script that has succeeded, and forget its failures. That proves no pass."""

    def is_superseded(record: Blocker | Check) -> bool:
        return record.run.entry_point == entry_point and ordinal(record.started) < ordinal(started)

    if _close(state, is_superseded, "passed", event):
        checks = state.worktree.checks
        for key in [key for key, check in checks.items() if is_superseded(check)]:
            del checks[key]


def record_change(state: State, change: Change, event: str) -> None:
    """Close the blockers that a change settles by itself: a failing file was deleted, or a formatter ran."""
    if change.how == "deleted":
        _close(state, lambda blocker: _forget_file(blocker, change.path), "test_file_deleted", event)
    formatted = change.formats
    if formatted:
        _close(state, lambda blocker: covers(formatted, blocker.run.scope), "formatted", event)


def dismiss(state: State, opened: str, reason: str, event: str) -> None:
    """Close the blocker that the event `opened` opened, for a person's reason."""
    for blocker in _close(state, lambda blocker: blocker.opened == opened, "dismissed", event):
        blocker.reason = reason


def close_error(state: State, key: str, how: Resolution, event: str) -> None:
    """Close the blocker of a call's error. That of a check can never be closed so."""
    wanted = state.worktree.blockers.get(key)
    if wanted and wanted.run.scope.kind == "tool":
        _close(state, lambda blocker: blocker is wanted, how, event)


def is_open(state: State, check: Check) -> bool:
    """Say whether a check's failure is still a blocker, its own or one that it repeated."""
    run = check.run
    if run.verdict != "failed":
        return False
    if run.was_watched and run.checkout:  # it has no blocker here
        return not any(_clears(later, run, check.started) for later in state.worktree.checks.values())
    return any(each.run.scope == run.scope or _repeats(each.run, run) for each in state.worktree.blockers.values())


def _was_overtaken(state: State, failure: Check) -> bool:
    """Say whether a failure was so slow to report that a later run has passed on newer files."""
    if state.freshness(failure) == "current":
        return False
    return any(_clears(later, failure.run, failure.started) for later in state.worktree.checks.values())


def _blocker_repeated_by(state: State, run: CheckRun) -> Blocker | None:
    blockers = state.worktree.blockers
    if run.scope.key in blockers:
        return blockers[run.scope.key]
    return next((blocker for blocker in blockers.values() if _repeats(blocker.run, run)), None)


def _repeats(earlier: CheckRun, later: CheckRun) -> bool:
    """Say whether the same tests failed again, under a wider or a narrower command."""
    if not (earlier.failing and later.failing) or earlier.checkout != later.checkout:
        return False
    is_narrower = set(later.failing) <= set(earlier.failing) and covers(earlier.scope, later.scope)
    is_wider = set(earlier.failing) <= set(later.failing) and covers(later.scope, earlier.scope)
    return is_narrower or is_wider


def _clears(check: Check, failure: CheckRun, failure_started: str) -> bool:
    run = check.run
    if run.checkout != failure.checkout:
        return False
    # A pass that began before the failing run did says nothing about a fix.
    if run.verdict != "passed" or ordinal(check.started) < ordinal(failure_started):
        return False
    scope = replace(run.scope, language=run.language) if run.language else run.scope
    scope = _as_it_bears_on(scope, failure)
    if _is_same_command(run, failure):
        return True
    if covers(scope, failure.scope) or _did_the_failed_work(scope, failure):
        return True
    # A task that was seen to be one command is cleared by that command, and the other way round.
    if len(failure.includes) == 1 and covers(scope, failure.includes[0]):
        return True
    return any(covers(_placed(inner, failure.scope.directory), failure.scope) for inner in run.includes)


def _as_it_bears_on(passed: Scope, failure: CheckRun) -> Scope:
    """Take out of a pass's scope the differences that cannot have hidden this failure."""
    failed = failure.scope
    if failed.kind == "test" and failure.failing:  # tests failed, and not a gate beside them
        measuring = tuple(each for each in failed.extras if each in _MEASURES_COVERAGE)
        passed = replace(passed, relaxed=(), extras=passed.extras + measuring)
    # The remedy for a missing service or package is another setting, after which the old command is never run again.
    if failure.category in _SET_UP_CATEGORIES and _setting_names(failed) <= _setting_names(passed):
        passed = replace(passed, variant=failed.variant)
    return passed


def _setting_names(scope: Scope) -> set[str]:
    """Return a variant's options in full, and its variables by name: a wrong address may be put right."""
    return {each if each.startswith("-") else each.partition("=")[0] for each in scope.variant}


def _is_same_command(passed: CheckRun, failure: CheckRun) -> bool:
    """Say whether the very command that failed has passed. An earlier release may have read its options otherwise."""
    if passed.command != failure.command or failure.scope.variant:
        return False
    one, other = passed.scope, failure.scope
    is_same_check = (one.kind, one.tool, one.directory, one.suite) == (
        other.kind,
        other.tool,
        other.directory,
        other.suite,
    )
    # A filter that is not in the command was learnt from somewhere else, such as the runner's output.
    has_hidden_filter = any(each.partition("=")[0] not in passed.command for each in one.filters)
    return is_same_check and not has_hidden_filter and "$" not in one.key


def _placed(scope: Scope, directory: str) -> Scope:
    """Put a workspace package's run in `directory`, if that can be its folder.

    Its place is known only as `root/*/package`, and a package's name is often its folder's with a prefix.
    """
    root, wildcard, package = scope.directory.partition("/*/")
    folder = directory.rpartition("/")[2]
    if wildcard and inside(directory, root) and f"-{package}".endswith(f"-{folder}"):
        return replace(scope, directory=directory)
    return scope


def _did_the_failed_work(passed: Scope, failure: CheckRun) -> bool:
    """Say whether a pass that is not wider on paper still did all the work that failed."""
    failed = failure.scope
    is_filtered = passed.names or passed.filters or passed.suite
    if is_filtered or not is_as_strict(passed, failed):
        return False
    if failed.kind in ("build", "typecheck") and passed.kind in ("test", "build"):
        same_toolchain = failed.tool in _COMPILERS and not passed.task and passed.language == failed.language
        return same_toolchain and covers_targets(passed, failed)
    # `pytest tests/` is the whole suite if that is where every failure was.
    same_runner = (passed.tool, passed.directory) == (failed.tool, failed.directory)
    if not same_runner or passed.partial or not failure.failing_files:
        return False
    return all(any(holds(target, file) for target in passed.targets) for file in failure.failing_files)


def _forget_file(blocker: Blocker, deleted: str) -> bool:
    """Take a deleted file out of a failure. Return True if nothing that failed is left."""
    run = blocker.run
    if all(inside(path.partition("::")[0], deleted) for path in target_paths(run.scope)):
        return True
    if run.scope.kind != "test" or not run.failing_files:
        return False
    left = tuple(file for file in run.failing_files if not _names_file(file, run.scope.directory, deleted))
    if left:
        blocker.run = replace(run, failing_files=left)
    return not left


def _names_file(printed: str, directory: str, deleted: str) -> bool:
    # Go prints a test file's name without its folder.
    is_bare_name = printed.endswith("_test.go") and inside(deleted, directory) and deleted.endswith("/" + printed)
    return is_bare_name or inside(resolve(directory, printed), deleted)


def _close(state: State, is_settled: Callable[[Blocker], bool], how: Resolution, event: str) -> list[Blocker]:
    worktree = state.worktree
    closed = []
    for key, blocker in list(worktree.blockers.items()):
        if is_settled(blocker):
            del worktree.blockers[key]
            blocker.resolution = how
            blocker.closed = event
            closed.append(blocker)
    if closed:
        worktree.closed_blockers = (worktree.closed_blockers + closed)[-MAX_HISTORY:]
    return closed
