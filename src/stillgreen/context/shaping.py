"""Decides how one outgoing request is altered, for a host that lets us: projection and pruning."""

from collections.abc import Sequence

from msgspec import Struct

from stillgreen.context import pruning
from stillgreen.context.outline import Item
from stillgreen.context.outputs import Outputs
from stillgreen.context.projection import Placement, place
from stillgreen.core.brief import fit_brief
from stillgreen.core.events import Projected, Pruned
from stillgreen.core.goal import is_continuation
from stillgreen.live.sync import Tracker
from stillgreen.util.redact import excerpt
from stillgreen.util.text import estimate_tokens


class Shape(Struct):
    #: What stands in for tool results, by their id.
    stubs: dict[str, str] = {}
    keep_from: int = 0
    #: The message to which `block` is added.
    target: int | None = None
    block: str = ""


def shape(
    tracker: Tracker, session: str, items: Sequence[Item], skip_reason: str = "", *, can_recall: bool = True
) -> Shape:
    """`skip_reason`: a reason not to project, which the host knows and we do not."""
    result = Shape()
    rules = tracker.settings.projection
    if rules.mode != "on-change" and (rules.enabled or skip_reason == "disabled"):
        _project(tracker, session, items, skip_reason, result)
    if tracker.settings.pruning.enabled and can_recall:
        result.stubs = _prune(tracker, session, items[result.keep_from :])
    return result


def _project(tracker: Tracker, session: str, items: Sequence[Item], skip_reason: str, result: Shape) -> None:
    rules, limits = tracker.settings.projection, tracker.settings.limits
    if not skip_reason:
        tracker.sync()
    state = tracker.journaled.seen_by(session)

    def is_on_record(prompt: str) -> bool:
        return state.session.goal is not None and (
            is_continuation(prompt) or excerpt(prompt, limits.prompt_chars) == state.session.goal.text
        )

    placed = skip_reason or ("invalid" if not tracker.journaled.journal.writable else place(items, rules, is_on_record))
    if isinstance(placed, Placement):
        if block := fit_brief(state, limits, omitted=placed.keep_from):
            result.keep_from, result.target, result.block = placed.keep_from, placed.target, block
        else:
            placed = "state_block_budget"
    before, after = (sum(item.tokens for item in items[start:]) for start in (0, result.keep_from))
    sizes = (len(items), result.keep_from, before, after + estimate_tokens(result.block), len(result.block))
    tracker.journaled.record(Projected(rules.mode, placed if isinstance(placed, str) else "", *sizes, session=session))


def _prune(tracker: Tracker, session: str, items: Sequence[Item]) -> dict[str, str]:
    rules, own = tracker.settings.pruning, tracker.journaled.seen_by(session)
    stubs, requests = own.session.stubs, pruning.requests_since(items, own.session.last_batch)
    # The state can only hold outputs back, so it need not be read unless a batch would pay without it.
    if not tracker.journaled.journal.writable or not pruning.choose(items, stubs, pruning.Standing(), requests, rules):
        return stubs
    tracker.sync()
    outputs = Outputs()
    for event, _ in tracker.journaled.events():
        outputs.take(event)
    if batch := pruning.choose(items, stubs, outputs.standing(tracker.journaled.state), requests, rules):
        tokens = sum(item.tokens - estimate_tokens(batch[item.id]) for item in items if item.id in batch)
        tracker.journaled.record(Pruned(batch, tokens, pruning.count_replies(items), session=session))
    return stubs | batch
