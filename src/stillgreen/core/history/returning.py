"""When the files come back to content that a check has run on, what that run showed holds again.

So a switch back to a green branch is green, and the other branch's failure does not block it. In the same way, a
failure comes back with its content, although a pass on a stash or another branch had closed its blocker.

Only a scan can show that content is the same, so this is for a watched worktree. Of several runs on the same content
the latest counts, and none does if the dependencies have been installed since.
"""

from msgspec.structs import replace

from stillgreen.core.checks import blockers, freshness
from stillgreen.core.checks.records import Blocker, Check
from stillgreen.core.history import known
from stillgreen.core.history.content import changes_between, is_placed
from stillgreen.core.history_records import PastRun
from stillgreen.core.state import State
from stillgreen.util.recent import remember


def restore_evidence(state: State, event: str) -> None:
    """Bring back the runs that were made on the files as they now are. `event` is the change that made them so."""
    worktree = state.worktree
    history = worktree.history
    alike = [past for past in history.runs if past.fingerprint == history.fingerprint and is_placed(past)]
    latest: dict[str, PastRun] = {}
    for past in alike:
        remember(latest, past.run.scope.key, past)
    returned = [past for past in latest.values() if past.run.was_watched and not _differs_from_now(state, past)]
    if not returned or worktree.scan_incomplete:
        return
    known.reopen(state)
    for past in returned:
        check = _restore_check(state, past)
        if check is None:
            continue
        if past.run.verdict == "passed":
            _close_failures_of_other_content(state, check, past, event)
        elif not blockers.is_open(state, check) or _is_open_for_other_content(state, past):
            worktree.blockers.pop(past.run.scope.key, None)
            blockers.record_failure(state, check)
    # A later pass on this content has the last word on a failure before it, as it had at the time.
    for past in returned:
        check = worktree.checks.get(past.run.scope.key)
        if check and check.event == past.event and past.run.verdict == "passed":
            blockers.record_pass(state, check)
    known.sort_blockers(state)


def _differs_from_now(state: State, past: PastRun) -> bool:
    return bool(changes_between(state, past.run, past.position, state.worktree.history.position))


def _restore_check(state: State, past: PastRun) -> Check | None:
    """Make a past run the latest of its check, and return that. Return None if something speaks against it."""
    worktree = state.worktree
    key = past.run.scope.key
    on_record = worktree.checks.get(key)
    if on_record is None or on_record.dropped:
        return None
    if on_record.event == past.event:
        return on_record if state.freshness(on_record) == "current" else None
    if state.freshness(on_record) != "stale" or not _is_of_other_content(state, on_record.event, past):
        return None
    check = Check(past.run, event=past.event, started=past.started, has_passed=on_record.has_passed)
    remember(worktree.checks, key, check)
    freshness.mark_checks(worktree, [check])
    return check


def _is_of_other_content(state: State, event: str, past: PastRun) -> bool:
    """Say whether the runs of the result `event` surely had other inputs than `past` had."""
    others = [each for each in state.worktree.history.runs if each.event == event]
    return bool(others) and all(
        is_placed(other) and changes_between(state, past.run, past.position, other.position) for other in others
    )


def _is_open_for_other_content(state: State, past: PastRun) -> bool:
    blocker = state.worktree.blockers.get(past.run.scope.key)
    return blocker is not None and _is_of_other_content(state, blocker.event, past)


def _close_failures_of_other_content(state: State, check: Check, past: PastRun, event: str) -> None:
    def is_of_other_content(blocker: Blocker) -> bool:
        return _is_of_other_content(state, blocker.event, past)

    as_if_run_now = replace(check, event=event, started=event)
    for blocker in blockers.close_cleared(state, as_if_run_now, is_of_other_content):
        blocker.reason = f"the files are again those that passed at {past.event}"
