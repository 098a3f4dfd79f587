"""Decides whether a closing message is worth a warning, or another turn."""

from stillgreen.core.checks.path_kinds import is_prose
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


def review(state: State, message: AgentEnd, mode: GateMode) -> Notice | None:
    """`message` is the last event that `state` took in of this session's."""
    if mode == "off" or message.stop_reason != "stop" or not sounds_finished(message.text):
        return None
    faults = {
        _key(state, claim): claim
        for claim in state.session.claims
        if claim.event == message.id and _is_fault(state, claim)
    }
    faults = {key: claim for key, claim in faults.items() if key not in state.session.gated}
    if not faults:
        return None
    text = " ".join(_explain(state, claim) for claim in faults.values())
    blocks = mode == "block" and state.session.blocks < MAX_BLOCKS
    return Notice("block" if blocks else "warn", f"stillgreen: {printable(text)[:1500]}", tuple(faults))


def _is_fault(state: State, claim: Claim) -> bool:
    never_run = claim.status == "unsupported" and claim.evidence is None and bool(state.session.last_code_change)
    return never_run or claim.status in ("stale", "contradicted")


def _key(state: State, claim: Claim) -> str:
    return f"{claim.kind} {claim.status} {claim.evidence} {state.session.last_code_change}"


def _explain(state: State, claim: Claim) -> str:
    said = f'"{claim.text[:120]}"'
    checks = (c for c in state.worktree.checks.values() if c.event == claim.evidence and c.run.scope.kind == claim.kind)
    check = next(checks, None)
    files = listing([path for path in reversed(state.session.changed_files) if not is_prose(path)], 5)
    if check is None:
        return f"{said} has no run behind it, and {files} changed. Run the project's {claim.kind} command to settle it."
    run = check.run
    place = "" if run.scope.directory == state.root else f" in {relative(run.scope.directory, state.root)}"
    failing = f" ({listing(list(run.failing or run.failing_files))})" if run.failing or run.failing_files else ""
    since = (
        f"; {listing(list(state.staleness(check).changed))} changed since"
        if claim.status != "stale" and state.staleness(check).changed
        else ""
    )
    return f"{said} is {claim.status}: {claim.why}{failing}{since}. Run `{run.command}`{place} to settle it."
