"""The sizes of the messages in a Codex rollout."""

from stillgreen.core.events import Event, MessageSize
from stillgreen.hosts.codex.rows import ANSWER_TYPES, REQUEST_TYPES, Payload
from stillgreen.hosts.sizes import attach_sizes, content_tokens


def measure(kind: str, payload: Payload, events: list[Event], waiting: list[MessageSize]) -> None:
    """Add the size of a row of type `kind` to those `waiting`, and put them on its `events`."""
    size = _size_of(payload) if kind == "response_item" else None
    if size:
        waiting.append(size)
    attach_sizes(waiting, events)
    if kind == "compacted":  # its summary joins the conversation after it, so it waits for the next event
        waiting.append(MessageSize("user", content_tokens(payload.message)))


def _size_of(item: Payload) -> MessageSize | None:
    """Measure an item. Replies have no ids here, so the model's items in a row count as one reply."""
    tokens = content_tokens(item.content or item.arguments or item.input or item.output)
    if item.type in ANSWER_TYPES:
        return MessageSize("tool", tokens, item.call_id or "")
    if item.type in REQUEST_TYPES or item.role == "assistant":
        return MessageSize("assistant", tokens)
    if item.role == "user":
        return MessageSize("user", tokens)
    return None
