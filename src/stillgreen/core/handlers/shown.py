"""Handles the record of what a model was shown: briefs, the gate's notices, its initial context, and stubs."""

from stillgreen.core.events import ContextCompiled, ContextInjected, ContextObserved, Notice, Pruned
from stillgreen.core.session import Delivery, InitialContext
from stillgreen.core.state import MAX_HISTORY, State
from stillgreen.util.recent import remember

_KEPT_SUBAGENTS = 32


def on_notice(state: State, notice: Notice) -> None:
    """Remember what has been said, so that it is not said again."""
    session = state.session
    if notice.kind == "brief":
        session.briefs += 1
        session.briefed = "".join(notice.keys)
        return
    if notice.kind == "block":
        session.blocks += 1
    session.gated = [*session.gated, *notice.keys][-MAX_HISTORY:]


def on_compiled(state: State, event: ContextCompiled) -> None:
    """Give a session its initial context."""
    state.part_of(event.session).context = InitialContext(event)


def on_injected(state: State, event: ContextInjected) -> None:
    """Note that the context was sent to the session, or to one of its subagents."""
    context = state.part_of(event.session).context
    if context is None:
        return
    remember(context.deliveries, event.agent, Delivery(event))
    subagents = [agent for agent in context.deliveries if agent]
    for agent in subagents[:-_KEPT_SUBAGENTS]:
        del context.deliveries[agent]


def on_observed(state: State, event: ContextObserved) -> None:
    """Note what was seen of a context that had been sent."""
    context = state.part_of(event.session).context
    delivery = context.deliveries.get(event.agent) if context else None
    if delivery:
        delivery.observed = event
        delivery.observations += 1


def on_pruned(state: State, event: Pruned) -> None:
    """Keep the stubs that now stand in for tool outputs."""
    session = state.part_of(event.session)
    session.stubs = session.stubs | event.stubs
    session.last_batch = event.replies
