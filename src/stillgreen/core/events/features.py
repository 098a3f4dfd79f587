"""The events of stillgreen's own features: notices, context, advice, the ledger and the lease."""

from typing import Literal

from msgspec import Struct, field

from stillgreen.core.events.parts import Offer, PieceKind
from stillgreen.core.events.work import BaseEvent


class Notice(BaseEvent, tag="notice"):
    """Something that we told the model or the user."""

    kind: Literal["brief", "warn", "block", "nudge"]
    text: str
    #: The states that the gate has now acted on, or the one that a brief describes.
    keys: tuple[str, ...] = ()


class Dismissal(BaseEvent, tag="dismissal"):
    """A person closed a blocker, or dropped a runner."""

    #: The event that opened the blocker; "" for a runner.
    blocker: str
    reason: str
    #: As `runners.runner_name` gives it.
    runner: str = ""


class Reset(BaseEvent, tag="reset"):
    """A person asked for the state to be forgotten."""


class ContextSource(Struct, frozen=True, gc=False):
    """One file of an initial context."""

    path: str
    kind: str
    bytes: int
    #: An estimate, with its heading.
    tokens: int
    digest: str


class ContextCompiled(BaseEvent, tag="context_compiled"):
    """The initial context that a session is given, or why it gets none."""

    manifest: str = ""
    #: The folder from which the sources' paths start.
    base: str = ""
    digest: str = ""
    sources: tuple[ContextSource, ...] = ()
    warnings: tuple[str, ...] = ()
    failure: str = ""
    #: The sources that the ledger's gate kept out.
    left_out: tuple[str, ...] = ()


class ContextInjected(BaseEvent, tag="context_injected"):
    """The initial context was handed to the host."""

    #: Where its arrival can be checked.
    transcript: str = ""
    parts: int = 1
    #: How many the transcript showed at the time.
    compactions: int = 0


class ContextObserved(BaseEvent, tag="context_observed"):
    """The initial context was looked for in what the host recorded or sent."""

    boundary: str
    #: Of the text that was found; "" where it is known to be missing.
    digest: str
    order: tuple[int, ...] = ()


class Projected(BaseEvent, tag="projected"):
    """One request had the brief added, or was left alone for the reason in `fallback`."""

    mode: str
    fallback: str = ""
    messages_before: int = 0
    messages_omitted: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    block_chars: int = 0


class Pruned(BaseEvent, tag="pruned"):
    """A batch of tool outputs was replaced with stubs."""

    #: By the id under which each output can be recalled.
    stubs: dict[str, str]
    tokens: int
    #: How many replies the conversation had.
    replies: int


class Decision(Struct, frozen=True, omit_defaults=True, gc=False):
    """An advisor's answer to one question, and what became of it."""

    question: str
    disposition: Literal["applied", "uncertain", "late", "skipped", "error"] = field(name="gate")
    #: None unless it was applied.
    value: bool | str | None = None
    probability: float | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    #: Why it was skipped.
    reason: str = ""


class Advice(BaseEvent, tag="advice"):
    """What an advisor answered about the event `about`."""

    about: str
    decisions: tuple[Decision, ...]
    error: str = ""
    detail: str = ""
    #: None if nothing was sent.
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str = ""
    #: The phase by the rules, for the advisor's to be compared with.
    phase: str = ""
    #: Of that event: its call or its text, and what a blocker would show.
    subject: str = ""
    program: str = ""
    cwd: str = ""
    output: tuple[str, ...] = ()


class Offered(BaseEvent, tag="offered"):
    """A change to one group of the pieces of context that are in force."""

    group: str
    pieces: tuple[Offer, ...]
    withdrawn: tuple[str, ...] = ()
    #: They replace the group.
    whole: bool = False
    #: They outlast a compaction.
    lasting: bool = False
    #: One that comes again is there twice.
    piles_up: bool = False
    #: They were in force before this record of them.
    from_start: bool = False


class Used(BaseEvent, tag="used"):
    """The model used a piece of context, as `signal` shows."""

    kind: PieceKind
    piece: str
    signal: str


class LeaseAccount(BaseEvent, tag="lease"):
    """One hold of the write lease; or, if it `ended` as "gave_up", a wait that got none."""

    contended: int = 0
    reported: int = 0
    waited_ms: int = 0
    held_ms: int = 0
    idle_ms: int = 0
    ended: str = "released"
