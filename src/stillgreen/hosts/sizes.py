"""The sizes of what the model was sent, which travel on the events that follow them."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Event, MessageSize
from stillgreen.util.jsonl import decode_part
from stillgreen.util.text import IMAGE_TOKENS, estimate_tokens


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    arguments: Raw = Raw()


_CONTENT: Decoder[str | list[_Block]] = Decoder(str | list[_Block])


def content_tokens(raw: Raw) -> int:
    content = decode_part(raw, _CONTENT) if raw else ""
    if content is None:
        return len(raw) // 4
    if isinstance(content, str):
        return estimate_tokens(content)
    return sum(
        IMAGE_TOKENS
        if "image" in block.type
        else estimate_tokens(block.text or block.thinking or "") + len(block.arguments) // 4
        for block in content
    )


class Sizes:
    def __init__(self) -> None:
        self.waiting: list[MessageSize] = []

    def attach(self, events: list[Event]) -> None:
        """`events` are those of the rows read since the last time."""
        if events and self.waiting:
            events[0].messages, self.waiting = tuple(self.waiting), []
