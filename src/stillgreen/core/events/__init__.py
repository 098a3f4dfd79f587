"""The one vocabulary that every host is translated into.

A host's reader or hook fills in what the host recorded. The enricher then adds what the shell judge found, so the
reducer needs nothing but the events. Tags and field names are a stored format: rename a field only with
`field(name="old")`.
"""

from functools import lru_cache

from stillgreen.core.events.features import (
    Advice,
    ContextCompiled,
    ContextInjected,
    ContextObserved,
    ContextSource,
    Decision,
    Dismissal,
    LeaseAccount,
    Notice,
    Offered,
    Projected,
    Pruned,
    Reset,
    Used,
)
from stillgreen.core.events.parts import (
    POLLING,
    TYPED_BY_USER,
    Action,
    Basis,
    Category,
    Change,
    ChangeKind,
    CheckRun,
    ClaimPlace,
    Counts,
    MessageSize,
    Offer,
    Outcome,
    PieceKind,
    Publication,
    QuotedCheck,
    Shell,
    StopReason,
    Tokens,
    Verdict,
)
from stillgreen.core.events.work import (
    AgentEnd,
    BaseEvent,
    CallResult,
    Compaction,
    FileChange,
    PlanStep,
    PlanUpdate,
    SessionEnd,
    SessionResume,
    Snapshot,
    StatePatch,
    TaskUpdate,
    ToolCall,
    Usage,
    UserPrompt,
)

__all__ = [
    "POLLING",
    "TYPED_BY_USER",
    "Action",
    "Advice",
    "AgentEnd",
    "BaseEvent",
    "Basis",
    "CallResult",
    "Category",
    "Change",
    "ChangeKind",
    "CheckRun",
    "ClaimPlace",
    "Compaction",
    "ContextCompiled",
    "ContextInjected",
    "ContextObserved",
    "ContextSource",
    "Counts",
    "Decision",
    "Dismissal",
    "Event",
    "FileChange",
    "LeaseAccount",
    "MessageSize",
    "Notice",
    "Offer",
    "Offered",
    "Outcome",
    "PieceKind",
    "PlanStep",
    "PlanUpdate",
    "Projected",
    "Pruned",
    "Publication",
    "QuotedCheck",
    "Reset",
    "SessionEnd",
    "SessionResume",
    "Shell",
    "Snapshot",
    "StatePatch",
    "StopReason",
    "TaskUpdate",
    "Tokens",
    "ToolCall",
    "Usage",
    "Used",
    "UserPrompt",
    "Verdict",
    "event_id",
    "ordinal",
]

Event = (
    UserPrompt
    | ToolCall
    | CallResult
    | FileChange
    | AgentEnd
    | Usage
    | Compaction
    | SessionResume
    | SessionEnd
    | Snapshot
    | PlanUpdate
    | TaskUpdate
    | StatePatch
    | Notice
    | Dismissal
    | Reset
    | ContextCompiled
    | ContextInjected
    | ContextObserved
    | Projected
    | Pruned
    | Advice
    | Offered
    | Used
    | LeaseAccount
)


def event_id(ordinal: int) -> str:
    """Return the id of the event at a position, counted from 1."""
    return "E" + str(ordinal).zfill(4)


@lru_cache(1024)
def ordinal(event: str) -> int:
    """Return the position of an event id, or 0 for none."""
    return int(event[1:] or 0)
