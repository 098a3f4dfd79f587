"""Failures that no later evidence has cleared."""

from collections.abc import Callable

from msgspec.structs import replace

from stillgreen.core.events import Change, Run, ordinal
from stillgreen.core.paths import inside, is_scratch, resolve
from stillgreen.core.scope import Scope, covers, covers_targets, holds, target_paths
from stillgreen.core.state import MAX_HISTORY, Blocker, Check, Resolution, State


def record_failure(state: State, check: Check) -> None:
    run, event = check.run, check.event
    if is_scratch(run.scope.directory, state.root):
        return  # an experiment in a temporary folder does not hold the project up
    if check.drift.freshness != "current" and any(
        _clears(later, run, check.started) for later in state.checks.values()
    ):
        return  # it was slow to report, and has been overtaken
    category = run.category or "unknown"
    known = state.blockers.get(run.scope.key) or next(
        (b for b in state.blockers.values() if _repeats(b.run, run)), None
    )
    if known is None:
        state.blockers[run.scope.key] = Blocker(run, event, category, opened=event, started=check.started)
        return
    known.event, known.started = event, check.started
    known.repeats += 1
    if known.run.scope == run.scope or not covers(known.run.scope, run.scope):  # the wider run has the last word
        old, known.run, known.category = known.run.scope.key, run, category
        state.blockers = {run.scope.key if key == old else key: blocker for key, blocker in state.blockers.items()}


def record_pass(state: State, check: Check) -> None:
    _close(state, lambda blocker: _clears(check, blocker.run, blocker.started), "passed", check.event)


def dismiss(state: State, opened: str, reason: str, event: str) -> None:
    for blocker in _close(state, lambda blocker: blocker.opened == opened, "dismissed", event):
        blocker.reason = reason


def close_error(state: State, key: str, how: Resolution, event: str) -> None:
    """Only the blocker of an error can be closed so, never that of a check."""
    if (wanted := state.blockers.get(key)) and wanted.run.scope.kind == "tool":
        _close(state, lambda blocker: blocker is wanted, how, event)


def is_open(state: State, check: Check) -> bool:
    """Whether a check's failure is still a blocker, its own or one that it repeated."""
    run = check.run
    return run.verdict == "failed" and any(
        b.run.scope == run.scope or _repeats(b.run, run) for b in state.blockers.values()
    )


def _repeats(earlier: Run, later: Run) -> bool:
    """The same tests failing again, under a wider or a narrower command."""
    if not (earlier.failing and later.failing):
        return False
    narrower = set(later.failing) <= set(earlier.failing) and covers(earlier.scope, later.scope)
    return narrower or (set(earlier.failing) <= set(later.failing) and covers(later.scope, earlier.scope))


def record_change(state: State, change: Change, event: str) -> None:
    if change.how == "deleted":
        _close(state, lambda blocker: _forget_file(blocker, change.path), "test_file_deleted", event)
    if formatted := change.formats:
        _close(state, lambda blocker: covers(formatted, blocker.run.scope), "formatted", event)


def _clears(check: Check, failure: Run, failure_started: str) -> bool:
    run = check.run
    # A pass that began before the failing run did says nothing about a fix.
    if run.verdict != "passed" or ordinal(check.started) < ordinal(failure_started):
        return False
    scope = replace(run.scope, language=run.language) if run.language else run.scope
    if covers(scope, failure.scope) or _includes_failure(scope, failure):
        return True
    # A task that was seen to be one command is cleared by that command, and the other way round.
    if len(failure.includes) == 1 and covers(scope, failure.includes[0]):
        return True
    return any(covers(_placed(inner, failure.scope.directory), failure.scope) for inner in run.includes)


def _placed(scope: Scope, directory: str) -> Scope:
    """A workspace's folder is known only as `root/*/package`, and packages may have a prefix: `pi-tui`."""
    root, wild, package = scope.directory.partition("/*/")
    matches = wild and inside(directory, root) and f"-{package}".endswith("-" + directory.rpartition("/")[2])
    return replace(scope, directory=directory) if matches else scope


def _includes_failure(passed: Scope, failure: Run) -> bool:
    """Passes that are not wider on paper, yet did all the work that failed."""
    failed = failure.scope
    if passed.names or passed.filters or passed.suite or not set(failed.extras) <= set(passed.extras):
        return False
    if failed.kind in ("build", "typecheck") and passed.kind in ("test", "build"):
        # These toolchains compile whatever they test or build.
        compiled = failed.tool in ("go build", "go test -c", "cargo build", "cargo check")
        return compiled and not passed.task and passed.language == failed.language and covers_targets(passed, failed)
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
