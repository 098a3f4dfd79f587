"""What a person does to the journal: runs a check, dismisses a blocker, starts again."""

import time

from msgspec.structs import replace

from stillgreen.core.checks.records import Blocker, Check
from stillgreen.core.checks.runners import runner_name
from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CallResult, CheckRun, Dismissal, Reset, TaskUpdate, ToolCall
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.live.sync import Tracker, tracking
from stillgreen.util.redact import excerpt, redact
from stillgreen.util.text import strip_escapes

#: Whichever session acted last, since a person's run belongs to none.
_NO_SESSION = ""
#: The exit statuses of a program that SIGINT, SIGKILL or SIGTERM ended.
_INTERRUPTED = (130, 137, 143)
#: The shell's own, for a program that it cannot run or cannot find.
_NOT_STARTED = (126, 127)
_END_OF_TIME_NS = 2**63
#: A little more than one step of the clock that stamps files.
_FILE_CLOCK_TICK_SECONDS = 0.012
# Of a failure's output, the end is kept.
_SEARCHED_CHARS = 4000
_KEPT_LINES = 3
_KEPT_LINE_CHARS = 200


def start_run(root: str, call: ToolCall, settings: Settings) -> None:
    """Record that a person's command is about to run."""
    with tracking(root, settings=settings, must_write=True) as tracker:

        def record_start() -> None:
            began = _now_by_the_file_clock(tracker)
            tracker.calls.start(_NO_SESSION, replace(call), began)  # a copy, since recording completes it in place

        tracker.sync(then=record_start)


def finish_run(
    root: str, call: ToolCall, result: CallResult, settings: Settings, declared: Scope | None, mask: str = ""
) -> None:
    """Record how a person's command ended.

    `declared` is the check that the person says the whole command is, for which its exit status is the verdict.
    `mask` names a filter at the command's end, which hides that status.
    """
    run = _declared_run(declared, result, mask) if declared else None
    with tracking(root, settings=settings, must_write=True) as tracker:
        ended = time.time_ns()
        tracker.sync(then=lambda: tracker.calls.finish(_NO_SESSION, replace(call), result, ended, declared=run))


def dismiss(root: str, event: str | None, reason: str) -> Blocker:
    """Close a blocker for a person's reason, and return it.

    `event` is that of its earliest or latest failure. It may be left out if there is only one blocker.
    """
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        blockers = tracker.journaled.state.worktree.open_failures()
        chosen = [blocker for blocker in blockers if event in (None, blocker.opened, blocker.event)]
        if not chosen or (event is None and len(chosen) > 1):
            known = ", ".join(f"{blocker.event} (`{blocker.run.command}`)" for blocker in blockers[:10])
            raise InputError(f"Name one of the open blockers: {known}." if blockers else "No blocker is open.")
        tracker.journaled.record(Dismissal(chosen[0].opened, excerpt(reason, 500)))
        return chosen[0]


def drop_runner(root: str, name: str, reason: str) -> Check:
    """Stop asking for a runner, until it is run again. Return its latest run."""
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        state = tracker.journaled.state
        checks = [check for check in state.worktree.checks.values() if not check.run.scope.partial]
        by_name = {runner_name(check.run.scope, state.root): check for check in checks}
        if name not in by_name:
            known = ", ".join(f"`{each}`" for each in list(by_name)[-10:])
            raise InputError(f"Name a blocker's event, or a runner that has run here: {known or 'none has'}.")
        tracker.journaled.record(Dismissal("", excerpt(reason, 500), runner=name))
        return by_name[name]


def reset(root: str, session: str = "") -> None:
    """Forget the worktree's evidence and a session's work. The events stay in the journal."""
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        tracker.journaled.record(Reset(session=session))
        tracker.memory.calls.started.clear()


def note_task(root: str, update: TaskUpdate) -> None:
    """Record a change to a task, so that the status and the brief show it."""
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        tracker.journaled.record(update)


def _declared_run(scope: Scope, result: CallResult, mask: str) -> CheckRun:
    """Make the run of a declared check, whose verdict rests on its exit status alone."""
    why = f"its exit status was {result.exit_code}"
    if mask and not result.exit_code:
        return CheckRun(scope, scope.tool, "unknown", f"its exit status is that of `{mask}`; use `set -o pipefail`")
    if not result.exit_code:
        return CheckRun(scope, scope.tool, "passed", why, basis="exit_status")
    if result.exit_code in _INTERRUPTED:
        return CheckRun(scope, scope.tool, "unknown", "it was interrupted")
    if result.exit_code in _NOT_STARTED:
        return CheckRun(scope, scope.tool, "unknown", f"it did not start (exit status {result.exit_code})", ran=False)
    output = _last_lines(result.output)
    return CheckRun(scope, scope.tool, "failed", why, output=output, category="unknown", basis="exit_status")


def _last_lines(output: str) -> tuple[str, ...]:
    ending = redact(strip_escapes(output[-_SEARCHED_CHARS:]))
    lines = ending.strip().splitlines()[-_KEPT_LINES:]
    return tuple(line[:_KEPT_LINE_CHARS] for line in lines)


def _now_by_the_file_clock(tracker: Tracker) -> int:
    """Return a time that lies before the stamp of any file which is written from here on.

    The clock that stamps files lags by up to a tick. All changes so far are recorded first, so to wait one out loses
    nothing.
    """
    tracker.changes.journal_until(_END_OF_TIME_NS)
    began = time.time_ns()
    time.sleep(_FILE_CLOCK_TICK_SECONDS)
    return began
