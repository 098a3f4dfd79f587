"""A session's events as the rows of its two lists: activity and conversation."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import (
    Advice,
    AgentEnd,
    CallResult,
    Change,
    CheckRun,
    Event,
    FileChange,
    Notice,
    SessionResume,
    TaskUpdate,
    ToolCall,
    UserPrompt,
)
from stillgreen.core.session_keys import split_session_key
from stillgreen.dashboard.chart import View
from stillgreen.dashboard.timeline import Timeline
from stillgreen.reports.history import ROUTINE, entry_of
from stillgreen.util.format import listing, short_id
from stillgreen.util.paths import relative

_MESSAGE_CHARS = 1200
_VERDICTS_WORST_FIRST = ("failed", "unknown", "passed")


class Row(Struct, frozen=True):
    """One line of a list."""

    event: str
    time: str
    kind: str
    text: str
    #: A verdict, or how a call ended if not well; "" for neither.
    outcome: str = ""
    #: Whose event it is, if not that of the session whose page this is.
    by: str = ""


def activity_before(timeline: Timeline, view: View, at: int, *, text: bool) -> Iterator[Row]:
    """Yield what happened up to the event numbered `at`, latest on top. A call and its result are one row."""
    root = timeline.state.root
    answered = set()
    for event in timeline.back_from(at, view):
        kind = str(event.__struct_config__.tag)
        if kind in ROUTINE or not _is_listed(event, view):
            continue
        if isinstance(event, CallResult):
            answered.add(event.call_id)
            row = _result_row(event, timeline.calls.get(event.id), root)
        elif not isinstance(event, ToolCall):
            row = _row(event, kind, _summary(shown(event, text=text), root))
        elif event.call_id not in answered:
            row = _row(event, event.action, _summary(event, root), outcome="running" if event.runs else "")
        else:
            continue
        yield replace(row, by=_other_author(event, view))


def messages_before(timeline: Timeline, view: View, at: int) -> Iterator[Row]:
    """Yield a session's prompts and closing messages up to the event numbered `at`, latest on top."""
    for event in timeline.back_from(at, view):
        if isinstance(event, UserPrompt | AgentEnd) and event.text and _is_own(event, view):
            role = "user" if isinstance(event, UserPrompt) else "assistant"
            ellipsis = "…" if len(event.text) > _MESSAGE_CHARS else ""
            yield _row(event, role, event.text[:_MESSAGE_CHARS] + ellipsis)


def shown(event: Event, *, text: bool) -> Event:
    """Return an event as it may be shown. With `text` off, that is without any words of the conversation."""
    if text:
        return event
    if isinstance(event, UserPrompt | AgentEnd | Notice):
        return replace(event, text="")
    if isinstance(event, SessionResume):
        return replace(event, goal=None)
    if isinstance(event, TaskUpdate):
        return replace(event, task="", goal="")
    if isinstance(event, Advice):
        return replace(event, subject="")
    return event


def _is_own(event: Event, view: View) -> bool:
    return event.session in ("", view.session)


def _is_listed(event: Event, view: View) -> bool:
    """Say whether a page lists an event. Of other sessions it has only what changed files or checks."""
    if _is_own(event, view) or isinstance(event, FileChange):
        return True
    if isinstance(event, UserPrompt):
        return view.is_of_worktree
    return isinstance(event, CallResult) and bool(event.effects)


def _other_author(event: Event, view: View) -> str:
    if not _is_own(event, view):
        host, session_id = split_session_key(event.session)
        return f"{host} {short_id(session_id)}"
    is_watched = view.is_of_worktree or view.session
    return "from a shell" if is_watched and not event.session and isinstance(event, ToolCall | CallResult) else ""


def _row(event: Event, kind: str, text: str, outcome: str = "") -> Row:
    return Row(event=event.id, time=event.timestamp, kind=kind, text=text, outcome=outcome)


def _summary(event: Event, root: str) -> str:
    return entry_of(event, [], root).summary


def _result_row(result: CallResult, call: ToolCall | None, root: str) -> Row:
    verdicts = {effect.verdict for effect in result.effects if isinstance(effect, CheckRun)}
    summary = _summary(call, root) if call else ""
    if not summary:
        summary = listing([relative(effect.path, root) for effect in result.effects if isinstance(effect, Change)])
    action = call.action if call else "other"
    worst = next((verdict for verdict in _VERDICTS_WORST_FIRST if verdict in verdicts), "")
    return _row(result, "check" if verdicts else action, summary, outcome=worst or _bad_ending(result))


def _bad_ending(result: CallResult) -> str:
    if result.outcome in ("refused", "interrupted"):
        return result.outcome
    return "error" if result.is_error else ""
