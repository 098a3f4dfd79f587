"""Known failures: those that failed before the work began, and those that a person dismissed.

A blocker whose failures are all known is moved to `worktree.known`. There it holds no work up, and stays however often
it fails again. It is still a failure, so proof counts it, unless `allowing_known` is asked for. It is a blocker again
as soon as something else fails with it.

A failure that is there from the start may be the very thing that the agent was asked to mend. So it is set aside only
once it has failed with the session's work too, and never if the request speaks of it or nothing in its run passed.
"""

from msgspec.structs import replace

from stillgreen.core.checks.records import Blocker
from stillgreen.core.events import CheckRun
from stillgreen.core.history.origins import Explainer, Failure
from stillgreen.core.history.outcomes import Failed, failure_key, failures_in, outcome_in, tells_all
from stillgreen.core.history_records import PastRun, Ruling
from stillgreen.core.state import State
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.recent import remember

MAX_RULINGS = 300

_ASKS_FOR_GREEN = lazy_pattern(
    r"(?i)\b(?:fix|mend|repair|debug)\w*(?: +(?:the|these|those|all|my|our|that|this|failing|broken|red|unit))*"
    r" +(?:tests?|specs?|suite|ci|build|failures?)\b"
    r"|\b(?:make|get)\b[^.\n]{0,40}\b(?:pass|passing|green)\b"
    r"|\b(?:tests?|specs?|suite|ci) (?:is |are )?(?:fail\w*|red|broken)\b"
)
_WORD = lazy_pattern(r"\w+")


def reopen(state: State) -> None:
    """Count the known failures as blockers again, so that a new failure can be matched with them."""
    worktree = state.worktree
    worktree.blockers = worktree.known | worktree.blockers
    worktree.known = {}


def follow_run(state: State, past: PastRun) -> None:
    """Forget the rulings on whatever a run shows to be mended."""
    history = state.worktree.history
    if not history.rulings or past.on_stash:
        return
    ruled = {failed.key: failed for earlier in history.runs for failed in failures_in(earlier.run)}
    explainer = Explainer(state)
    for key in ruled.keys() & history.rulings.keys():
        if outcome_in(past.run, ruled[key]) not in ("passed", "not_failed"):
            continue
        # A person who dismisses a flaky test expects it to pass at times.
        if history.rulings[key] != "dismissed" or explainer.explain(ruled[key], past.event).origin != "flaky":
            del history.rulings[key]


def sort_blockers(state: State) -> None:
    """Rule on each open failure that the history explains, and set aside the blockers that have only known ones."""
    worktree = state.worktree
    reopen(state)
    if not worktree.blockers:
        return
    explainer = Explainer(state)
    for key, blocker in list(worktree.blockers.items()):
        if blocker.run.scope.kind == "tool":
            continue
        failures = explainer.explain_run(blocker.run, blocker.event)
        for failure in failures:
            _rule(state, failure)
        if _may_be_set_aside(state, blocker, failures):
            blocker.was_known = True
            worktree.known[key] = worktree.blockers.pop(key)


def dismiss(state: State, blocker: Blocker) -> None:
    """Remember that a person has dismissed a blocker's failures."""
    for failed in failures_in(blocker.run):
        if failed.test or failed.run.output:
            remember(state.worktree.history.rulings, failed.key, "dismissed", MAX_RULINGS)


def allowing_known(state: State) -> State:
    """Return a view of the state, for reading only, in which a run that had only known failures has passed."""
    worktree = state.worktree
    explainer = Explainer(state)

    def is_allowed(run: CheckRun, event: str) -> bool:
        failures = explainer.explain_run(run, event)
        # A task stops at its first failing step, so only one that comes down to a single runner has run everything.
        ran_everything = not run.scope.task or len(run.includes) == 1
        return ran_everything and _are_all_known(run, failures) and _passed_any(run)

    def without_allowed(blockers: dict[str, Blocker]) -> dict[str, Blocker]:
        return {key: blocker for key, blocker in blockers.items() if not is_allowed(blocker.run, blocker.event)}

    checks = dict(worktree.checks)
    for key, check in checks.items():
        if is_allowed(check.run, check.event):
            checks[key] = replace(check, run=replace(check.run, verdict="passed"))
    blockers = without_allowed(worktree.blockers)
    known = without_allowed(worktree.known)
    return replace(state, worktree=replace(worktree, checks=checks, blockers=blockers, known=known))


def _rule(state: State, failure: Failure) -> None:
    rulings = state.worktree.history.rulings
    ruling: Ruling | None = None
    if failure.origin == "pre-existing":
        ruling = "known"
    elif failure.origin == "new" and (failure.predates_session is not None or not state.session.last_code_change):
        ruling = "new"
    if ruling and failure.test and not failure.is_dismissed:
        remember(rulings, failure_key(failure.run, failure.test), ruling, MAX_RULINGS)


def _are_all_known(run: CheckRun, failures: list[Failure]) -> bool:
    if not failures or not all(failure.is_known for failure in failures):
        return False
    return tells_all(run) or not run.failing


def _passed_any(run: CheckRun) -> bool:
    return run.counts is None or run.counts.passed > 0


def _may_be_set_aside(state: State, blocker: Blocker, failures: list[Failure]) -> bool:
    if not _are_all_known(blocker.run, failures):
        return False
    found_there = [failure for failure in failures if not failure.is_dismissed]
    if not found_there:
        return True
    outlasts_work = blocker.was_known or all(failure.outlasts_work for failure in found_there)
    if not outlasts_work or not _passed_any(blocker.run):
        return False
    return not any(_is_asked_for(state, failure.failed) for failure in found_there)


def _is_asked_for(state: State, failed: Failed) -> bool:
    """Say whether the session's request is to mend failing tests, or names this one or its file."""
    goal = state.session.goal
    if goal is None:
        return False
    names = {word for word in _WORD.findall(failed.test) if word.lower().startswith("test") and len(word) > 5}
    return _ASKS_FOR_GREEN.search(goal.text) is not None or not names.isdisjoint(_WORD.findall(goal.text))
