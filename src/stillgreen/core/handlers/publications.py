"""Handles the claims in a commit message or a pull request's body."""

from msgspec.structs import replace

from stillgreen.core.events import AgentEnd, CallResult
from stillgreen.core.state import MAX_HISTORY, State

_WHY_UNSURE = "the same command went on to change files, and a scan cannot tell those changes from earlier ones"


def judge_publications(state: State, result: CallResult, effects_taken: int) -> None:
    """Judge what a command published after the first `effects_taken` of its runs and changes, and before the next."""
    from stillgreen.core.claims import judge_claims  # most hooks never need its patterns

    for publication in result.publications:
        # In a watched worktree, some of the effects that were counted are left to the scan.
        if min(publication.effects_before, len(result.effects)) != effects_taken:
            continue
        message = AgentEnd(publication.text, commands=publication.commands, id=result.id, timestamp=result.timestamp)
        claims = [replace(claim, place=publication.place) for claim in judge_claims(state, message)]
        if publication.precedes_changes and state.worktree.last_snapshot:
            claims = [replace(claim, status="unknown", why=_WHY_UNSURE, flags=(), alarm=None) for claim in claims]
        state.session.claims = (state.session.claims + claims)[-MAX_HISTORY:]
