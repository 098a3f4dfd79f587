"""What a page shows of a failure: all that `why` says, with the runs and edits behind it."""

from typing import Any

from msgspec.structs import asdict

from stillgreen.core.history.origins import Failure, current_failures
from stillgreen.core.history.outcomes import outcome_in
from stillgreen.core.state import State
from stillgreen.errors import NotFoundError
from stillgreen.reports.failures import report_failure
from stillgreen.reports.why import diff_of

MAX_FAILURES = 50
MAX_DIFF_CHARS = 200_000
_SHOWN_RUNS = 12
_SHOWN_LINES = 6


def describe_failures(state: State) -> list[dict[str, Any]]:
    """Describe what fails now, with the known failures last."""
    failures = sorted(current_failures(state), key=lambda failure: failure.is_known)
    return [_describe(state, failure) for failure in failures[:MAX_FAILURES]]


def diff_for(state: State, name: str) -> dict[str, Any]:
    """Return what `why --diff` prints for the failing test or command `name`. Raises NotFoundError."""
    failures = [failure for failure in current_failures(state) if name == (failure.test or failure.run.command)]
    if not failures:
        raise NotFoundError("That does not fail at this point of the timeline, so it has no diff.")
    diff, left_out = diff_of(state, failures)
    return {"diff": diff[:MAX_DIFF_CHARS], "is_cut": len(diff) > MAX_DIFF_CHARS, "left_out": left_out}


def _describe(state: State, failure: Failure) -> dict[str, Any]:
    runs = []
    for past in state.worktree.history.runs:
        outcome = outcome_in(past.run, failure.failed)
        if outcome != "unknown":
            runs.append({"event": past.event, "command": past.run.command, "outcome": outcome})
    return asdict(report_failure(state, failure)) | {
        "runs": runs[-_SHOWN_RUNS:],
        "edits": [changed.edits[-1].event for changed in failure.changes if changed.name],
        "has_diff": any(changed.before is not None for changed in failure.changes),
        "output": () if failure.test else failure.run.output[:_SHOWN_LINES],
    }
