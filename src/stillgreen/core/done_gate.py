"""The definition of done: an agent that changed code may not stop while a required kind of check is not green.

It goes by the state, and not by the message's wording. Known failures do not count against it.
"""

from stillgreen.core.checks.path_kinds import is_likely_prose
from stillgreen.core.checks.proof import is_whole, proof_of_kind
from stillgreen.core.checks.scope import Kind
from stillgreen.core.claim_gate import MAX_BLOCKS, as_typed_at_root
from stillgreen.core.claims.vanished import describe_vanishings, untold_vanishings
from stillgreen.core.events import AgentEnd, Notice
from stillgreen.core.goal import sounds_finished
from stillgreen.core.history.known import allowing_known
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.util.text import printable

_HOW_TO_TURN_OFF = "(The user can change this with `require` in .stillgreen/config.toml.)"


def review_work(state: State, message: AgentEnd, settings: Settings) -> Notice | None:
    """Return what to say of the work at a closing message, if anything. It is said once for the same files."""
    session = state.session
    key = f"require {session.last_code_change}"
    is_open_ended = message.text.strip() and not sounds_finished(message.text)
    if settings.gate == "off" or message.stop_reason != "stop" or is_open_ended or key in session.gated:
        return None
    if not any(session.has_edited(name) and not is_likely_prose(name) for name in session.changed_files):
        return None
    gaps = [gap for kind in dict.fromkeys(settings.require) if (gap := _gap(state, kind))]
    if not gaps:
        return None
    text = " ".join(["stillgreen: This session changed code, and the work is not done.", *gaps, _HOW_TO_TURN_OFF])
    blocks = settings.gate == "block" and session.blocks < MAX_BLOCKS
    return Notice("block" if blocks else "warn", printable(text), (key,))


def _gap(state: State, kind: Kind) -> str:
    """Say why a kind is not green and what to do about it, or return ""."""
    is_blocked = any(blocker.run.scope.kind == kind for blocker in state.worktree.blockers.values())
    proof = proof_of_kind(state if is_blocked else allowing_known(state), kind)
    if proof.is_green:
        vanished = untold_vanishings(state) if kind == "test" else []
        return f"{describe_vanishings(vanished)}. Restore that, or say why it is gone." if vanished else ""
    gap = f"The project requires {kind}, but {proof.obstacle}."
    if proof.left_behind:
        return gap  # which says what to run
    checks = [check for check in state.worktree.checks.values() if check.run.scope.kind == kind]
    whole = [check for check in checks if is_whole(check.run.scope, state) and not check.run.checkout]
    command = f"`{as_typed_at_root(state, whole[-1])}`" if whole else f"the project's whole {kind} command"
    return f"{gap} {'Mend that, and run' if is_blocked else 'Run'} {command}."
