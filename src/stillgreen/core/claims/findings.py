"""What is found of one statement, and the words in which a run is described."""

from msgspec import Struct

from stillgreen.core.checks.records import Check
from stillgreen.core.session import Alarm, ClaimFlag, ClaimStatus
from stillgreen.core.state import State


class Finding(Struct, frozen=True):
    """A statement's status, and the reason for it. The fields are those of `Claim`."""

    status: ClaimStatus
    why: str
    #: The run that decided the status.
    check: Check | None = None
    alarm: Alarm | None = None
    notes: tuple[str, ...] = ()
    flags: tuple[ClaimFlag, ...] = ()


def describe(state: State, check: Check) -> str:
    """Say what became of a run: "`pytest` failed and was not run again"."""
    command = f"`{check.run.command}`"
    verdict = check.run.verdict
    is_current = state.freshness(check) == "current"
    if verdict == "passed" and is_current:
        return f"{command} passed on these files"
    if verdict == "passed":
        return f"{command} passed, but {state.staleness(check).explain()}"
    if verdict == "failed":
        return f"{command} failed" if is_current else f"{command} failed and was not run again"
    if verdict == "running":
        return f"{command} was still running"
    return f"{command} proved nothing: {check.run.why}"
