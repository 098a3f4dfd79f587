"""Failures that no later evidence has cleared."""

from collections.abc import Callable

from msgspec.structs import replace

from stillgreen.core.events import Change, Run, ordinal
from stillgreen.core.paths import inside, is_scratch, resolve
from stillgreen.core.scope import Scope, covers, covers_targets, holds, target_paths
from stillgreen.core.state import MAX_HISTORY, Blocker, Check, Resolution, State


def record_failure(state: State, run: Run, event: str) -> None:
    if is_scratch(run.scope.directory, state.root):
        return  # an experiment in a temporary folder does not hold the project up
    category = run.category or "unknown"
    blocker = state.blockers.get(run.scope.key)
    if blocker is None:
        state.blockers[run.scope.key] = Blocker(run, event, category, opened=event)
    else:
        blocker.run, blocker.event, blocker.category = run, event, category
        blocker.repeats += 1


def record_pass(state: State, check: Check) -> None:
    """Clear what the pass covers, and note on it if tests went missing on the way to green."""
    run = check.run
    scope = replace(run.scope, language=run.language) if run.language else run.scope

    def is_cleared(blocker: Blocker) -> bool:
        # A run that began before the failure was seen says nothing about a fix.
        later = ordinal(check.started) > ordinal(blocker.event) or check.event == blocker.event
        return later and (covers(scope, blocker.run.scope) or _includes_failure(scope, blocker.run))

    for blocker in _close(state, is_cleared, "passed", check.event):
        red, green = blocker.run.counts, run.counts
        comparable = blocker.run.scope == run.scope and run.scope.kind == "test"
        if comparable and red and green and green.passed < red.passed + red.failed:
            check.tests_before = red.passed + red.failed


def record_change(state: State, change: Change, event: str) -> None:
    if change.how == "deleted":
        _close(state, lambda blocker: _forget_file(blocker, change.path), "test_file_deleted", event)
    if formatted := change.formats:
        _close(state, lambda blocker: covers(formatted, blocker.run.scope), "formatted", event)


def _includes_failure(passed: Scope, failure: Run) -> bool:
    """Passes that are not wider on paper, yet did all the work that failed."""
    failed = failure.scope
    if passed.names or passed.filters or passed.suite or not set(failed.extras) <= set(passed.extras):
        return False
    if failed.kind in ("build", "typecheck") and passed.kind in ("test", "build"):
        # These toolchains compile whatever they test or build.
        compiled = failed.tool in ("go build", "go test -c", "cargo build", "cargo check")
        return (
            compiled
            and not passed.task
            and passed.language == failed.language
            and covers_targets(passed, failed)
        )
    # `pytest tests/` is the whole suite if that is where every failure was.
    if (passed.tool, passed.directory) != (failed.tool, failed.directory) or passed.partial:
        return False
    return bool(failure.failing_files) and all(
        any(holds(target, file) for target in passed.targets) for file in failure.failing_files
    )


def _forget_file(blocker: Blocker, deleted: str) -> bool:
    """Take a deleted file out of a failure. True if nothing that failed is left."""
    run = blocker.run
    if all(inside(path.partition("::")[0], deleted) for path in target_paths(run.scope)):
        return True
    if run.scope.kind != "test":
        return False
    left = tuple(file for file in run.failing_files if not _names_file(file, run.scope.directory, deleted))
    if len(left) == len(run.failing_files):
        return False
    blocker.run = replace(run, failing_files=left) if left else run
    return not left


def _names_file(printed: str, directory: str, deleted: str) -> bool:
    # Go prints a test file's name without its folder.
    bare = printed.endswith("_test.go") and inside(deleted, directory) and deleted.endswith("/" + printed)
    return bare or inside(resolve(directory, printed), deleted)


def _close(state: State, test: Callable[[Blocker], bool], how: Resolution, event: str) -> list[Blocker]:
    closed = [state.blockers.pop(key) for key, blocker in list(state.blockers.items()) if test(blocker)]
    for blocker in closed:
        blocker.resolution, blocker.closed = how, event
    if closed:
        state.closed_blockers = (state.closed_blockers + closed)[-MAX_HISTORY:]
    return closed
