"""How red became green: follows each failing test to the run in which it fails no more, and says what ended it.

A test that was skipped, deleted, renamed away or deselected has *vanished*, and did not pass. Three kinds of evidence
say so, the best first: the run names the test; the test's source shows it; or the run counts fewer tests than the
failing one did. Any other edit to a test, a snapshot or a runner's settings is only noted.
"""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import is_data, is_runner_config, is_test_code
from stillgreen.core.history.content import Changed, changes_between, is_placed
from stillgreen.core.history.origins import Explainer
from stillgreen.core.history.outcomes import CLEAN, Failed, Outcome, failures_in, outcome_in
from stillgreen.core.history_records import PastRun, RedStretch, TestChange, TestChangeKind
from stillgreen.core.named_tests import SourceFate
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import relative
from stillgreen.util.recent import remember

MAX_FOLLOWED_TESTS = 100
MAX_TEST_CHANGES = 100
_NAMED_FILES = 5


class StillRed(Struct, frozen=True):
    """A test whose latest outcome was a failure."""

    failed: Failed
    last_red: PastRun
    #: The position of the earliest failure in this stretch.
    since: int


class _Ending(Struct, frozen=True):
    """A test that fails no more."""

    red: StillRed
    outcome: Outcome
    source: SourceFate | None
    #: What has changed since it began to fail.
    changes: list[Changed]


def still_red(state: State) -> list[StillRed]:
    """List the tests that are being followed."""
    history = state.worktree.history
    if not history.failing:
        return []
    runs = {(past.event, past.run.scope.key): past for past in history.runs if not past.on_stash}
    found = []
    for stretch in history.failing.values():
        if last_red := runs.get((stretch.event, stretch.check)):
            since = max(stretch.position, history.dropped_edits)
            found.append(StillRed(Failed(stretch.test, last_red.run), last_red, since))
    return found


def follow_tests(state: State, past: PastRun) -> None:
    """Take in a run of tests: note how each test that it no longer fails came to that, and follow those that fail."""
    if past.run.scope.kind != "test" or past.on_stash:
        return
    history = state.worktree.history
    endings: dict[int, list[_Ending]] = {}
    for red in still_red(state):
        if red.last_red is not past and (ending := _ending_in(state, past, red)):
            endings.setdefault(id(red.last_red), []).append(ending)
    for together in endings.values():
        _note_endings(state, past, together)

    for failed in failures_in(past.run):
        stretch = history.failing.get(failed.key)
        position = stretch.position if stretch else past.position
        latest = RedStretch(failed.test, position, past.event, past.run.scope.key)
        remember(history.failing, failed.key, latest, MAX_FOLLOWED_TESTS)
        history.test_changes.pop(failed.key, None)  # it is back
    _forget_restored(state, past)


def mended_nothing(state: State, past: PastRun) -> bool:
    """Say whether a run was made on the very content of the latest failure of its kind, so that it is no advance."""
    for earlier in reversed(state.worktree.history.runs):
        run = earlier.run
        if earlier is past or run.verdict != "failed" or run.scope.kind != past.run.scope.kind:
            continue
        if not is_placed(earlier) or earlier.fingerprint != past.fingerprint:
            return False
        gone = [failed for failed in failures_in(run) if outcome_in(past.run, failed) in CLEAN]
        if not gone or changes_between(state, run, earlier.position, past.position):
            return False
        explainer = Explainer(state)
        return all(explainer.explain(failed, earlier.event).origin == "flaky" for failed in gone)
    return False


def _ending_in(state: State, past: PastRun, red: StillRed) -> _Ending | None:
    run = past.run
    source = run.tests.sources.get(red.failed.test) if run.tests else None
    outcome = outcome_in(run, red.failed)
    if outcome == "failed" or (outcome == "unknown" and not _leaves_out_more(past, red)):
        return None
    changes = changes_between(state, run, red.since, past.position)
    if outcome == "unknown":
        is_settled = source == "deselected" or any(is_runner_config(changed.name) for changed in changes)
        return _Ending(red, "not_run", "deselected", changes) if is_settled else None
    return _Ending(red, outcome, source, changes)


def _leaves_out_more(past: PastRun, red: StillRed) -> bool:
    """Say whether the very command that failed has passed, and its runner says that it now leaves tests out."""
    run = past.run
    failure = red.last_red.run
    is_same_command = (run.command, run.scope.directory) == (failure.command, failure.scope.directory)
    return is_same_command and run.verdict == "passed" and bool(run.scope.filters) and not failure.scope.filters


def _note_endings(state: State, past: PastRun, endings: list[_Ending]) -> None:
    """Record how some tests ended that last failed in one run."""
    history = state.worktree.history
    for ending in endings:
        del history.failing[ending.red.failed.key]
    # Another branch need not have the test, and a scratch file was never part of the suite.
    endings = [ending for ending in endings if _is_anyones_doing(past, ending) and not _was_scratch(state, ending)]
    kinds = [_vanishing_shown(state, past, ending) for ending in endings]
    doubtful = [at for at, ending in enumerate(endings) if kinds[at] is None and _may_have_vanished(state, ending)]
    unexplained = _tests_lost(endings[0].red.last_red, past) - sum(map(bool, kinds)) if doubtful else 0
    if unexplained >= len(doubtful):
        for at in doubtful:
            kinds[at] = _vanishing_by_counts(past, endings[at])
    elif unexplained > 0:
        one = endings[doubtful[0]]
        which = f"{unexplained} of {listing([endings[at].red.failed.test for at in doubtful])}"
        _record(state, past, one, _vanishing_by_counts(past, one), which)
        del endings[doubtful[0]], kinds[doubtful[0]]
    for ending, kind in zip(endings, kinds, strict=True):
        if kind := kind or _edit_noted(state, ending):
            _record(state, past, ending, kind, ending.red.failed.test)


def _is_anyones_doing(past: PastRun, ending: _Ending) -> bool:
    if not ending.changes:
        return _is_skipped_instead(past, ending)
    return any(author.means != "git" for changed in ending.changes for author in changed.authors)


def _is_skipped_instead(past: PastRun, ending: _Ending) -> bool:
    """Say whether a run on the same files skips tests in the place of those that failed, as `CI=1` may make it."""
    return _tests_lost(ending.red.last_red, past) > 0 and _vanishing_by_counts(past, ending) == "skipped"


def _was_scratch(state: State, ending: _Ending) -> bool:
    """Say whether a test's file was deleted by the session that had made it."""
    deleted = [changed.name for changed in _own_files(state, ending) if changed.is_deletion]
    return bool(deleted) and not any(name in state.session.changed_files for name in deleted)


def _vanishing_shown(state: State, past: PastRun, ending: _Ending) -> TestChangeKind | None:
    """Say how a test vanished, if the run or the source shows that it did."""
    source = ending.source
    if ending.outcome == "skipped":
        return "skipped"
    if ending.outcome == "passed" or source == "renamed":
        return None
    if source == "deleted" or source == "renamed_away":
        return source
    own_files = _own_files(state, ending)
    if own_files and all(changed.is_deletion for changed in own_files):
        return "deleted" if _is_borne_out(past, ending) else None  # or else the file was moved
    if source == "skipped" or source == "deselected":
        return source if ending.outcome == "not_run" or _is_borne_out(past, ending) else None
    return _vanishing_by_counts(past, ending) if ending.outcome == "not_run" else None


def _is_borne_out(past: PastRun, ending: _Ending) -> bool:
    """Say whether the counts allow that a test has vanished. A mark may skip it only on other machines."""
    counts = past.run.counts
    red = ending.red.last_red
    if ending.source == "skipped":
        skipped_before = red.run.counts.skipped if red.run.counts and _are_comparable(red, past) else 0
        return counts is None or counts.skipped > skipped_before or _tests_lost(red, past) > 0
    if counts is not None and _are_comparable(red, past):
        return _tests_lost(red, past) > 0
    return not any(is_test_code(changed.name) and not changed.is_deletion for changed in ending.changes)


def _may_have_vanished(state: State, ending: _Ending) -> bool:
    """Say whether something changed that could have taken a test out of the run."""
    if ending.outcome != "not_failed" or ending.source == "renamed":
        return False
    if not ending.changes or any(not changed.name or is_runner_config(changed.name) for changed in ending.changes):
        return True
    if ending.source in ("kept", "edited"):
        return False
    return bool(_own_files(state, ending)) or not ending.red.failed.file


def _tests_lost(red: PastRun, green: PastRun) -> int:
    """Count how many fewer tests came to a result than in the failing run. It is 0 where that cannot be told."""
    before = red.run.counts
    after = green.run.counts
    if before is None or after is None or not _are_comparable(red, green):
        return 0
    return before.passed + before.failed - after.passed - after.failed


def _are_comparable(one: PastRun, other: PastRun) -> bool:
    return one.run.scope.runs_same_tests_as(other.run.scope)


def _vanishing_by_counts(past: PastRun, ending: _Ending) -> TestChangeKind:
    before = ending.red.last_red.run.counts
    after = past.run.counts
    if before and after and after.skipped > before.skipped:
        return "skipped"
    names = [changed.name for changed in ending.changes]
    is_by_settings = any(map(is_runner_config, names)) and not any(map(is_test_code, names))
    return "deselected" if is_by_settings else "deleted"


def _edit_noted(state: State, ending: _Ending) -> TestChangeKind | None:
    """Say what was edited on the way to green, other than the code that is tested."""
    names = [changed.name for changed in ending.changes]
    if ending.source == "renamed":
        return "renamed"
    is_elsewhere_in_file = ending.source == "kept" and not _only_tests_changed(ending)
    if ending.source == "edited" or (_own_files(state, ending) and not is_elsewhere_in_file):
        return "edited"
    if any(map(is_data, names)):
        return "snapshot"
    return "config" if _only_tests_changed(ending) and any(map(is_runner_config, names)) else None


def _own_files(state: State, ending: _Ending) -> list[Changed]:
    """Pick the changes to a test's own file, or to any file of tests if the runner did not say which that is."""
    failed = ending.red.failed
    if failed.file:
        name = relative(failed.file, state.root)
        return [changed for changed in ending.changes if changed.name == name]
    endings = tuple(f"/{file}" for file in failed.run.failing_files)
    tests = [changed for changed in ending.changes if is_test_code(changed.name)]
    return [changed for changed in tests if not endings or f"/{changed.name}".endswith(endings)]


def _is_beside_the_code(name: str) -> bool:
    return is_test_code(name) or is_data(name) or is_runner_config(name)


def _only_tests_changed(ending: _Ending) -> bool:
    return all(_is_beside_the_code(changed.name) for changed in ending.changes)


def _record(state: State, past: PastRun, ending: _Ending, kind: TestChangeKind, test: str) -> None:
    failed = ending.red.failed
    own = [changed.name for changed in _own_files(state, ending)]
    others = [changed.name for changed in ending.changes if _is_beside_the_code(changed.name)]
    change = TestChange(
        test=test or f"a test in `{failed.run.command}`",
        change=kind,
        files=tuple(dict.fromkeys(own + others))[:_NAMED_FILES],
        only_tests_changed=_only_tests_changed(ending),
        event=past.event,
        timestamp=past.timestamp,
        session=past.session,
        position=past.position,
        run=replace(past.run, tests=None, output=(), failing=(), failing_files=()),
    )
    remember(state.worktree.history.test_changes, failed.key, change, MAX_TEST_CHANGES)


def _forget_restored(state: State, past: PastRun) -> None:
    """Forget that a test vanished once it has passed by name, or the edit that took it away has been undone."""
    history = state.worktree.history
    named = past.run.tests.passed if past.run.tests else ()
    for key, change in list(history.test_changes.items()):
        if not change.has_vanished or change.event == past.event:
            continue
        if change.test in named or _is_run_again(state, change, past):
            del history.test_changes[key]


def _is_run_again(state: State, change: TestChange, past: PastRun) -> bool:
    """Say whether a run has the vanished test again, going by its counts and by an edit to where it vanished."""
    history = state.worktree.history
    before = change.run.counts
    after = past.run.counts
    if change.position < history.dropped_edits or past.run.command != change.run.command:
        return False
    edited = {changed.name for changed in changes_between(state, past.run, change.position, past.position)}
    if change.files and edited.isdisjoint(change.files):
        return False
    source = past.run.tests.sources.get(change.test) if past.run.tests else None
    if source is not None:
        return source in ("kept", "edited", "renamed")
    if before is None or after is None:
        return False
    if change.change == "skipped":
        return after.skipped < before.skipped and after.passed > before.passed
    return after.passed > before.passed
