"""The shapes in which OpenCode stores a session.

Version 1 has messages, each with a list of parts, and keeps them in files, in its database and in exports. Version 2
has one row for each message. `from_version_2` puts that in the older shape, so that one reader serves them all.
"""

from msgspec import UNSET, Raw, Struct, UnsetType, field
from msgspec.json import Decoder

from stillgreen.hosts.reading import TokenCount


class Times(Struct, gc=False):
    """Moments in the life of a session, a message or a call, in milliseconds since the epoch."""

    created: float = 0
    completed: float | None = None
    #: Of a call in version 1.
    start: float | None = None
    end: float | None = None
    #: Of a call in version 2.
    ran: float | None = None


class SessionInfo(Struct, gc=False):
    """What opens an export, and what a session's own file holds."""

    id: str
    directory: str = ""
    parent: str | None = field(default=None, name="parentID")
    time: Times = field(default_factory=Times)


class CachedTokens(Struct, gc=False):
    """Tokens read from the cache, and written to it."""

    read: TokenCount = 0
    write: TokenCount = 0


class Tokens(Struct, gc=False):
    """The usage of one reply."""

    input: TokenCount = 0
    output: TokenCount = 0
    reasoning: TokenCount = 0
    cache: CachedTokens = field(default_factory=CachedTokens)
    #: As the provider reported it.
    total: TokenCount | None = None


class Fault(Struct, gc=False):
    """Why a reply or a call failed."""

    #: Version 1 has a name for it, and version 2 a type.
    name: str = ""
    type: str = ""
    message: str = ""


class Outcome(Struct, gc=False):
    """The part of a result's metadata that says how the call ended."""

    #: Null for a command that was cut short, and missing where OpenCode did not record it.
    exit: int | UnsetType | None = UNSET
    timeout: bool = False
    truncated: bool = False
    #: "running" for a command that has gone to the background, which is then known by its `shell`.
    status: str = ""
    shell: str = field(default="", name="shellID")
    #: The session of a subagent, as each version spells it.
    child_1: str = field(default="", name="sessionId")
    child_2: str = field(default="", name="sessionID")


class CallState(Struct, gc=False):
    """A call, and as much of its result as there is."""

    status: str = ""
    input: Raw = Raw()
    output: str = ""
    #: The output in version 2, as blocks of text.
    content: Raw = Raw()
    error: str | Fault | None = None
    metadata: Raw = Raw()
    time: Times = field(default_factory=Times)


class Part(Struct, gc=False):
    """A piece of a message: some text, a call, or a mark of OpenCode's own."""

    type: str = ""
    text: str = ""
    #: OpenCode or a plugin wrote the text, and not the user.
    synthetic: bool = False
    tool: str = ""
    call_id: str = field(default="", name="callID")
    state: CallState | None = None
    #: Of a `patch`: the files that changed during the message, whoever changed them.
    files: list[str] = []


class Info(Struct, gc=False):
    """A message without its parts."""

    role: str
    id: str = ""
    time: Times = field(default_factory=Times)
    tokens: Tokens | None = None
    finish: str | None = None
    error: Fault | None = None
    #: `true` for a compaction's summary. A user's message has a large object here.
    summary: Raw = Raw()


class Message(Struct, gc=False):
    """A message with its parts."""

    info: Info
    parts: list[Part] = []
    #: Of a notice that a background command has ended.
    outcome: Outcome | None = None

    @property
    def is_summary(self) -> bool:
        """Say whether it replaced the conversation before it."""
        return self.info.summary == _TRUE


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    state: CallState | None = None
    time: Times = field(default_factory=Times)


class _Snapshot(Struct, gc=False):
    files: list[str] = []


class _TypedOutput(Struct, gc=False):
    output: str = ""


class Row(Struct, gc=False):
    """A message in version 2. In the database, its `id` and `type` are columns."""

    id: str = ""
    type: str = ""
    time: Times = field(default_factory=Times)
    text: str = ""
    content: list[_Block] = []
    snapshot: _Snapshot | None = None
    tokens: Tokens | None = None
    finish: str | None = None
    error: Fault | None = None
    status: str = ""
    metadata: Outcome | None = None
    #: Of a command that the user typed.
    command: Raw = Raw()
    exit: int | None = None
    output: _TypedOutput | None = None
    #: Of a skill that the user called up.
    name: str = ""


_TRUE = Raw(b"true")
#: The role that `from_version_2` gives a command that the user typed.
TYPED_ROLE = "shell"

SESSION = Decoder(SessionInfo)
INFO = Decoder(Info)
PART = Decoder(Part)
CALL_STATE = Decoder(CallState)
ROW = Decoder(Row)
OUTCOME = Decoder(Outcome)


def from_version_2(row: Row) -> Message:
    """Put a row in the shape of version 1. One of a type that says nothing of the work gets no parts."""
    info = Info(row.type, row.id, row.time, row.tokens, row.finish, row.error)
    match row.type:
        case "assistant":
            changed = [Part("patch", files=row.snapshot.files)] if row.snapshot else []
            return Message(info, [*map(_part_of, row.content), *changed])
        case "user" | "synthetic":
            info.role = "user"
            return Message(info, [Part("text", row.text, synthetic=row.type == "synthetic")], row.metadata)
        case "skill":
            return Message(info, [Part("skill", row.name)])
        case "compaction" if row.status == "completed":
            info.role = "assistant"
            info.summary = _TRUE
            info.time.completed = info.time.created
        case "shell" if row.command:
            return Message(info, [_typed_command(row)])
    return Message(info)


def _part_of(block: _Block) -> Part:
    if block.state:
        block.state.time = Times(start=block.time.ran, end=block.time.completed)
    return Part(block.type, block.text, tool=block.name, call_id=block.id, state=block.state)


def _typed_command(row: Row) -> Part:
    state = CallState(
        status="running" if row.status == "running" else "completed",
        input=Raw(b'{"command":%b}' % bytes(row.command)),
        output=row.output.output if row.output else "",
        metadata=Raw(b'{"exit":null}' if row.exit is None else b'{"exit":%d}' % row.exit),
        time=Times(start=row.time.created, end=row.time.completed),
    )
    return Part("tool", tool="shell", call_id=row.id, state=state)
