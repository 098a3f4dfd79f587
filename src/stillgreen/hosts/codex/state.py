"""All that the reader of a Codex rollout remembers from one row to the next."""

from typing import Literal, TypeVar

from msgspec import Struct, field

from stillgreen.core.events import ChangeKind, MessageSize
from stillgreen.hosts.codex.rows import TokenUsage
from stillgreen.util.redact import excerpt

Value = TypeVar("Value")

#: So many requests, commands and ids are stored between syncs, and so much of each end of a command's output.
_KEPT_CALLS = 32
_KEPT_HEAD_CHARS = 1000
_KEPT_TAIL_CHARS = 3000


class Command(Struct, omit_defaults=True, gc=False):
    """A command that has not been seen to end."""

    call_id: str
    #: What polls have returned so far.
    output: str = ""
    #: Some of its output is missing: it was shortened to be stored, or the record ended first.
    is_cut: bool = False
    #: It has been reported as running.
    is_in_background: bool = False
    #: If it is part of a script, its text, by which its item is known: that has another id.
    nested_text: str | None = None
    #: The files that were patched while it ran, if its call could be reported only after them.
    overlapped: tuple[str, ...] = ()
    #: A poll sent it Ctrl-C.
    was_interrupted: bool = False


class LaterCommand(Struct, gc=False):
    """A command of a script that comes after the script's patch, whose record has yet to be read."""

    call_id: str
    text: str
    workdir: str | None


class Request(Struct, omit_defaults=True):
    """A call of the model's that is waiting for its output."""

    #: `commands` starts or polls one; `plain` and `delegate` are other tools, which need a result of their own.
    kind: Literal["commands", "script", "patch", "plain", "delegate"]
    #: The commands that the output will speak of, by their call ids. Some may have ended since.
    commands: list[str] = []
    later: list[LaterCommand] = []
    #: What a patch would do to each file.
    changes: list[tuple[str, ChangeKind]] = []
    #: Those of `commands` that a script polls, and did not start.
    polled: list[str] = []
    #: Of a script that makes one call: for how many seconds that waits for its command. 0 for any other.
    wait: float = 0
    #: When a script was sent, and whether it has outlasted its first answer.
    time: str = ""
    is_in_cell: bool = False
    #: The script prints the exit status on its last line.
    has_exit_line: bool = False


class CallState(Struct, omit_defaults=True):
    """The calls that are still in hand."""

    #: Every command that ends gets an item, so a script's own account is not needed.
    has_items: bool = False
    requests: dict[str, Request] = {}
    open: dict[str, Command] = {}
    #: The call id of the command that each id of a process stands for, in a poll.
    processes: dict[str, str] = {}
    #: Scripts that are still running, by the id under which the model waits for them.
    cells: dict[str, Request] = {}
    #: The ids of calls and items that have been met, oldest first.
    seen: dict[str, None] = {}
    #: The time and the path of the latest patches.
    patched: list[tuple[str, str]] = []

    def trimmed(self) -> "CallState":
        """Return what is needed to join the latest commands to their ends, with their output redacted."""
        requests = {
            call_id: Request(request.kind, request.commands[:1]) for call_id, request in _latest(self.requests).items()
        }
        return CallState(
            has_items=self.has_items,
            requests=requests,
            open={call_id: _trimmed(command) for call_id, command in _latest(self.open).items()},
            processes=_latest(self.processes),
            seen=_latest(self.seen),
        )


class Thread(Struct, gc=False):
    """What a rollout's opening row says of it."""

    id: str | None
    created: str
    #: The ordinal of its first row that is no copy of the parent's history, in versions that say.
    own_start: int | None
    #: The latest turn in the copy has an id that says when it began, so the thread's own first turn will have too.
    has_dated_turns: bool = False


class UsageState(Struct, omit_defaults=True):
    """How far tokens have been counted."""

    #: Each reply has a record of its own, so the running totals are not needed.
    has_records: bool = False
    total: TokenUsage | None = None
    #: In place of `total`, its input and output alone, which is all that a position in format 1 kept.
    partial_total: tuple[int, ...] = ()


class ReaderState(Struct, omit_defaults=True):
    """The state of the reader of one rollout."""

    calls: CallState = field(default_factory=CallState)
    usage: UsageState = field(default_factory=UsageState)
    #: Of the latest row that had one.
    time: str = ""
    cwd: str = ""
    thread: Thread | None = None
    #: The rows being read are a copy of the parent's history.
    is_inherited: bool = False
    #: The agent's latest message, if nothing has come after it.
    closing: str = ""
    #: Sizes that wait for an event to travel on.
    sizes: list[MessageSize] = []

    @classmethod
    def after_reply(cls, reply: str, tokens: tuple[int, ...]) -> "ReaderState":
        """Make the state of a reader that knows only the last usage record, or else the last total's `tokens`."""
        return cls(usage=UsageState(has_records=bool(reply), partial_total=tokens))

    def trim(self) -> None:
        """Keep only what usage and the ends of commands depend on. Hooks bring all that the rest is for."""
        self.calls = self.calls.trimmed()
        self.closing = ""
        self.sizes = []


def _latest(entries: dict[str, Value]) -> dict[str, Value]:
    return dict(list(entries.items())[-_KEPT_CALLS:])


def _trimmed(command: Command) -> Command:
    is_too_long = len(command.output) > _KEPT_HEAD_CHARS + _KEPT_TAIL_CHARS
    return Command(
        command.call_id,
        output=excerpt(command.output, _KEPT_HEAD_CHARS, _KEPT_TAIL_CHARS),
        is_cut=command.is_cut or is_too_long,
        is_in_background=command.is_in_background,
    )
