"""The fields of a transcript row that matter. The rest, most of the bytes, is skipped unread."""

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from stillgreen.hosts.reading import TokenCount

#: The `model` of a reply that Claude Code made up itself, such as an error.
SYNTHETIC = "<synthetic>"
#: A reply's own counts leave out the tokens of these steps.
_STEPS_COUNTED_APART = ("advisor_message",)


class Block(Struct, gc=False):
    """A part of a message: text, thinking, an image, a call or a result."""

    type: str = ""
    text: str | None = None
    thinking: Raw = Raw()
    id: str = ""
    name: str = ""
    input: Raw = Raw()
    tool_use_id: str = ""
    content: Raw = Raw()
    is_error: bool | None = None


class CacheCreation(Struct, omit_defaults=True, gc=False):
    """A reply's writes to the cache, by how long they are kept."""

    ephemeral_1h_input_tokens: TokenCount | None = None


class Usage(Struct, omit_defaults=True, gc=False):
    """The tokens of a reply, as far as they were known when the row was written, or of one step in making it."""

    input_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cache_creation: CacheCreation | None = None
    #: The steps of a reply, and what kind of step one is.
    iterations: "list[Usage] | None" = None
    type: str | None = None

    def written_for_an_hour(self) -> int:
        """Return how many of the tokens that were written to the cache are kept for an hour."""
        return (self.cache_creation.ephemeral_1h_input_tokens or 0) if self.cache_creation else 0

    def tokens(self) -> tuple[int, ...]:
        """Return the four counts, in the order of the fields of our `Usage` event."""
        counts: tuple[int, ...] = (
            self.input_tokens or 0,
            self.cache_read_input_tokens or 0,
            self.cache_creation_input_tokens or 0,
            self.output_tokens or 0,
        )
        for step in self.iterations or ():
            if step.type in _STEPS_COUNTED_APART:
                counts = tuple(map(int.__add__, counts, step.tokens()))
        return counts


class Message(Struct, gc=False):
    """What the user or the model said. A reply is split over several rows that have the same `id`."""

    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None

    def blocks(self) -> list[Block]:
        """Return the content as blocks, even if it was written as one string."""
        content = self.content or []
        return [Block("text", content)] if isinstance(content, str) else content


class Attachment(Struct, rename="camel", gc=False):
    """Something that Claude Code added to the conversation. Its `type` says which of the fields it has."""

    type: str = ""
    filename: str | None = None
    prompt: Raw = Raw()
    hook_name: str | None = None
    content: Raw = Raw()
    names: Raw = Raw()
    added_names: Raw = Raw()
    added_blocks: Raw = Raw()
    removed_names: Raw = Raw()
    files: Raw = Raw()
    tools: Raw = Raw()
    entries: Raw = Raw()


class Progress(Struct, gc=False):
    """News of a call that is under way."""

    #: A subagent's row, wrapped.
    message: "Row | str | None" = None


class Row(Struct, rename="camel", gc=False):
    """One line of a transcript."""

    type: str = ""
    subtype: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    cwd: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    message: Message | None = None
    attachment: Attachment | None = None
    data: Progress | None = None
    tool_use_result: Raw = Raw()
    parent_call: str | None = field(default=None, name="parentToolUseID")


ROW = Decoder(Row, strict=False)
KNOWN_TYPES = frozenset({"user", "assistant", "system"})
