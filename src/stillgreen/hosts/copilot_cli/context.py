"""How the initial context reaches Copilot CLI's model, and where its session's file shows that."""

from stillgreen.hosts.copilot_cli.rows import DATA, ROW
from stillgreen.hosts.hooking import HookEvent, Injected
from stillgreen.hosts.marked_rows import marked_rows
from stillgreen.util.jsonl import decode_part

PART_LIMIT = None
BOUNDARY = "copilot-cli.transcript"
BOUNDARY_MEANING = "what Copilot CLI recorded as a hook's reply, not the request itself"
_MARKS = (b"<initial-context-", b'"session.compaction_start"', b'"session.resume"')


def transcript_of(event: HookEvent) -> str:
    """Return the session's file; or "" for a subagent, whose context cannot be told there from its parent's."""
    return "" if event.agent else event.transcript


def injected(transcript: str) -> Injected:
    """Return what hooks have added since the latest compaction or resume, either of which may drop what came before."""
    found = Injected()
    for row in marked_rows(transcript, _MARKS, ROW):
        if row.type == "session.compaction_start":
            found = Injected([], found.compactions + 1)
        elif row.type == "session.resume":
            found.texts = []
        elif row.type == "hook.end":
            data = decode_part(row.data, DATA)
            if data and data.output and data.output.additional_context:
                found.texts.append(data.output.additional_context)
    return found
