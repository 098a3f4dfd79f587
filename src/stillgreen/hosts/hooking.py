"""What a host's hooks say and are told, in words that are the same for every host.

A hook leaves its payload in the inbox as it came. Whoever drains the inbox has the host `decode` it into a `HookEvent`,
and nothing outside `hosts/` looks at the payload itself. An answer is a `Reply`, which the host `encode`s.
"""

from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from stillgreen.core.events import Event
from stillgreen.hosts.fields import Json

if TYPE_CHECKING:
    from stillgreen.hosts import Phase

#: How long a host is told to wait for a hook. A hook gives up a little earlier of its own accord.
HOOK_TIMEOUT_SECONDS = 15
#: The reply to a probe. It is for `doctor`, and so is the same for every host.
PROBE_REPLY = {"stillgreen": "ok"}


class HookEvent(Struct, kw_only=True):
    """All that the engine may know of a payload."""

    host: str
    #: The host's own name for the event, for its `encode` and for the log of faults.
    name: str
    phase: "Phase"
    #: The session's key.
    session: str
    #: The subagent that caused the event; "" for the session's own agent.
    agent: str = ""
    cwd: str = ""
    #: The session's transcript, and that of a subagent if the payload names one.
    transcript: str = ""
    subagent_transcript: str = ""
    #: Of a start: the conversation goes on after a compaction.
    follows_compaction: bool = False
    #: Of a start: the transcript holds turns from before, as after a resume or a fork.
    has_history: bool = False
    #: Of a result: how long the call took, if the host says.
    duration_ms: float | None = None
    #: The host gives calls no id, so a result is paired with its call by the command.
    lacks_call_id: bool = False
    #: Of such a result: the host's name for a command in the background, which is all that comes with its end.
    job: str = ""
    #: The session's switches, from a host that keeps them and sends them with each event.
    toggles: dict[str, bool] = {}
    #: Of a start, from an extension that can set `BASH_ENV`: the value that the user has there.
    bash_env: str | None = None
    #: What happened. A result comes after a copy of its call, if the host has one to give.
    events: list[Event] = []


class Reply(Struct, frozen=True, kw_only=True):
    """What a hook says back. An empty field says nothing."""

    #: For the model.
    context: str = ""
    #: For the user.
    warning: str = ""
    #: At a stop: why the agent must go on.
    block: str = ""
    #: Before a tool: why the call must not be made.
    refusal: str = ""
    #: At a start: what an extension is to set `BASH_ENV` to.
    bash_env: str = ""


class Hooks(Protocol):
    """The module `hosts/<host>/hooks.py`."""

    def decode(self, payload: Json) -> HookEvent:
        """Read a payload, whole or as the host's fast path trimmed it. Any field may be of the wrong type."""

    def encode(self, reply: Reply, event: HookEvent) -> Json:
        """Write a reply to `event` as the host reads it. An empty reply is an empty object."""

    def was_interrupted(self, transcript: str, offset: int) -> bool:
        """Say whether the user has broken off a turn since the transcript was `offset` bytes long."""

    def forked_from(self, transcript: str) -> str:
        """Return the id of the session whose history a fork refers to without copying it, or ""."""


class Injected(Struct):
    """The texts from hooks that are still in a conversation, and how often it has been compacted."""

    texts: list[str] = []
    compactions: int = 0


class ContextChannel(Protocol):
    """The module `hosts/<host>/context.py`: how the initial context reaches the model, and where it can be seen."""

    @property
    def PART_LIMIT(self) -> int | None:
        """The most UTF-16 units that one hook can carry, or None if there is no limit."""

    @property
    def BOUNDARY(self) -> str:
        """The name of the place at which the context is observed, as it is stored."""

    @property
    def BOUNDARY_MEANING(self) -> str:
        """What an observation there proves, as part of a sentence."""

    def transcript_of(self, event: HookEvent) -> str:
        """Return the transcript of the agent that caused `event`, which for a subagent may be a file of its own."""

    def injected(self, transcript: str) -> Injected:
        """Return what a transcript says that hooks have added to the conversation."""
