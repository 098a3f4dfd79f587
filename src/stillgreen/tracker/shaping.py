"""Decides how one outgoing request is altered, for a host that lets us: projection and pruning."""

from collections.abc import Sequence

from msgspec import Struct

from stillgreen.context import pruning
from stillgreen.context.outline import Item
from stillgreen.context.outputs import Outputs
from stillgreen.context.projection import Placement, place
from stillgreen.core.brief import fit_brief
from stillgreen.core.events import Projected, Pruned
from stillgreen.core.goal import is_nudge
from stillgreen.core.text import estimate_tokens, excerpt
from stillgreen.tracker.live import Tracker


class Shape(Struct):
    #: What stands in for tool results, by their id.
    stubs: dict[str, str] = {}
    keep_from: int = 0
    #: The message to which `block` is added.
    target: int | None = None
    block: str = ""


def shape(
    tracker: Tracker, session: str, items: Sequence[Item], hindrance: str = "", *, can_recall: bool = True
) -> Shape:
    """`hindrance`: a reason not to project, which the host knows and we do not."""
    result = Shape()
    rules = tracker.settings.projection
    if rules.mode != "on-change" and (rules.enabled or hindrance == "disabled"):
        _project(tracker, session, items, hindrance, result)
    if tracker.settings.pruning.enabled and can_recall:
        result.stubs = _prune(tracker, session, items[result.keep_from :])
    return result


def _project(tracker: Tracker, session: str, items: Sequence[Item], hindrance: str, result: Shape) -> None:
    rules, limits = tracker.settings.projection, tracker.settings.limits
    if not hindrance:
        tracker.sync()
    state = tracker.book.seen_by(session)

    def is_on_record(prompt: str) -> bool:
        return state.goal is not None and (is_nudge(prompt) or excerpt(prompt, limits.prompt_chars) == state.goal.text)

    placed = hindrance or ("invalid" if not tracker.book.journal.writable else place(items, rules, is_on_record))
    if isinstance(placed, Placement):
        if block := fit_brief(state, limits, omitted=placed.keep_from):
            result.keep_from, result.target, result.block = placed.keep_from, placed.target, block
        else:
            placed = "state_block_budget"
    before, after = (sum(item.tokens for item in items[start:]) for start in (0, result.keep_from))
    sizes = (len(items), result.keep_from, before, after + estimate_tokens(result.block), len(result.block))
    tracker.book.record(Projected(rules.mode, placed if isinstance(placed, str) else "", *sizes, session=session))


def _prune(tracker: Tracker, session: str, items: Sequence[Item]) -> dict[str, str]:
    rules, own = tracker.settings.pruning, tracker.book.seen_by(session)
    stubs, requests = own.stubs, pruning.requests_since(items, own.last_batch)
    # The state can only hold outputs back, so it need not be read unless a batch would pay without it.
    if not tracker.book.journal.writable or not pruning.choose(items, stubs, pruning.Standing(), requests, rules):
        return stubs
    tracker.sync()
    outputs = Outputs()
    for event, _ in tracker.book.events():
        outputs.take(event)
    if batch := pruning.choose(items, stubs, outputs.standing(tracker.book.state), requests, rules):
        tokens = sum(item.tokens - estimate_tokens(batch[item.id]) for item in items if item.id in batch)
        tracker.book.record(Pruned(batch, tokens, pruning.count_replies(items), session=session))
    return stubs | batch
