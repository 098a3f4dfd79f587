"""The sizes of the messages in a Claude Code transcript."""

from collections.abc import Iterator

from stillgreen.core.events import MessageSize
from stillgreen.hosts.claude_code.rows import Message, Row
from stillgreen.hosts.sizes import content_tokens, raw_tokens
from stillgreen.util.text import IMAGE_TOKENS, estimate_tokens


def sizes_of(row: Row, message: Message) -> Iterator[MessageSize]:
    """Yield the size of each block of a row's message."""
    for block in message.blocks():
        tokens = estimate_tokens(block.text or "") + raw_tokens(block.input, block.thinking)
        if block.type == "tool_result":
            yield MessageSize("tool", content_tokens(block.content), block.tool_use_id)
        elif row.type == "assistant":
            yield MessageSize("assistant", tokens, message.id or row.uuid or "")
        else:
            yield MessageSize("user", IMAGE_TOKENS if block.type == "image" else tokens)
