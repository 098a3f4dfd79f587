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
_INTERRUPTED = (130, 137, 143)


def start_run(root: str, call: ToolCall, settings: Settings) -> None:
    with tracking(root, settings=settings, must_write=True) as tracker:
        tracker.sync(then=lambda: tracker.calls.start(_NO_SESSION, replace(call), _now_by_the_file_clock(tracker)))


def finish_run(root: str, call: ToolCall, result: CallResult, settings: Settings, declared: Scope | None) -> None:
    """`declared`: the check that the person says the whole command is, for which its exit status is the verdict."""
    run = _declared_run(declared, result) if declared else None
    with tracking(root, settings=settings, must_write=True) as tracker:
        ended = time.time_ns()
        tracker.sync(then=lambda: tracker.calls.finish(_NO_SESSION, replace(call), result, ended, declared=run))


def dismiss(root: str, event: str | None, reason: str) -> Blocker:
    """`event` is that of a blocker's earliest or latest failure. It may be left out if there is only one."""
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        blockers = list(tracker.journaled.state.worktree.blockers.values())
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
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        tracker.journaled.record(Reset(session=session))
        tracker.memory.calls.started.clear()


def note_task(root: str, update: TaskUpdate) -> None:
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        tracker.journaled.record(update)


def _declared_run(scope: Scope, result: CallResult) -> CheckRun:
    why = f"its exit status was {result.exit_code}"
    if not result.exit_code:
        return CheckRun(scope, scope.tool, "passed", why)
    if result.exit_code in _INTERRUPTED:
        return CheckRun(scope, scope.tool, "unknown", "it was interrupted")
    ending = redact(strip_escapes(result.output[-4000:])).strip().splitlines()[-3:]
    return CheckRun(scope, scope.tool, "failed", why, output=tuple(line[:200] for line in ending), category="unknown")


def _now_by_the_file_clock(tracker: Tracker) -> int:
    """That clock lags by up to a tick. All changes so far are on record, so to wait one out loses nothing."""
    tracker.changes.report_until(2**63)
    began = time.time_ns()
    time.sleep(0.012)
    return began
