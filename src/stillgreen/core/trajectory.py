"""How far a session had come, and what it had spent, at each of its steps. `progress` reports on these."""

from msgspec import Struct


class Transition(Struct, frozen=True, kw_only=True, gc=False):
    """A change to the plan, or an advance. Its fields are those of the file that `progress --transitions` writes."""

    #: Seconds since the session began.
    at: float
    #: None if the host recorded no usage.
    cumulative_tokens: float | None
    kind: str
    #: How often, so far, the plan has changed at all, has been made anew, and has advanced.
    content_rev: int = 0
    plan_rev: int = 0
    progress_rev: int = 0


class Trajectory(Struct, kw_only=True):
    """A session's transitions, as one source of progress shows them."""

    transitions: list[Transition]
    total_tokens: float | None
    #: The session's length in seconds.
    span: float
    #: The transitions are the changes of a plan, and no mere signs of progress.
    is_semantic: bool
