"""The rows of a Gemini CLI session, as far as we read them. The older form is one document with the same messages."""

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from stillgreen.hosts.reading import TokenCount
from stillgreen.util.jsonl import decode_part
from stillgreen.util.patterns import lazy_pattern

KNOWN_TYPES = ("user", "gemini")
_HOOK_CONTEXT = lazy_pattern(r"(?s)<hook_context>(.*?)</hook_context>")


class Tokens(Struct, gc=False):
    """Of one reply. `cached` is a part of `input`; the others are apart from each other."""

    input: TokenCount = 0
    output: TokenCount = 0
    cached: TokenCount = 0
    thoughts: TokenCount = 0
    tool: TokenCount = 0


class Response(Struct, gc=False):
    """What the model is told of a call."""

    output: object = None
    error: object = None

    @property
    def text(self) -> str:
        """Return whichever of the two there is."""
        text = self.error or self.output
        return text if isinstance(text, str) else ""


class _FunctionResponse(Struct, gc=False):
    response: Response = field(default_factory=Response)


class Part(Struct, rename="camel", gc=False):
    """A part of a message, or of a call's result."""

    text: str = ""
    thought: bool = False
    function_response: _FunctionResponse | None = None


class Call(Struct, rename="camel", gc=False):
    """A call of a tool, with its result once it has one."""

    id: str = ""
    name: str = ""
    args: Raw = Raw()
    status: str = ""
    #: Of its start while it is scheduled, and then of its end.
    timestamp: str = ""
    result: Raw = Raw()
    result_display: Raw = Raw()
    agent_id: str = ""

    @property
    def has_ended(self) -> bool:
        """Say whether this is the last that will be written of it."""
        return self.status in ("success", "error", "cancelled")


class _Metadata(Struct, gc=False):
    #: Some releases write the whole history again here.
    messages: "list[Row]" = []


class Row(Struct, rename="camel", gc=False):
    """A message, or a change to the model's history. A reply is written again, under its id, as its calls go on."""

    id: str = ""
    type: str = ""
    timestamp: str = ""
    content: Raw = Raw()
    #: What the user typed, if the model was sent something else.
    display_content: Raw = Raw()
    tokens: Tokens | None = None
    tool_calls: list[Call] = []
    metadata: _Metadata | None = field(default=None, name="$set")
    patch: Raw = field(default=Raw(), name="$patch")


ROW = Decoder(Row)
_PARTS: Decoder[str | Part | list[Part]] = Decoder(str | Part | list[Part])


def parts_of(content: Raw) -> list[Part]:
    """Read a message's content, or a call's result. Each is a text, a part or a list of parts."""
    parts = decode_part(content, _PARTS) or []
    if isinstance(parts, str):
        return [Part(parts)]
    return [parts] if isinstance(parts, Part) else parts


def text_of(parts: list[Part]) -> str:
    """Return what some parts say, without thoughts and results."""
    return "".join(part.text for part in parts if not part.thought)


def results_of(parts: list[Part]) -> str:
    """Return the results of calls among some parts."""
    return "".join(part.function_response.response.text for part in parts if part.function_response)


def hook_texts(text: str) -> list[str]:
    """Return the texts that hooks have added to a prompt or a result, as they were before the host escaped them."""
    if "<hook_context>" not in text:
        return []
    return [found.replace("&lt;", "<").replace("&gt;", ">") for found in _HOOK_CONTEXT.findall(text)]


def without_hook_texts(text: str) -> str:
    """Return a prompt or a result as it was before hooks added to it."""
    return _HOOK_CONTEXT.sub("", text).strip() if "<hook_context>" in text else text


def is_summary(text: str) -> bool:
    """Say whether a message in the user's name is the summary with which a compaction begins."""
    return "<state_snapshot>" in text and text.rstrip("` \n").endswith("</state_snapshot>")
