"""The sizes of what the model was sent, which travel on the events that follow them."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Event, MessageSize
from stillgreen.util.jsonl import decode_part
from stillgreen.util.text import IMAGE_TOKENS, estimate_tokens

_BYTES_A_TOKEN = 4


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    arguments: Raw = Raw()


_CONTENT: Decoder[str | list[_Block]] = Decoder(str | list[_Block])


def raw_tokens(*parts: Raw) -> int:
    """Estimate the tokens in some JSON, without decoding it."""
    return sum(map(len, parts)) // _BYTES_A_TOKEN


def content_tokens(raw: Raw) -> int:
    """Estimate the tokens in a message's content, which is a string or a list of blocks."""
    content = decode_part(raw, _CONTENT) if raw else ""
    if content is None:
        return raw_tokens(raw)
    if isinstance(content, str):
        return estimate_tokens(content)
    return sum(map(_block_tokens, content))


def _block_tokens(block: _Block) -> int:
    if "image" in block.type:
        return IMAGE_TOKENS
    return estimate_tokens(block.text or block.thinking or "") + raw_tokens(block.arguments)


def attach_sizes(waiting: list[MessageSize], events: list[Event]) -> None:
    """Move the sizes in `waiting` to the first of `events`. If there is none, they go on waiting."""
    if events and waiting:
        events[0].messages = tuple(waiting)
        waiting.clear()
