"""The sizes of the messages in a Pi session."""

from stillgreen.core.events import Event, MessageSize
from stillgreen.hosts.pi.rows import Entry, Message
from stillgreen.hosts.sizes import attach_sizes, content_tokens
from stillgreen.util.text import estimate_tokens


def measure(entry: Entry, events: list[Event], waiting: list[MessageSize]) -> None:
    """Add an entry's size to those `waiting`, and put them on its `events`."""
    if entry.message:
        waiting.append(_size_of(entry, entry.message))
    attach_sizes(waiting, events)
    if entry.summary:  # it joins the conversation after the compaction, so it waits for the next event
        waiting.append(MessageSize("user", content_tokens(entry.summary)))


def _size_of(entry: Entry, message: Message) -> MessageSize:
    tokens = content_tokens(message.content) + estimate_tokens(message.command + message.output)
    if message.role == "assistant":
        return MessageSize("assistant", tokens, f"{entry.id or ''}@{entry.timestamp}")
    if message.role == "toolResult":
        return MessageSize("tool", tokens, message.tool_call_id)
    return MessageSize("user", 0 if message.role == "system" else tokens)
