"""How red became green: each stretch in which a test failed, with the run that ended it and what changed between."""

from msgspec import Struct

from stillgreen.core.history.content import Changed, changes_between, have_same_content, is_placed
from stillgreen.core.history.origins import Explainer
from stillgreen.core.history.outcomes import CLEAN, Failed, Outcome, failures_in, outcome_in
from stillgreen.core.history_records import PastRun
from stillgreen.core.state import State


class Episode(Struct, kw_only=True):
    """One test from its failure to a run in which it failed no more."""

    #: The test, with the last run in which it failed.
    failed: Failed
    first_red: PastRun
    last_red: PastRun
    green: PastRun
    #: How it ended there. Only `passed` shows that it ran: see `outcomes`.
    outcome: Outcome
    #: What changed from the first red run, and from the last, to the green one.
    changes: list[Changed]
    last_changes: list[Changed]
    #: It passed on the content that it had failed on, so nothing mended it.
    is_flaky: bool


def episodes(state: State) -> list[Episode]:
    """List the episodes that the history holds, in the order in which they ended. Runs on a stash have no part."""
    explainer = Explainer(state)
    under_way: dict[str, tuple[Failed, PastRun, PastRun]] = {}
    ended = []
    for past in state.worktree.history.runs:
        if past.on_stash:
            continue
        for key, (failed, first_red, last_red) in list(under_way.items()):
            outcome = outcome_in(past.run, failed)
            if outcome in ("failed", "unknown"):
                continue
            del under_way[key]
            episode = Episode(
                failed=failed,
                first_red=first_red,
                last_red=last_red,
                green=past,
                outcome=outcome,
                changes=changes_between(state, past.run, first_red.position, past.position),
                last_changes=changes_between(state, past.run, last_red.position, past.position),
                is_flaky=False,
            )
            if outcome in CLEAN and have_same_content(state, last_red, past):
                episode.is_flaky = explainer.explain(failed, last_red.event).origin == "flaky"
            ended.append(episode)
        for failed in failures_in(past.run):
            first_red = under_way[failed.key][1] if failed.key in under_way else past
            under_way[failed.key] = (failed, first_red, past)
    return ended


def mended_nothing(state: State, past: PastRun) -> bool:
    """Say whether a run was made on the very content of the latest failure of its kind, so that it is no advance."""
    for earlier in reversed(state.worktree.history.runs):
        run = earlier.run
        if earlier is past or run.verdict != "failed" or run.scope.kind != past.run.scope.kind:
            continue
        if not is_placed(earlier) or earlier.fingerprint != past.fingerprint:
            return False
        explainer = Explainer(state)
        gone = [failed for failed in failures_in(run) if outcome_in(past.run, failed) in CLEAN]
        return bool(gone) and all(explainer.explain(failed, earlier.event).origin == "flaky" for failed in gone)
    return False
