"""Opens a blocker for each failure, and closes it when later evidence clears it.

1. One failure is one blocker, however often it recurs, and under whichever wider or narrower command.
2. A pass closes a blocker only if it ran what failed, which `clearing` decides.
3. An *experiment* is a failed run under other settings, which was tried and then left. At the end of the turn it is
   set aside: it holds no work up, but it is not closed, and proof still counts it. If it fails again, it is back.
"""

from collections.abc import Callable

from msgspec.structs import replace

from stillgreen.core.checks.clearing import clears, parts_passed, sole_runner
from stillgreen.core.checks.path_kinds import is_scratch
from stillgreen.core.checks.records import Blocker, Check, Resolution
from stillgreen.core.checks.scope import Scope, covers, target_paths
from stillgreen.core.events import Change, CheckRun, ordinal
from stillgreen.core.state import MAX_HISTORY, State
from stillgreen.util.paths import inside, resolve


def record_failure(state: State, check: Check) -> None:
    """Open a blocker for a failed run, or count the run as a repeat of one that is open."""
    run = check.run
    if is_scratch(run.scope.directory, state.root):
        return  # an experiment in a temporary folder does not hold the project up
    if run.was_watched and run.checkout:
        return  # it holds up the checkout that it ran in
    blocker = _blocker_for(state, check)
    # It was so slow to report that a later run has passed on newer files.
    if state.freshness(check) != "current" and _is_cleared_on_record(state, blocker):
        return
    if experiment := state.worktree.experiments.pop(run.scope.key, None):
        open_blocker(state, run.scope.key, experiment)
    known = _blocker_repeated_by(state, run)
    if known is None:
        open_blocker(state, run.scope.key, blocker)
        return
    known.passed_parts = ()
    known.event = check.event
    known.started = check.started
    known.repeats += 1
    if known.run.scope != run.scope and covers(known.run.scope, run.scope):
        return  # the wider run has the last word
    old_key = known.run.scope.key
    known.run = replace(run, names_every_failure=False) if _stopped_short(run, known.run) else run
    known.category = blocker.category
    known.runner = blocker.runner
    # It keeps its place among the blockers, under its new key.
    rekeyed = {old_key: run.scope.key}
    state.worktree.blockers = {rekeyed.get(key, key): each for key, each in state.worktree.blockers.items()}


def open_blocker(state: State, key: str, blocker: Blocker) -> None:
    """Add a blocker. The session that met it is at work, whatever it was before."""
    state.worktree.blockers[key] = blocker
    state.session.work = "in_progress"


def record_pass(state: State, check: Check) -> None:
    """Close the blockers that a passed run clears, and note on the others which of their parts it ran."""
    _close(state, lambda blocker: clears(check, blocker), "passed", check.event)
    for blocker in state.worktree.open_failures():
        blocker.passed_parts = tuple(dict.fromkeys([*blocker.passed_parts, *parts_passed(check, blocker)]))


def close_cleared(state: State, check: Check, is_chosen: Callable[[Blocker], bool]) -> list[Blocker]:
    """Close those of the blockers that a passed run clears which are chosen, and return them."""
    return _close(state, lambda blocker: clears(check, blocker) and is_chosen(blocker), "passed", check.event)


def set_experiments_aside(state: State) -> None:
    """At the end of a turn, stop counting as blockers the failures that were only tried."""
    worktree = state.worktree
    for key, blocker in list(worktree.blockers.items()):
        if blocker.run.scope.variant and _was_only_tried(state, blocker):
            worktree.experiments[key] = worktree.blockers.pop(key)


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


def dismiss(state: State, opened: str, reason: str, event: str) -> list[Blocker]:
    """Close the blockers that the event `opened` opened, for a person's reason, and return them."""
    closed = _close(state, lambda blocker: blocker.opened == opened, "dismissed", event)
    for blocker in closed:
        blocker.reason = reason
    return closed


def close_error(state: State, key: str, how: Resolution, event: str) -> None:
    """Close the blocker of a call's error. That of a check can never be closed so."""
    wanted = state.worktree.blockers.get(key)
    if wanted and wanted.run.scope.kind == "tool":
        _close(state, lambda blocker: blocker is wanted, how, event)


def is_open(state: State, check: Check) -> bool:
    """Say whether a check's failure is still a blocker or an experiment, its own or one that it repeated."""
    run = check.run
    if run.verdict != "failed":
        return False
    if run.was_watched and run.checkout:  # it has no blocker here
        return not _is_cleared_on_record(state, _blocker_for(state, check))
    return any(each.run.scope == run.scope or _repeats(each.run, run) for each in state.worktree.open_failures())


def _blocker_for(state: State, check: Check) -> Blocker:
    run = check.run
    return Blocker(
        run,
        event=check.event,
        category=run.category or "unknown",
        opened=check.event,
        started=check.started,
        runner=_runner_of(state, run),
    )


def _runner_of(state: State, run: CheckRun) -> Scope | None:
    """A filter may have hidden the line that names a task's runner, which an earlier run of the task showed."""
    earlier = state.worktree.checks.get(run.scope.key)
    if run.includes or earlier is None:
        return sole_runner(run)
    known = state.worktree.blockers.get(run.scope.key)
    return sole_runner(earlier.run) or (known.runner if known else None)


def _is_cleared_on_record(state: State, blocker: Blocker) -> bool:
    return any(clears(later, blocker) for later in state.worktree.checks.values())


def _stopped_short(run: CheckRun, earlier: CheckRun) -> bool:
    """Say whether a run may have ended before it came to tests that failed earlier, as one with `-x` does."""
    if earlier.names_every_failure and set(earlier.failing) <= set(run.failing):
        return False
    if run.counts is None or earlier.counts is None:
        return False
    return run.counts.passed + run.counts.failed < earlier.counts.passed + earlier.counts.failed


def _was_only_tried(state: State, blocker: Blocker) -> bool:
    """Say whether a variant's failure shows no more than that the project is not checked that way."""
    run = blocker.run
    checks = state.worktree.checks
    latest = checks.get(run.scope.key)
    found_failing_tests = run.failing or (run.counts and run.counts.failed)
    if found_failing_tests or (latest and latest.has_passed):
        return False
    if not any(_is_usual_way(check.run, run) for check in checks.values()):
        return False
    if run.scope.kind == "lint":  # any code breaks some other set of rules
        return True
    changed = [resolve(state.root, name) for name in state.session.changed_files]
    return not any(_names_file(file, run.scope.directory, path) for file in run.failing_files for path in changed)


def _is_usual_way(run: CheckRun, variant: CheckRun) -> bool:
    """Say whether a run checks the same code as a variant does, with no special settings."""
    language = run.language or run.scope.language
    is_same_code = run.scope.tool == variant.scope.tool or language == variant.scope.language != ""
    return is_same_code and not run.scope.variant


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


def _names_file(printed: str, directory: str, path: str) -> bool:
    # Go prints a test file's name without its folder.
    is_bare_name = printed.endswith("_test.go") and inside(path, directory) and path.endswith("/" + printed)
    return is_bare_name or inside(resolve(directory, printed), path)


def _close(state: State, is_settled: Callable[[Blocker], bool], how: Resolution, event: str) -> list[Blocker]:
    worktree = state.worktree
    closed = []
    for failures in (worktree.blockers, worktree.experiments, worktree.known):
        settled = [key for key, blocker in failures.items() if is_settled(blocker)]
        closed += [failures.pop(key) for key in settled]
    for blocker in closed:
        blocker.resolution = how
        blocker.closed = event
    if closed:
        worktree.closed_blockers = (worktree.closed_blockers + closed)[-MAX_HISTORY:]
    return closed
