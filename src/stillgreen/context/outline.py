"""A conversation with its text left out, which is all that projection and pruning need."""

from msgspec import Struct


class Item(Struct, gc=False):
    """One message, or one tool's result within a message."""

    #: "user", "assistant", "tool", "ours" for a message of stillgreen's, or the host's word for another kind.
    role: str
    tokens: int = 0
    #: Of a tool's result: the call that it answers, and the id under which it can be recalled.
    call: str = ""
    id: str = ""
    #: Of a reply: the calls that it makes, and whether it ends the run.
    calls: tuple[str, ...] = ()
    final: bool = False
    #: Of a user's message.
    text: str = ""
