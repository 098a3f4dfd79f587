"""The fields of a rollout row that matter. The rest is skipped unread."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.hosts.reading import TokenCount

#: The types of `response_item` that are a call of the model's, and those that answer one.
REQUEST_TYPES = frozenset({"function_call", "custom_tool_call", "local_shell_call"})
ANSWER_TYPES = frozenset({"function_call_output", "custom_tool_call_output"})


class TokenUsage(Struct, gc=False):
    """The tokens of one reply, or a thread's running total."""

    #: Cached tokens are part of it.
    input_tokens: TokenCount = 0
    cached_input_tokens: TokenCount = 0
    cache_write_input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0


class TokenInfo(Struct, gc=False):
    """The running total after a reply, and that reply's own part of it."""

    total_token_usage: TokenUsage | None = None
    last_token_usage: TokenUsage | None = None


class PatchedFile(Struct, gc=False):
    """What a patch did to one file."""

    type: str = ""
    move_path: str | None = None
    unified_diff: Raw = Raw()


class Payload(Struct, gc=False):
    """One shape for every payload, and for the item inside `item_completed`."""

    type: str = ""
    id: str | None = None
    cwd: str | None = None
    timestamp: str | None = None
    history_mode: str | None = None
    forked_from_id: str | None = None
    subagent_history_start_ordinal: int | None = None
    turn_id: str | None = None
    role: str | None = None
    phase: str | None = None
    message: Raw = Raw()
    content: Raw = Raw()
    last_agent_message: str | None = None
    name: str | None = None
    namespace: str | None = None
    tools: Raw = Raw()
    dynamic_tools: Raw = Raw()
    call_id: str | None = None
    arguments: Raw = Raw()
    input: Raw = Raw()
    action: Raw = Raw()
    output: Raw = Raw()
    command: list[str] | str | None = None
    aggregated_output: Raw = Raw()
    exit_code: int | None = None
    status: str | None = None
    source: object = None
    success: bool | None = None
    changes: dict[str, PatchedFile] | None = None
    item: "Payload | None" = None
    started_at_ms: float | None = None
    info: TokenInfo | None = None
    usage: TokenUsage | None = None
    response_id: str | None = None


class Row(Struct, gc=False):
    """One line of a rollout."""

    type: str = ""
    timestamp: str | None = None
    ordinal: int | None = None
    payload: Payload | None = None


ROW = Decoder(Row, strict=False)
KNOWN_TYPES = frozenset({"session_meta", "response_item", "event_msg", "token_usage_record"})
