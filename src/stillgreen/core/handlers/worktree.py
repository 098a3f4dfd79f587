"""Handles what happens to the worktree itself: changes to its files, scans of them, and a person's corrections."""

from stillgreen.core import own_work
from stillgreen.core.checks import blockers, freshness, stash
from stillgreen.core.checks.path_kinds import is_likely_prose, is_scratch
from stillgreen.core.checks.runners import runner_name
from stillgreen.core.events import Change, Dismissal, FileChange, Reset, Snapshot
from stillgreen.core.history import known, recording, returning
from stillgreen.core.history_records import Author, History
from stillgreen.core.session import SessionState
from stillgreen.core.state import MAX_HISTORY, State, WorktreeState
from stillgreen.util.paths import relative
from stillgreen.util.recent import remember


def on_file_change(state: State, event: FileChange) -> None:
    """Take in changes that came with no tool call."""
    author = recording.author_of_scanned(state)
    for change in event.changes:
        record_change(state, change, event=event.id, started=event.id, author=author)
    _note_whose_changes(state, event)
    if event.changes:
        returning.restore_evidence(state, event.id)
    for path in event.paths:
        if not event.explained:
            record_change(state, Change(path), event=event.id, started=event.id, author=Author())
        elif not (event.by_git or is_scratch(path, state.root)):
            remember(state.session.changed_files, relative(path, state.root), event.id)
    state.session.resume_work()


def _note_whose_changes(state: State, event: FileChange) -> None:
    """A scan cannot see who wrote a file. A change is the session's own if one of its calls was under way."""
    session = state.session
    is_own = any(opened.call.session in ("", state.session_key) for opened in state.worktree.open_calls.values())
    if event.changes and not is_own:
        session.outside_changes = [*session.outside_changes, event.id][-MAX_HISTORY:]


def record_change(state: State, change: Change, *, event: str, started: str, author: Author) -> None:
    """Take in one change, made between the events `started` and `event`: for checks, blockers and the session."""
    if change.how not in ("possible", "fixed"):  # a script that is run again and again may be the loop
        for session in state.sessions.values():
            session.recent_calls = []
    scratch = not change.was_scanned and is_scratch(change.path, state.root)
    if not scratch and not (change.files and state.worktree.stashed is None):
        recording.note_change(state, change, event, author)
    if not scratch and stash.follow(state, change):
        return
    if change.files:
        for path in change.files:
            record_change(state, Change(path), event=event, started=started, author=author)
        return
    freshness.record_change(state, change, event=event, started=started)
    blockers.record_change(state, change, event)
    if change.after and not change.ignored_by_git:
        state.worktree.packages.note_file(relative(change.path, state.root))
    if change.is_certain and not (scratch or change.ignored_by_git or change.present_since):
        _note_edit(state.session, relative(change.path, state.root), change, event)


def _note_edit(session: SessionState, name: str, change: Change, event: str) -> None:
    session.phase = "editing"
    if not is_likely_prose(name):
        session.last_code_change = event
    if session.possible_goal and not change.by_git:
        session.goal = session.possible_goal
        session.possible_goal = None
    if change.names_file:
        own_work.note_change(session, name, change, event)
        remember(session.working_set, f"change to {name}", event)


def on_snapshot(state: State, event: Snapshot) -> None:
    """Note a scan. After a complete one, the log of changes can be trusted for every check that has ended."""
    worktree = state.worktree
    worktree.scan_incomplete = not event.complete
    if not event.complete:
        recording.note_failed_scan(state)
    if event.complete:
        worktree.last_snapshot = event.id
        freshness.mark_checks(worktree, list(worktree.checks.values()))


def on_dismissal(state: State, event: Dismissal) -> None:
    """Close a blocker that a person has waved aside, or drop a runner that the project does not use."""
    worktree = state.worktree
    if event.runner:
        for check in worktree.checks.values():
            if runner_name(check.run.scope, state.root) == event.runner and not state.is_green(check):
                check.dropped = True
        return
    for key, blocker in (worktree.blockers | worktree.experiments | worktree.known).items():
        failed = worktree.checks.get(key)
        if blocker.opened == event.blocker and failed and not failed.has_passed:
            failed.dropped = True  # it was only tried
    for blocker in blockers.dismiss(state, event.blocker, event.reason, event.id):
        known.dismiss(state, blocker)


def on_reset(state: State, event: Reset) -> None:
    """Forget the evidence and the session's work, without calling any blocker solved."""
    session = state.session
    # What the model has been shown cannot be forgotten.
    state.sessions[state.session_key] = SessionState(
        began=session.began,
        briefs=session.briefs,
        briefed=session.briefed,
        context=session.context,
        stubs=session.stubs,
        last_batch=session.last_batch,
    )
    worktree = state.worktree
    state.worktree = WorktreeState(
        last_reset=event.id,
        history=History(complete_after=event.id),
        tasks=worktree.tasks,
        last_snapshot=worktree.last_snapshot,
        scan_incomplete=worktree.scan_incomplete,
    )
