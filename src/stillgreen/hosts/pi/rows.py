"""The fields of a session's entry that matter. The rest is skipped unread."""

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from stillgreen.hosts.reading import TokenCount


class TokenUsage(Struct, rename="camel", gc=False):
    """The tokens of a reply, or of a summary that the model wrote."""

    input: TokenCount = 0
    cache_read: TokenCount = 0
    cache_write: TokenCount = 0
    output: TokenCount = 0
    cache_write_hour: TokenCount | None = field(default=None, name="cacheWrite1h")


class Block(Struct, gc=False):
    """A block of a reply, or a call that a `codemode` script made."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Raw = Raw()
    status: str = ""
    error: str = ""


class NestedCalls(Struct, gc=False):
    """The calls that a `codemode` script made, which are recorded with its result."""

    calls: list[Block] = []


class Message(Struct, rename="camel", gc=False):
    """One shape for every message. Its `role` says which of the fields it has."""

    role: str = ""
    timestamp: float | str | None = None
    content: Raw = Raw()
    usage: TokenUsage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool | None = None
    nested_calls: NestedCalls | None = None
    details: Raw = Raw()
    command: str = ""
    output: str = ""
    exit_code: int | None = None
    cancelled: bool | None = None
    sections: Raw = Raw()
    tools_added: Raw = Raw()
    tools_removed: Raw = Raw()


class Entry(Struct, rename="camel", gc=False):
    """One line of a session."""

    type: str = ""
    id: str | None = None
    timestamp: str | None = None
    message: Message | None = None
    usage: TokenUsage | None = None
    summary: Raw = Raw()
    custom_type: str | None = None
    content: Raw = Raw()


ENTRY = Decoder(Entry, strict=False)
BLOCKS: Decoder[list[Block] | str] = Decoder(list[Block] | str)
KNOWN_TYPES = frozenset({"message", "compaction", "branch_summary", "usage"})
