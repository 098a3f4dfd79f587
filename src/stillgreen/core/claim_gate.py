"""The gate: decides whether a closing message is worth a warning, or another turn."""

from stillgreen.core.checks.path_kinds import is_likely_prose
from stillgreen.core.checks.records import Check
from stillgreen.core.events import AgentEnd, Notice
from stillgreen.core.goal import sounds_finished
from stillgreen.core.session import Claim
from stillgreen.core.settings import GateMode
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import relative
from stillgreen.util.text import printable

#: However the state changes, one prompt is never sent back more often than this.
MAX_BLOCKS = 3
_MAX_NOTICE_CHARS = 1500


def review(state: State, message: AgentEnd, mode: GateMode) -> Notice | None:
    """Return what to say of a closing message, if anything. It must be the session's latest event in `state`."""
    if mode == "off" or message.stop_reason != "stop" or not sounds_finished(message.text):
        return None
    session = state.session
    faults = {}
    for claim in session.claims:
        # The same fault on the same files is raised only once.
        key = f"{claim.kind} {claim.status} {claim.evidence} {session.last_code_change}"
        if claim.event == message.id and _is_fault(state, claim) and key not in session.gated:
            faults[key] = claim
    if not faults:
        return None
    text = printable(" ".join(_explain(state, claim) for claim in faults.values()))
    blocks = mode == "block" and session.blocks < MAX_BLOCKS
    return Notice("block" if blocks else "warn", f"stillgreen: {text[:_MAX_NOTICE_CHARS]}", tuple(faults))


def _is_fault(state: State, claim: Claim) -> bool:
    if claim.status == "unsupported":
        return claim.evidence is None and bool(state.session.last_code_change)
    return claim.status in ("stale", "contradicted")


def _explain(state: State, claim: Claim) -> str:
    said = f'"{claim.text[:120]}"'
    check = _evidence_of(state, claim)
    if check is None:
        files = listing([path for path in reversed(state.session.changed_files) if not is_likely_prose(path)], 5)
        return f"{said} has no run behind it, and {files} changed. Run the project's {claim.kind} command to settle it."
    run = check.run
    text = f"{said} is {claim.status}: {claim.why}"
    failing = run.failing or run.failing_files
    if failing:
        text += f" ({listing(list(failing))})"
    changed = state.staleness(check).changed
    if changed and claim.status != "stale":  # a stale claim's reason names them already
        text += f"; {listing(list(changed))} changed since"
    place = "" if run.scope.directory == state.root else f" in {relative(run.scope.directory, state.root)}"
    return f"{text}. Run `{run.command}`{place} to settle it."


def _evidence_of(state: State, claim: Claim) -> Check | None:
    """Find the run that a claim's status rests on. One call may have made several, and the reason names which."""
    of_event = [check for check in state.worktree.checks.values() if check.event == claim.evidence]
    of_kind = [check for check in of_event if check.run.scope.kind == claim.kind]
    named = [check for check in of_kind if f"`{check.run.command}`" in claim.why]
    return next(iter(named or of_kind), None)
