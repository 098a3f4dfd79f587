"""Which of a session's alarms still stand, after all that has happened since they were raised."""

from collections.abc import Iterable

from stillgreen.core.checks.proof import is_whole, proof_of_kind
from stillgreen.core.claims.vanished import untold_vanishings
from stillgreen.core.events import ordinal
from stillgreen.core.session import Claim
from stillgreen.core.state import State


def open_alarms(state: State) -> list[Claim]:
    """List the alarms of the session that acted last which nothing has settled, each sentence once."""
    return distinct_alarms(claim for claim in state.session.claims if claim.alarm and not _is_settled(state, claim))


def distinct_alarms(claims: Iterable[Claim]) -> list[Claim]:
    """Pick the claims that raised an alarm. Of a sentence that was repeated, the latest is kept."""
    alarms = [claim for claim in claims if claim.alarm]
    return list({(claim.kind, claim.text, claim.alarm): claim for claim in alarms}.values())


def _is_settled(state: State, claim: Claim) -> bool:
    if claim.alarm == "test_removed":
        return not untold_vanishings(state)
    later = [each for each in state.session.claims if ordinal(each.event) > ordinal(claim.event)]
    if any(each.kind == claim.kind and each.status == "supported" and not each.alarm for each in later):
        return True
    return claim.alarm != "wrong_count" and _has_passed_since(state, claim)


def _has_passed_since(state: State, claim: Claim) -> bool:
    """Say whether the claimed check has passed since. An edit after that pass does not bring the alarm back."""
    for past in state.worktree.history.runs:
        run = past.run
        if ordinal(past.event) < ordinal(claim.event) or run.verdict != "passed" or past.on_stash:
            continue
        if run.scope.kind == claim.kind and f"`{run.command}`" in claim.why:
            return True
        if run.scope.kind == claim.kind and claim.alarm != "failed" and is_whole(run.scope, state):
            return True
    return proof_of_kind(state, claim.kind).is_green
