"""How the initial context reaches Gemini CLI's model, and where its session's file shows that."""

from stillgreen.hosts.gemini_cli import rows
from stillgreen.hosts.hooking import HookEvent, Injected
from stillgreen.hosts.marked_rows import marked_rows

PART_LIMIT = None
BOUNDARY = "gemini-cli.transcript"
BOUNDARY_MEANING = "what Gemini CLI recorded as added to the conversation, with its escapes of angle brackets undone"
_MARKS = (b"&lt;initial-context-", b"<state_snapshot>")


def transcript_of(event: HookEvent) -> str:
    """Return the session's file. A subagent is given no context."""
    return event.transcript


def injected(transcript: str) -> Injected:
    """Return what hooks have added to the conversation since its latest compaction, or that compaction has kept."""
    found = Injected()
    for row in marked_rows(transcript, _MARKS, rows.ROW):
        if row.type != "user":
            continue
        parts = rows.parts_of(row.content)
        if rows.is_summary(rows.text_of(parts)):
            found = Injected([], found.compactions + 1)
        else:
            found.texts += rows.hook_texts(rows.text_of(parts) + rows.results_of(parts))
    return found
