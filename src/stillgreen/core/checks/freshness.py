"""Records how a change to the files bears on the checks that ran before it.

There are two sources of changes. A scan names a file and gives digests of its content, so a check is stale exactly
while the content is not what it ran on. A transcript only shows what calls did, so a change there is for good.

A change to a named file goes once into the worktree's log, where each check that has a mark finds it. A check gets
its mark when the log can be trusted to say what it ran on:

- in a transcript, as soon as it ends;
- in a watched worktree, at the earliest complete scan after it ends. Before that, a file's earlier digest may be
  older than the run.

Until then a check keeps its own short list of differences, with no digests, so none of them can be undone. A change
that names no file, or that only may have happened, is one citation on each check that it reaches.
"""

from stillgreen.core.checks.change_log import Revision
from stillgreen.core.checks.packages import NO_PART
from stillgreen.core.checks.records import Check, Difference, UnnamedChange
from stillgreen.core.checks.staleness import bears_on
from stillgreen.core.events import Change, ordinal
from stillgreen.core.state import State, WorktreeState
from stillgreen.util.paths import relative


def record_change(state: State, change: Change, *, event: str, started: str) -> None:
    """Record a change that was made between the events `started` and `event`, for every check that it reaches."""
    if change.how == "formatted":
        return  # what the formatter wrote is left to the scan
    worktree = state.worktree
    checks = [*worktree.checks.values(), *_running_checks(worktree, started)]
    if not checks:
        return
    revision = Revision(
        number=worktree.changes.count + 1,
        event=event,
        before=change.before,
        after=change.after,
        ignored_by_git=change.ignored_by_git,
        present_since=change.present_since,
        elsewhere=change.elsewhere,
        part=worktree.packages.number_of_part(relative(change.path, state.root)) if change.was_scanned else NO_PART,
        by_formatter=change.by_formatter,
    )
    if change.was_scanned:
        name = relative(change.path, state.root)
        for check in checks:
            if check.mark is None and bears_on(check, change.path, revision, state.root):
                _note_difference(check, name, Difference(event))
    else:
        for check in checks:
            note_inferred_change(check, change, state.root, event=event, started=started)
    if change.names_file:
        worktree.changes.add(change.path, revision, _marks(worktree))


def note_inferred_change(check: Check, change: Change, root: str, *, event: str, started: str) -> None:
    """Note on one check what the log cannot say of a change that no scan saw."""
    if change.elsewhere and not check.run.checkout:
        return
    names_file = change.names_file
    # One doubt is enough, so only a certain change that is not on record can add anything.
    if _is_grave(check.doubt):
        is_on_record = check.mark is not None if names_file else _is_grave(check.rewritten)
        if is_on_record or not change.is_certain:
            return
    bearing = check.run.inputs(root).affected_by(change.path, root, is_file=names_file)
    if bearing == "no":
        return
    # A write that was already under way when the check started may have landed on either side of it.
    raced = check.run.verdict == "running" and ordinal(started) < ordinal(check.started)
    if raced and change.how == "fixed":
        return  # formatting on either side of a check does not alter its result
    name = relative(change.path, root)
    if raced or bearing == "maybe" or not change.is_certain:
        check.doubt = _graver(check.doubt, UnnamedChange(change.by or f"a write to {name}", event, change.by_formatter))
    elif not names_file:
        check.rewritten = _graver(check.rewritten, UnnamedChange(change.by, event, change.by_formatter))
    elif check.mark is None:
        _note_difference(check, name, Difference(event, by_formatter=change.by_formatter))


def _note_difference(check: Check, name: str, difference: Difference) -> None:
    """Keep the earlier of two changes to a file, unless it is a formatter's, which must not hide the other."""
    known = check.differences.get(name)
    if known is None or known.by_formatter:
        check.differences[name] = difference


def _is_grave(cause: UnnamedChange | None) -> bool:
    return cause is not None and not cause.by_formatter


def _graver(known: UnnamedChange | None, new: UnnamedChange) -> UnnamedChange:
    """Keep the earlier of two causes, unless it is a formatter, which must not hide the other."""
    if known is None or (known.by_formatter and not new.by_formatter):
        return new
    return known


def mark_checks(worktree: WorktreeState, checks: list[Check]) -> None:
    """Give the present place in the log to those of `checks` that have none, and drop what no check needs now."""
    for check in checks:
        if check.mark is None:
            check.mark = worktree.changes.count
    if worktree.changes.files:
        worktree.changes.forget_through(min(_marks(worktree), default=worktree.changes.count))


def _running_checks(worktree: WorktreeState, started: str) -> list[Check]:
    """List the checks under way, but for those that the host holds back until the call `started` has ended."""
    running = []
    for opened in worktree.open_calls.values():
        is_held_back = opened.call.waits and ordinal(opened.call.id) > ordinal(started)
        if not is_held_back:
            running += opened.running
    return running


def _marks(worktree: WorktreeState) -> set[int]:
    checks = list(worktree.checks.values())
    if worktree.stashed:
        checks += worktree.stashed.checks.values()
    return {check.mark for check in checks if check.mark is not None}
