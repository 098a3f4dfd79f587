"""The rows of a Copilot CLI session, as far as we read them."""

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from stillgreen.hosts.reading import TokenCount


class Tokens(Struct, rename="camel", gc=False):
    """What is read from the cache, or written to it, is a part of the input. Reasoning is a part of the output."""

    input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0
    cache_read_tokens: TokenCount = 0
    cache_write_tokens: TokenCount = 0


class _ModelMetrics(Struct, gc=False):
    usage: Tokens = field(default_factory=Tokens)


class Result(Struct, rename="camel", gc=False):
    """What came of a call."""

    #: As the model saw it, with what hooks have added.
    content: str = ""
    #: Of an edit, its diff.
    detailed_content: str = ""


class Fault(Struct, gc=False):
    """Why a call failed."""

    message: str = ""
    code: str | None = None


class _ShellExecution(Struct, rename="camel", gc=False):
    exit_code: int | None = None


class _Notification(Struct, rename="camel", gc=False):
    shell_id: str = ""
    exit_code: int | None = None


class _HookOutput(Struct, rename="camel", gc=False):
    decision: str | None = None
    reason: str | None = None
    additional_context: str | None = None


class _Folder(Struct, gc=False):
    cwd: str = ""


class Data(Struct, rename="camel", gc=False):
    """The fields of every type of row that is known. They are decoded only for a row of such a type."""

    content: str = ""
    success: bool = True
    #: Of a start, a resume, and a change of folder.
    context: _Folder | None = None
    cwd: str = ""
    #: Of a message in the user's name that something else wrote.
    source: str | None = None
    is_autopilot_continuation: bool = False
    delivery: str | None = None
    tool_requests: list[Raw] | None = None
    tool_call_id: str = ""
    #: In early releases, this alone marks a subagent's rows.
    parent_tool_call_id: str | None = None
    tool_name: str = ""
    arguments: Raw = Raw()
    result: Result | None = None
    error: Fault | str | None = None
    shell_execution: _ShellExecution | None = None
    kind: _Notification | None = None
    output: _HookOutput | None = None
    #: Of the call that ends a turn in autopilot.
    summary: str = ""
    summary_content: str = ""
    #: Of a skill.
    name: str = ""
    #: A reply's usage is in the first of these, or in early releases its output alone is in the second.
    usage: Tokens | None = None
    output_tokens: TokenCount | None = None
    compaction_tokens_used: Tokens | None = None
    #: The session's totals so far, without its compactions.
    model_metrics: dict[str, _ModelMetrics] = {}


class Row(Struct, rename="camel", gc=False):
    """One event."""

    type: str
    data: Raw = Raw()
    id: str = ""
    timestamp: str = ""
    agent_id: str = ""


ROW = Decoder(Row)
DATA = Decoder(Data)
