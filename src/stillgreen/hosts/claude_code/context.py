"""How the initial context reaches Claude Code's model, and where its transcript shows that."""

from os.path import commonprefix

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.hosts.hooking import HookEvent, Injected
from stillgreen.hosts.marked_rows import marked_rows

PART_LIMIT = 10_000
BOUNDARY = "claude-code.transcript"
BOUNDARY_MEANING = "what Claude Code recorded as added to the conversation, not the request itself"
_MARKS = (b"hook_additional_context", b"compact_boundary")


class _Rendered(Struct):
    content: object = None


class _Attachment(Struct):
    type: str = ""
    content: list[str] = []


class _Row(Struct):
    subtype: str | None = None
    attachment: _Attachment | None = None
    #: The text after Claude Code's own escaping. Older versions do not record it.
    rendered: list[_Rendered] | None = None


def transcript_of(event: HookEvent) -> str:
    """Return the transcript of the agent that caused `event`. A subagent's lies in a folder named after the session."""
    if not (event.transcript and event.agent):
        return event.transcript
    return f"{event.transcript.removesuffix('.jsonl')}/subagents/agent-{event.agent}.jsonl"


def injected(transcript: str) -> Injected:
    """Return what hooks have added to the conversation since its latest compaction."""
    found = Injected()
    for row in marked_rows(transcript, _MARKS, Decoder(_Row)):
        if row.subtype == "compact_boundary":
            found = Injected([], found.compactions + 1)
        elif row.attachment and row.attachment.type == "hook_additional_context":
            shown = "\n".join(part.content for part in row.rendered or () if isinstance(part.content, str))
            found.texts += [_as_far_as_shown(text, shown) for text in row.attachment.content]
    return found


def _as_far_as_shown(text: str, shown: str) -> str:
    """A text is recorded twice, before and after escaping. It counts up to where the two part."""
    if not shown or text in shown:
        return text
    first_line, _, _ = text.partition("\n")
    start = max(0, shown.find(first_line))
    return commonprefix([text, shown[start:]])  # noqa: RUF071  (these are texts, not paths)
