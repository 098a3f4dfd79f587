"""Handles a tool call and its result: the checks that it ran, and the files that it changed."""

from msgspec.structs import replace

from stillgreen.core import own_work, progress
from stillgreen.core.checks import blockers, freshness
from stillgreen.core.checks.path_kinds import linked_worktree
from stillgreen.core.checks.records import Check, Citation, OpenCall, UnnamedChange
from stillgreen.core.events import CallResult, Change, CheckRun, ToolCall, ordinal
from stillgreen.core.handlers import advice
from stillgreen.core.handlers.publications import judge_publications
from stillgreen.core.handlers.worktree import record_change
from stillgreen.core.history import episodes, known, recording
from stillgreen.core.history_records import Author
from stillgreen.core.state import State
from stillgreen.util.paths import inside, relative
from stillgreen.util.recent import remember

MAX_CHECKS = 500
MAX_RELEVANT_FILES = 32
NO_RESULT = "the call never got a result"


def on_call(state: State, call: ToolCall) -> None:
    """Note what a call reads, or hold it open until its result comes."""
    session = state.session
    if call.action == "read":
        session.phase = "exploring"
        for path in call.paths:
            remember(session.relevant_files, relative(path, state.root), call.id, MAX_RELEVANT_FILES)
    elif call.action != "other":
        running = [Check(run, event=call.id, started=call.id) for run in call.runs]
        state.worktree.open_calls[call.call_id] = OpenCall(call, running)
        if running:
            session.phase = "testing"


def on_result(state: State, result: CallResult) -> None:
    """Close a call, and take in its runs and changes in the order in which they happened."""
    if result.outcome == "running":
        _on_backgrounded(state, result)
        return
    session = state.session
    opened = state.worktree.open_calls.pop(result.call_id, None)
    if result.signature:
        progress.follow_repeats(state, result)
    if result.committed:
        progress.observe(state, result, "commit", "a commit")
    if opened and opened.call.acts:
        advice.follow_result(state, opened.call, result)
        _follow_install(state, opened.call, result)
    if result.packages:
        state.worktree.packages.update(result.packages)
    if opened:
        recording.note_call_end(state, opened, result)
    if opened and opened.call.action == "edit" and not result.is_error:
        own_work.claim_edits(session, [relative(path, state.root) for path in opened.call.paths], result.id)
    for run in result.runs_on_stash:
        _on_run_on_stash(state, run, result)
    for taken, effect in enumerate(result.effects):
        if result.publications:
            judge_publications(state, result, taken)
        if isinstance(effect, Change):
            # A background call has cast its doubt already, so its changes count from now.
            started = opened.call.id if opened and not opened.background else result.id
            author = recording.author_of(opened.call) if opened else Author()
            record_change(state, effect, event=result.id, started=started, author=author)
        else:
            _on_run(state, effect, result, opened)
    for entry_point in result.passed_entry_points:
        blockers.record_entry_point(state, entry_point, opened.call.id if opened else result.id, result.id)
    if result.hidden_checks:
        session.last_hidden_checks = result.id
    if result.publications:
        judge_publications(state, result, len(result.effects))
    if result.effects:
        session.resume_work()
    elif opened and result.is_error:
        remember(session.working_set, f"error in {opened.call.tool}", result.id)


def give_up_on_calls(state: State, event: str, *, background: bool) -> None:
    """Close the session's calls, whose results can no longer come. What they did is then unknown.

    Calls in the background are closed only with `background`.
    """
    for call_id, opened in list(state.worktree.open_calls.items()):
        is_ours = opened.call.session in ("", state.session_key)
        if not is_ours or (opened.background and not background):
            continue
        del state.worktree.open_calls[call_id]
        if not opened.background:
            for risk in opened.call.risks:
                record_change(state, risk, event=opened.call.id, started=event, author=recording.author_of(opened.call))
        for check in opened.running:
            check.run = replace(check.run, verdict="unknown", why=NO_RESULT)
            _record_check(state, check)


def _follow_install(state: State, call: ToolCall, result: CallResult) -> None:
    """Note whether an install failed. Where a check ran after it, the call's error is that check's."""
    if not any(isinstance(effect, Change) and effect.how == "installed" for effect in result.effects):
        return
    has_run_check = any(isinstance(effect, CheckRun) and effect.ran for effect in result.effects)
    has_failed = (result.is_error or bool(result.exit_code)) and not has_run_check
    state.session.failed_install = Citation(call.summary, result.id) if has_failed else None


def _on_backgrounded(state: State, result: CallResult) -> None:
    """It may never end, as a server does not. So it casts its doubt now, on the checks that came before it."""
    opened = state.worktree.open_calls.get(result.call_id)
    if opened is None or opened.background:
        return
    opened.background = True
    if result.hidden_checks:
        state.session.last_hidden_checks = result.id
    elif opened.call.action == "delegate":
        return  # the subagent's own calls are on record
    for risk in opened.call.risks:
        for check in state.worktree.checks.values():
            freshness.note_inferred_change(check, risk, state.root, event=result.id, started=opened.call.id)


def _on_run(state: State, run: CheckRun, result: CallResult, opened: OpenCall | None) -> None:
    check = _finished_check(state, run, result, opened)
    past = recording.note_run(state, check, result)
    is_luck = past is not None and episodes.mended_nothing(state, past)
    progress.follow_run(state, result, opened.call if opened else None, run, is_luck=is_luck)
    known.reopen(state)
    open_before = len(state.worktree.blockers)
    _record_check(state, check, output_incomplete=result.cut and result.exit_code is None)
    if len(state.worktree.blockers) < open_before and not is_luck:
        progress.observe(state, result, "green", f"`{run.command}` turned green")
    if past:
        known.follow_run(state, past)
        episodes.follow_tests(state, past)
    known.sort_blockers(state)


def _on_run_on_stash(state: State, run: CheckRun, result: CallResult) -> None:
    """It says nothing of the files as they are, so only the history takes it in."""
    recording.note_run(state, Check(run, event=result.id, started=result.id), result, on_stash=True)
    known.sort_blockers(state)


def _finished_check(state: State, run: CheckRun, result: CallResult, opened: OpenCall | None) -> Check:
    """Make the record of a run, with what changed while it ran."""
    check = Check(run, event=result.id, started=opened.call.id if opened else result.id)
    under_way = opened.running if opened else []
    for running in under_way:
        if running.run.scope != run.scope and running.run.command != run.command:  # its output may narrow its scope
            continue
        check.doubt = running.doubt
        # In a watched worktree the files' own times say what overlapped it, more exactly than the order of events.
        if not run.was_watched:
            check.differences = dict(running.differences)
            check.rewritten = running.rewritten
    # A run that only the output revealed had no record in which changes could be noted while it ran.
    was_unforeseen = opened is not None and opened.background and not under_way and not run.was_watched
    if was_unforeseen and ordinal(check.started) < ordinal(state.session.last_code_change) < ordinal(result.id):
        check.doubt = UnnamedChange("an edit while it ran", state.session.last_code_change)
    if run.was_watched and run.checkout:
        place = relative(run.checkout, state.root)
        check.doubt = UnnamedChange(f"it ran in {place}, which is not among the files that are watched", "")
    elif run.was_watched and not _is_in_worktree(run.scope.directory, state.root):
        check.doubt = UnnamedChange("it ran outside the worktree that is watched", "")
    for path in result.overlapped or run.overlapped or ():
        if state.worktree.packages.leaves_out(run.reach, relative(path, state.root)):
            continue
        change = Change(path, by_formatter=run.was_formatted_after)
        freshness.note_inferred_change(check, change, state.root, event=result.id, started=result.id)
    return check


def _is_in_worktree(directory: str, root: str) -> bool:
    return inside(directory, root) and linked_worktree(directory) == linked_worktree(root)


def _record_check(state: State, check: Check, *, output_incomplete: bool = False) -> None:
    """Make a run the latest of its check. With `output_incomplete`, its end was never seen."""
    run = check.run
    worktree = state.worktree
    on_record = worktree.checks.get(run.scope.key)
    if on_record and _outranks(state, on_record, check):
        return
    check.has_passed = run.verdict == "passed" or (on_record is not None and on_record.has_passed)
    if run.verdict == "failed":
        if not (output_incomplete and state.freshness(check) == "stale"):
            blockers.record_failure(state, check)
        state.session.phase = "debugging"
    elif run.verdict == "passed":
        check.tests_before = _tests_before(state, run)
        blockers.record_pass(state, check)
    remember(worktree.checks, run.scope.key, check, MAX_CHECKS)
    remember(state.session.working_set, run.scope.key, check.event)
    if not run.was_watched:
        freshness.mark_checks(worktree, [check])


def _outranks(state: State, on_record: Check, new: Check) -> bool:
    """Say whether the run on record is better evidence than one that has just ended."""
    if ordinal(on_record.started) > ordinal(new.started):
        return True  # a later run has already reported
    if not new.run.ran and blockers.is_open(state, on_record):
        return True
    # While the files are the same, a run that shows nothing leaves standing what was proved of them.
    shows_nothing = new.run.verdict == "unknown" and not new.run.output
    return shows_nothing and on_record.run.verdict != "unknown" and state.freshness(on_record) == "current"


def _tests_before(state: State, green: CheckRun) -> int | None:
    """Return how many tests the failure before this pass had, if it had more."""
    if green.counts is None:
        return None
    for check in reversed(state.worktree.checks.values()):
        counts = check.run.counts
        if counts is None or not check.run.scope.runs_same_tests_as(green.scope):
            continue
        if check.run.verdict != "failed":
            return check.tests_before if counts.passed == green.counts.passed else None
        total = counts.passed + counts.failed
        return total if green.counts.passed < total else None
    return None
