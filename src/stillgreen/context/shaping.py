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
from stillgreen.core.settings import Settings
from stillgreen.live.sync import Tracker, tracking
from stillgreen.sources.worktrees import open_worktree
from stillgreen.util.redact import excerpt
from stillgreen.util.text import estimate_tokens


class Shape(Struct):
    """The alterations to one request. By default there are none."""

    #: What stands in for tool results, by their id.
    stubs: dict[str, str] = {}
    #: Messages before this one are left out.
    keep_from: int = 0
    #: The message to which `block` is added.
    target: int | None = None
    block: str = ""


def shape_request(
    root: str, settings: Settings, session: str, items: Sequence[Item], skip_reason: str, *, can_recall: bool
) -> Shape:
    """Decide how a request is altered, and record that. Nothing is pruned unless the model `can_recall` it."""
    with tracking(root, settings=settings) as tracker:
        result = project(tracker, session, items, skip_reason)
        if not (settings.pruning.enabled and can_recall):
            return result
        kept = items[result.keep_from :]
        result.stubs = tracker.journaled.seen_by(session).session.stubs
        is_due = _is_batch_due(tracker, session, kept)
    if is_due:
        result.stubs = result.stubs | _prune_batch(root, settings, session, kept)
    return result


def project(tracker: Tracker, session: str, items: Sequence[Item], skip_reason: str = "") -> Shape:
    """Decide where the brief goes and which messages stay, and record that.

    `skip_reason` is a reason not to project, which the host knows and we do not.
    """
    rules = tracker.settings.projection
    result = Shape()
    if rules.mode != "on-change" and (rules.enabled or skip_reason == "disabled"):
        projected = skip_reason or _place_brief(tracker, session, items)
        if isinstance(projected, Shape):
            result = projected
        fallback = projected if isinstance(projected, str) else ""
        _record_projection(tracker, session, items, result, fallback)
    return result


def _place_brief(tracker: Tracker, session: str, items: Sequence[Item]) -> Shape | str:
    """Return the request's shape with the brief in it, or else the reason to leave it alone."""
    tracker.sync()
    if not tracker.journaled.journal.writable:
        return "invalid"
    limits = tracker.settings.limits
    state = tracker.journaled.seen_by(session)
    requests = state.session.requests

    def is_on_record(prompt: str) -> bool:
        if not requests:
            return False
        return is_continuation(prompt) or excerpt(prompt, limits.prompt_chars) == requests[-1].text

    placed = place(items, tracker.settings.projection, is_on_record)
    if not isinstance(placed, Placement):
        return placed
    block = fit_brief(state, limits, omitted=placed.keep_from)
    if not block:
        return "state_block_budget"
    return Shape(keep_from=placed.keep_from, target=placed.target, block=block)


def _record_projection(tracker: Tracker, session: str, items: Sequence[Item], result: Shape, fallback: str) -> None:
    kept = items[result.keep_from :]
    event = Projected(
        mode=tracker.settings.projection.mode,
        fallback=fallback,
        messages_before=len(items),
        messages_omitted=result.keep_from,
        tokens_before=sum(item.tokens for item in items),
        tokens_after=sum(item.tokens for item in kept) + estimate_tokens(result.block),
        block_chars=len(result.block),
        session=session,
    )
    tracker.journaled.record(event)


def _is_batch_due(tracker: Tracker, session: str, items: Sequence[Item]) -> bool:
    """Say whether a new batch of stubs could pay. It seldom can, and to know that takes no reading of the events."""
    rules = tracker.settings.pruning
    if not tracker.journaled.journal.writable:
        return False
    own = tracker.journaled.seen_by(session).session
    return pruning.could_pay(items, own.stubs, pruning.requests_since(items, own.last_batch), rules)


def _prune_batch(root: str, settings: Settings, session: str, items: Sequence[Item]) -> dict[str, str]:
    """Choose and record a batch of stubs, if one pays. Call it outside a transaction.

    The choice needs every event, so it is made from a snapshot, while hooks go on recording.
    """
    outputs = Outputs()
    with open_worktree(root, settings=settings) as source:
        for event in source.events():
            outputs.take(event)
        state = source.journaled.seen_by(session)
    requests = pruning.requests_since(items, state.session.last_batch)
    batch = pruning.choose(items, state.session.stubs, outputs.standing(state), requests, settings.pruning)
    if batch:
        saved = sum(item.tokens - estimate_tokens(batch[item.id]) for item in items if item.id in batch)
        with tracking(root, settings=settings, must_write=True) as tracker:
            tracker.journaled.record(Pruned(batch, saved, pruning.count_replies(items), session=session))
    return batch
