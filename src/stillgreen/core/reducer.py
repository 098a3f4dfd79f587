"""Folds events into a state.

The reducer is the only code that changes a `State`, and four things hold of it:

1. The same events always give the same state. It reads no clock, disk, setting or model; whatever came from those is
   in the events.
2. It changes the state in place, since a copy for each of millions of events would cost most of the time. A caller
   that wants an earlier state stores one with `codec`.
3. An event acts for the session that it names, which thereby becomes the one that acted last. Asides, such as usage,
   are the exception: they are booked to their session, and leave the latest actor as it was.
4. Nothing is stored that follows from the rest. Whether a check is current, or a session blocked, is worked out when
   it is asked, so no handler has to keep either up to date.

The handlers are in `handlers/`, by subject.
"""

from collections.abc import Callable
from typing import Any

from stillgreen.core import events
from stillgreen.core.events import Event
from stillgreen.core.handlers import advice, calls, conversation, plans, shown, worktree
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State

Handler = Callable[[State, Any], None]


def _ignore(state: State, event: Event) -> None:
    """Leave the state alone, for an event that only reports read."""


_ASIDES: dict[type, Handler] = {
    events.Usage: conversation.on_usage,
    events.ContextCompiled: shown.on_compiled,
    events.ContextInjected: shown.on_injected,
    events.ContextObserved: shown.on_observed,
    events.Pruned: shown.on_pruned,
    events.Projected: _ignore,
    events.Offered: _ignore,
    events.Used: _ignore,
    events.LeaseAccount: _ignore,
}
_HANDLERS: dict[type, Handler] = {
    events.UserPrompt: conversation.on_prompt,
    events.AgentEnd: conversation.on_agent_end,
    events.Compaction: conversation.on_compaction,
    events.SessionResume: conversation.on_resume,
    events.SessionEnd: conversation.on_session_end,
    events.ToolCall: calls.on_call,
    events.CallResult: calls.on_result,
    events.FileChange: worktree.on_file_change,
    events.Snapshot: worktree.on_snapshot,
    events.Dismissal: worktree.on_dismissal,
    events.Reset: worktree.on_reset,
    events.PlanUpdate: plans.on_plan,
    events.TaskUpdate: plans.on_task,
    events.StatePatch: plans.on_state_patch,
    events.Notice: shown.on_notice,
    events.Advice: advice.on_advice,
    **_ASIDES,
}
# These show that somebody is at work in the session.
_SIGNS_OF_LIFE = frozenset({events.UserPrompt, events.CallResult, events.AgentEnd})


def apply(state: State, event: Event, limits: RetentionLimits) -> None:
    """Fold one event into the state."""
    kind = type(event)
    if event.session and event.session != state.session_key and kind not in _ASIDES:
        state.switch_to(event.session)
    if event.grades:
        state.worktree.changes.note_grades(event.grades)
    _HANDLERS[kind](state, event)
    state.last_event = event.id
    session = state.sessions[state.session_key]  # as `state.session`, without a call for every event
    if kind in _SIGNS_OF_LIFE:
        session.last_active = event.timestamp
    if len(session.working_set) > limits.working_set:
        _trim_working_set(state, limits.working_set)


def _trim_working_set(state: State, size: int) -> None:
    """Drop the oldest entries, and the evidence of open blockers last."""
    working_set = state.session.working_set
    spare_first = sorted(working_set, key=lambda name: name in state.worktree.blockers)
    for name in spare_first[: len(working_set) - size]:
        del working_set[name]
