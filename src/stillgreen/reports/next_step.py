"""Says what to do next in a worktree, and why the work stands as it does."""

from stillgreen.core.checks.coverage import describe_unreached, missing_checks
from stillgreen.core.checks.path_kinds import is_likely_prose
from stillgreen.core.checks.proof import proof_of_kind, standings, work_is_verified
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import is_in_use
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.claim_gate import as_typed_at_root
from stillgreen.core.claims.open_alarms import open_alarms
from stillgreen.core.history.known import allowing_known
from stillgreen.core.history.origins import Explainer
from stillgreen.core.state import State
from stillgreen.util.format import listing, plural


def next_step(state: State, required: tuple[Kind, ...] = ()) -> str:
    """Give the most pressing thing to do, as a sentence. The kinds in `required` count even if they have never run."""
    lenient = allowing_known(state) if state.worktree.known else state
    return (
        _wait_for_run(state)
        or _mend_blocker(state)
        or _rerun(lenient)
        or _run_missing(lenient, required)
        or _read_alarm(state)
        or _continue_plan(state)
        or _nothing_to_do(state, lenient)
    )


def status_reason(state: State) -> str:
    """Say in a few words why `State.task_status` is what it is."""
    session = state.session
    if state.task_status == "blocked":
        return f"{plural(len(state.worktree.blockers), 'failed run')} not yet cleared"
    if state.task_status == "unknown":
        return "the agent has done nothing yet"
    if state.task_status == "completed":
        return "the agent finished, and no check objected"
    if not session.closing:
        return "the session ended in the middle of a turn" if session.is_over else "the agent's turn has not ended"
    if any(claim.flagged and claim.event == session.closing for claim in session.claims):
        return "the checks did not bear out the closing message"
    if not work_is_verified(allowing_known(state)):
        return "the turn ended with changes that no current pass covers"
    return "the turn ended, but was not seen to finish the work"


def _wait_for_run(state: State) -> str:
    running = [check for check in state.worktree.latest_checks() if check.run.verdict == "running"]
    return f"Wait for `{running[-1].run.command}`, which is running." if running else ""


def _mend_blocker(state: State) -> str:
    if not state.worktree.blockers:
        return ""
    key, blocker = next(reversed(state.worktree.blockers.items()))
    check = state.worktree.checks.get(key)
    if check is None:
        return f"Mend what made `{blocker.run.command}` fail, or close it with `stillgreen dismiss {blocker.event}`."
    command = as_typed_at_root(state, check)
    if state.freshness(check) == "stale":
        return f"Run `{command}` again: it failed, and then {state.staleness(check).explain()}."
    if all(failure.is_known for failure in Explainer(state).explain_run(blocker.run, blocker.event)):
        return (
            f"`{command}` failed before this work too. Mend that, or set it aside with "
            f"`stillgreen dismiss {blocker.event} --reason ...`."
        )
    what = plural(len(blocker.run.failing), "failing test") if blocker.run.failing else "the failure"
    return f"Mend {what}, then run `{command}`. `stillgreen why` explains."


def _rerun(state: State) -> str:
    for kind in KINDS:
        checks = [check for check in state.worktree.checks.values() if check.run.scope.kind == kind]
        proof = proof_of_kind(state, kind)
        if proof.is_green or not checks:
            continue
        check = proof.left_behind or _widest(checks)
        if check.run.scope.partial and check.run.scope.task and state.is_green(check):
            return (
                f"Run the whole {kind} check, since `{check.run.command}` counts as a part. "
                "If it is the whole, list it under [checks] in .stillgreen/config.toml."
            )
        if check.run.checkout or state.is_green(check):
            return f"Run the whole {kind} check here: {proof.obstacle}."
        return f"Run `{as_typed_at_root(state, check)}`: {_why_not_green(state, check)}."
    return ""


def _widest(checks: list[Check]) -> Check:
    """Pick the latest unfiltered run in this checkout, or failing that the latest run."""
    here = [check for check in checks if is_in_use(check) and not check.run.checkout]
    unfiltered = [check for check in here if not check.run.scope.partial]
    return (unfiltered or here or checks)[-1]


def _why_not_green(state: State, check: Check) -> str:
    if check.run.verdict == "passed":
        return f"it passed, but {state.staleness(check).explain()}"
    if check.run.verdict == "failed":
        return "it failed when it last ran"
    return f"its result is not known ({check.run.why})"


def _run_missing(state: State, required: tuple[Kind, ...]) -> str:
    for kind, folders in missing_checks(state).items():
        return f"Run a {kind} check: {describe_unreached(folders, kind)}."
    for kind in required:
        if not proof_of_kind(state, kind).is_green:
            return f"Run the {kind} check, which the project's settings require."
    code = [name for name in reversed(state.session.changed_files) if not is_likely_prose(name)]
    if code and not state.worktree.checks:
        return f"Run the tests: {listing(code)} changed, and no check has run."
    return ""


def _read_alarm(state: State) -> str:
    alarms = open_alarms(state)
    return f"Review what the agent claimed: {alarms[-1].why}." if alarms else ""


def _continue_plan(state: State) -> str:
    for task in reversed(state.worktree.tasks.values()):
        left = [step for step in task.steps if step.status not in ("completed", "skipped")]
        return f"Go on with task {task.task}: {left[0].text}" if left else f"Complete task {task.task}."
    steps = [step for step in state.session.plan.values() if step.status != "completed"]
    return f"Go on with the plan: {steps[0].text}" if steps and state.task_status != "completed" else ""


def _nothing_to_do(state: State, lenient: State) -> str:
    kinds = list(standings(lenient))
    if kinds and state.worktree.known:
        return "Nothing: only known failures remain."
    if kinds:
        return f"Nothing: every kind of check that was run is green ({', '.join(kinds)})."
    if state.session_key:
        return "Nothing: no code has changed."
    return "No agent has been seen here yet. Start one; if none is set up, run `stillgreen init`."
