"""The reducer's handlers for what the model was shown, and for other events that are no act of a session."""

from collections.abc import Callable
from typing import Any

from stillgreen.core.events import (
    ContextCompiled,
    ContextInjected,
    ContextObserved,
    LeaseAccount,
    Offered,
    Projected,
    Pruned,
    Used,
)
from stillgreen.core.state import Delivery, InitialContext, State

_KEPT_SUBAGENTS = 32


def _on_compiled(state: State, event: ContextCompiled) -> None:
    state.part_of(event.session).context = InitialContext(event)


def _on_injected(state: State, event: ContextInjected) -> None:
    if context := state.part_of(event.session).context:
        context.deliveries.pop(event.agent, None)
        context.deliveries[event.agent] = Delivery(event)
        for agent in [agent for agent in context.deliveries if agent][:-_KEPT_SUBAGENTS]:
            del context.deliveries[agent]


def _on_observed(state: State, event: ContextObserved) -> None:
    context = state.part_of(event.session).context
    if context and (delivery := context.deliveries.get(event.agent)):
        delivery.observed = event
        delivery.observations += 1


def _on_pruned(state: State, event: Pruned) -> None:
    session = state.part_of(event.session)
    session.stubs, session.last_batch = session.stubs | event.stubs, event.replies


HANDLERS: dict[type, Callable[[State, Any], None]] = {
    ContextCompiled: _on_compiled,
    ContextInjected: _on_injected,
    ContextObserved: _on_observed,
    **dict.fromkeys((Projected, Offered, Used, LeaseAccount), lambda *_: None),
    Pruned: _on_pruned,
}
