"""All that the reader of a Claude Code transcript remembers from one row to the next."""

from typing import Any

from msgspec import Struct, field

from stillgreen.core.events import Action, MessageSize, StopReason
from stillgreen.hosts.claude_code.rows import Usage
from stillgreen.util.redact import excerpt

#: The rows of one reply follow each other, so only the latest replies can be repeated.
_KEPT_REPLIES = 4
_KEPT_COMMAND_CHARS = 8000


class OpenCall(Struct, array_like=True, gc=False):
    """A call that has no result yet. It is a copy, since the event belongs to whoever was given it."""

    tool: str
    action: Action
    command: str
    paths: tuple[str, ...]


class EarlyResult(Struct, gc=False):
    """A result that was written before its call. Its `content` and `response` are still JSON."""

    is_error: bool
    content: bytes
    response: bytes


class EndedTask(Struct, gc=False):
    """A background command that has ended."""

    call_id: str
    exit_code: int
    time: str


class TypedCommand(Struct, gc=False):
    """A command that the user typed after `!`."""

    call_id: str
    command: str
    cwd: str
    time: str


class Closing(Struct, gc=False):
    """A reply with text and no tool call, which is the turn's closing message unless the agent goes on."""

    text: str
    reason: StopReason
    time: str


class SharedState(Struct, omit_defaults=True):
    """What the files of one session share, so that work recorded twice is counted once."""

    #: The tokens that have been counted, by reply.
    usage: dict[str, tuple[int, ...]] = {}
    calls: set[str] = set()
    #: The rows whose offers and uses have been reported.
    noted: set[str] = set()
    #: The call that started each background task, by the task's id.
    background: dict[str, str] = {}
    #: The calls whose subagent's work is in the parent's own rows.
    relayed: set[str] = set()


class CallState(Struct, omit_defaults=True):
    """The calls of one file that are still in hand, by their ids."""

    open: dict[str, OpenCall] = {}
    #: Calls that may write are run one at a time. These have been made and have not ended.
    writing: set[str] = set()
    #: The arguments of open calls that change the plan.
    planning: dict[str, dict[str, Any]] = {}
    #: A quick tool's result can be written before its call.
    early: dict[str, EarlyResult] = {}
    #: Background commands whose output the agent may yet read, by the task's id.
    unread: dict[str, EndedTask] = {}


class ReaderState(Struct, omit_defaults=True):
    """The state of the reader of one file."""

    shared: SharedState = field(default_factory=SharedState)
    calls: CallState = field(default_factory=CallState)
    #: Of the latest row that had one.
    time: str = ""
    #: The working folder as it is recorded, and as we write paths.
    recorded_cwd: str = ""
    cwd: str = ""
    #: The latest reply that was addressed to the user.
    reply: str | None = None
    #: The latest reply whose usage was looked at, and that usage. The next row is likely to repeat both.
    counted_reply: str | None = None
    counted_usage: Usage | None = None
    closing: Closing | None = None
    typed: TypedCommand | None = None
    #: Sizes that wait for an event to travel on.
    sizes: list[MessageSize] = []

    @classmethod
    def after_reply(cls, reply: str, tokens: tuple[int, ...]) -> "ReaderState":
        """Make the state of a reader that knows only the last reply counted, and its tokens."""
        return cls(shared=SharedState(usage={reply: tokens} if tokens else {}))

    def trim(self) -> None:
        """Keep only the latest usage and the typed command, redacted. Hooks bring all that the rest is for."""
        latest = list(self.shared.usage.items())[-_KEPT_REPLIES:]
        self.shared = SharedState(usage=dict(latest))
        self.calls = CallState()
        self.closing = None
        self.sizes = []
        if self.typed:
            self.typed.command = excerpt(self.typed.command, _KEPT_COMMAND_CHARS)
