"""Adds changes and runs to the history, and keeps it within its bounds."""

from zlib import crc32

from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import is_prose
from stillgreen.core.checks.records import Check, OpenCall
from stillgreen.core.events import CallResult, Change, CheckRun, ToolCall, ordinal
from stillgreen.core.history.outcomes import failure_key
from stillgreen.core.history_records import Author, Edit, History, PastRun
from stillgreen.core.named_tests import NamedTests
from stillgreen.core.state import State
from stillgreen.util.paths import relative
from stillgreen.util.recent import remember

MAX_RUNS = 100
MAX_EDITS = 1000
#: Of all the kept runs together.
MAX_TEST_NAMES = 1500
MAX_MESSAGES = 150

_COMMAND_CHARS = 60
#: A scan reports an edit tool's change just before its call. Other hooks' events may come between the two.
_EDIT_WITHIN_EVENTS = 8
_OUTSIDE = Author()


def author_of(call: ToolCall) -> Author:
    """Say who is behind the changes that a call makes."""
    if call.action == "edit":
        return Author(call.session, "edit")
    command = call.command.partition("\n")[0]
    if len(command) > _COMMAND_CHARS:
        command = command[: _COMMAND_CHARS - 1] + "…"
    return Author(call.session, "git" if call.only_moves else "command", command)


def author_of_scanned(state: State) -> Author:
    """Say who is behind the changes that a scan has just found: a call that is under way, if one may write."""
    for opened in reversed(state.worktree.open_calls.values()):
        if opened.call.acts and opened.call.action == "shell" and not opened.background:
            return author_of(opened.call)
    return _OUTSIDE


def note_change(state: State, change: Change, event: str, author: Author) -> None:
    """Add one change to the line of edits."""
    history = state.worktree.history
    if change.elsewhere or change.how == "formatted":
        return
    if change.how == "unstashed" and _is_stashed(history):
        history.edits.pop()  # the files are as they were
        for past in history.runs:
            past.position = min(past.position, history.position)
        return
    if change.by_git:
        author = replace(author, means="git")
    if change.names_file:
        edit = Edit(relative(change.path, state.root), event, author, change.before, change.after)
        if change.ignored_by_git:
            edit.sort = "ignored"
        elif change.how == "deleted" and not change.was_scanned:
            edit.sort = "deleted"
    else:
        edit = Edit("", event, replace(author, command=change.by[:_COMMAND_CHARS] or author.command))
        if change.how == "installed":
            edit.sort = "install"
        elif change.how == "stashed" and not change.is_partial:
            edit.sort = "stash"
    if change.was_scanned and not (change.ignored_by_git or is_prose(edit.name)):
        history.fingerprint ^= _checksum(edit.name, edit.before) ^ _checksum(edit.name, edit.after)
    if not _repeats_last_edit(history, edit):
        history.edits.append(edit)
    if len(history.edits) > MAX_EDITS:
        _drop_oldest_edits(history)


def note_call_end(state: State, opened: OpenCall, result: CallResult) -> None:
    """Credit an edit tool with the changes that a scan found for it, and note what a call may have changed unseen."""
    history = state.worktree.history
    call = opened.call
    if result.committed:
        history.last_commit = result.id
    if not call.acts:
        return
    if call.action == "edit":
        was_seen = _credit_edit_tool(state, call)
    else:
        was_seen = bool(history.edits) and ordinal(history.edits[-1].event) > ordinal(call.id)
    is_accounted_for = was_seen or call.runs or call.only_moves or result.committed or result.effects
    if call.program or not is_accounted_for:
        history.disturbances += 1
    if call.session and not (state.worktree.last_snapshot or is_accounted_for):
        history.complete_after = result.id  # no scan came before it, so its changes are lost


def note_run(state: State, check: Check, result: CallResult, *, on_stash: bool = False) -> PastRun | None:
    """Add a run to the history, and return its entry. One that neither passed nor failed gets none."""
    history = state.worktree.history
    run = check.run
    if run.verdict not in ("passed", "failed"):
        return None
    named = run.tests or NamedTests()
    on_stash = on_stash or _is_stashed(history)
    if not on_stash:  # a message should be that of the files as they are
        _note_messages(history, run, named)
    if named.messages:  # they are kept once for each test, and not with each of its runs
        check.run = run = replace(run, tests=replace(named, messages={}))
    past = PastRun(
        run=run,
        event=check.event,
        started=check.started,
        timestamp=result.timestamp,
        session=state.session_key,
        position=history.position,
        fingerprint=history.fingerprint,
        disturbances=history.disturbances,
        is_unplaced=bool(run.checkout) or state.freshness(check) != "current",
        on_stash=on_stash,
        last_commit=history.last_commit,
    )
    history.runs.append(past)
    _drop_surplus_runs(history)
    return past


def note_failed_scan(state: State) -> None:
    """A scan has run out of time, so nothing says what the runs since the last complete one ran on."""
    for past in state.worktree.history.runs:
        if ordinal(past.event) > ordinal(state.worktree.last_snapshot):
            past.is_unplaced = True


def _note_messages(history: History, run: CheckRun, named: NamedTests) -> None:
    for test, message in named.messages.items():
        remember(history.messages, failure_key(run, test), message, MAX_MESSAGES)
    for test in set(run.failing) - named.messages.keys():
        history.messages.pop(failure_key(run, test), None)  # it may be failing in another way now


def _is_stashed(history: History) -> bool:
    return bool(history.edits) and history.edits[-1].sort == "stash"


def _checksum(name: str, digest: str | None) -> int:
    return crc32(f"{name} {digest}".encode(errors="replace")) if digest else 0


def _repeats_last_edit(history: History, edit: Edit) -> bool:
    """Say whether an edit in a transcript tells nothing that the one just before it does not."""
    if edit.after is not None or edit.sort or not history.edits:
        return False
    last = history.edits[-1]
    has_run_since = bool(history.runs) and history.runs[-1].position == history.position
    return not has_run_since and (last.name, last.author, last.sort) == (edit.name, edit.author, "")


def _credit_edit_tool(state: State, call: ToolCall) -> bool:
    """Put the latest changes to an edit tool's files down to it. Return True if there were any."""
    names = {relative(path, state.root) for path in call.paths}
    unseen = set(names)
    for edit in reversed(state.worktree.history.edits):
        if ordinal(edit.event) < ordinal(call.id) - _EDIT_WITHIN_EVENTS:
            break
        if edit.name in unseen:
            unseen.remove(edit.name)
            if edit.author.means == "outside" or ordinal(edit.event) >= ordinal(call.id) - 1:
                edit.author = author_of(call)
    return unseen != names


def _drop_oldest_edits(history: History) -> None:
    """Drop a tenth of the edits at once, and the runs that came before those."""
    surplus = MAX_EDITS // 10
    history.complete_after = history.edits[surplus - 1].event
    del history.edits[:surplus]
    history.dropped_edits += surplus
    history.runs = [past for past in history.runs if past.position >= history.dropped_edits]


def _drop_surplus_runs(history: History) -> None:
    """Drop the runs that tell least, until the rest are within the bounds."""
    runs = history.runs
    while len(runs) > MAX_RUNS or (len(runs) > 1 and sum(map(_names_in, runs)) > MAX_TEST_NAMES):
        del runs[_least_telling(runs)]


def _names_in(past: PastRun) -> int:
    named = past.run.tests
    others = len(named.passed) + len(named.skipped) + len(named.not_in_report) if named else 0
    return len(past.run.failing) + others


def _least_telling(runs: list[PastRun]) -> int:
    """Find the oldest run that ended as the runs of its check before and after it did, or else the oldest of all.

    So a long streak of one failure does not push out the pass that came before it.
    """
    places: dict[str, list[int]] = {}
    for at, past in enumerate(runs[: -MAX_RUNS // 10] or runs):
        earlier = places.setdefault(past.run.scope.key, [])
        earlier.append(at)
        if len(earlier) >= 3 and all(_ended_alike(runs[each], past) for each in earlier[-3:]):
            return earlier[-2]
    return 0


def _ended_alike(one: PastRun, other: PastRun) -> bool:
    if one.on_stash or one.is_unplaced != other.is_unplaced:
        return False
    return (one.run.verdict, one.run.failing, one.run.tests) == (other.run.verdict, other.run.failing, other.run.tests)
