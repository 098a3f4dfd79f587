"""What the page of one session shows, live or in a file. With `text` off, nothing of the conversation is in it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from stillgreen.context.entries import has_changed
from stillgreen.context.report import arrivals_of
from stillgreen.core.events import (
    Advice,
    AgentEnd,
    CallResult,
    Change,
    CheckRun,
    Event,
    Notice,
    SessionResume,
    TaskUpdate,
    ToolCall,
    UserPrompt,
    ordinal,
)
from stillgreen.core.progress import since_advance
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.dashboard.cards import card_of
from stillgreen.dashboard.timeline import Timeline
from stillgreen.enrich import enriched_events
from stillgreen.errors import InputError, NotFoundError
from stillgreen.hosts.base import Recording
from stillgreen.reports.history import ROUTINE, entry_of
from stillgreen.reports.session import report_state
from stillgreen.util.format import listing
from stillgreen.util.paths import relative

#: A page needs all of its session's events in memory.
MAX_EVENTS = 300_000
SHOWN_ROWS, SHOWN_MESSAGES = 60, 30
_SHOWN_CHARS = 1200
_UNSHOWN = ("relevant_files", "working_set", "closed_blockers", "file_events", "project")


class Row(Struct, frozen=True):
    event: str
    time: str
    kind: str
    text: str
    #: A verdict, or "error"; "" for neither.
    outcome: str = ""


def timeline_of(recording: Recording, settings: Settings, most: int = MAX_EVENTS) -> Timeline:
    timeline = Timeline(State(root=recording.transcript.root), settings.limits)
    timeline.extend(islice(enriched_events(recording, settings, keep_text=True), most + 1))
    if timeline.last > most:
        raise InputError(
            f"{recording.transcript.path} has over {most:,} events, the limit. `stillgreen audit` reads it."
        )
    return timeline


def session_page(timeline: Timeline, session: str, at: int | None, *, text: bool) -> dict[str, Any]:
    at = timeline.last if at is None else max(timeline.first_of(session), min(at, timeline.last))
    moment = moment_of(timeline.as_of(at, session), text=text)
    context = timeline.state.seen_by(session).session.context
    sources = context.compiled.sources if context and at == timeline.last else ()
    return timeline.drawing(session) | {
        "at": at,
        "time": timeline.events[at - timeline.before - 1].timestamp if at > timeline.before else "",
        "moment": moment,
        "drifted": [source.path for source in sources if context and has_changed(context.compiled.base, source)],
        "rows": list(islice(rows_before(timeline, session, at, text=text), SHOWN_ROWS)),
        "messages": list(islice(messages_before(timeline, session, at), SHOWN_MESSAGES)) if text else None,
    }


def moment_of(state: State, *, text: bool) -> dict[str, Any]:
    report = report_state(state)
    if not text:
        report = replace(report, goal=None, claims=[replace(claim, text="") for claim in report.claims])
    card, context = card_of(state), None
    if state.session.context:
        compiled = state.session.context.compiled
        proofs = arrivals_of(state.session.context, compiled.digest)
        context = {"compiled": compiled, "proofs": proofs}
    return {name: value for name, value in asdict(report).items() if name not in _UNSHOWN} | {
        "changed_files": dict(reversed(state.session.changed_files.items())),
        "causes": {check.event: state.staleness(check).cause for check in state.worktree.latest_checks()},
        "status": card.status,
        "concerns": card.concerns,
        "since_advance": since_advance(state.session),
        "tasks": [shown(task, text=text) for task in state.worktree.tasks.values()],
        "context": context,
    }


def _events_before(timeline: Timeline, session: str, at: int) -> Iterator[Event]:
    start = timeline.first_of(session) - timeline.before - 1
    return (timeline.events[index] for index in range(at - timeline.before - 1, max(start, 0) - 1, -1))


def rows_before(timeline: Timeline, session: str, at: int, *, text: bool) -> Iterator[Row]:
    """Latest on top. A call and its result are one row. Of other sessions, only what changed files or checks."""
    root, answered = timeline.state.root, set()
    for event in _events_before(timeline, session, at):
        kind = str(event.__struct_config__.tag)
        is_own = event.session in ("", session)
        if kind in ROUTINE or not (is_own or kind == "file_change" or (type(event) is CallResult and event.effects)):
            continue
        if isinstance(event, CallResult):
            call = timeline.calls.get(event.id)
            answered.add(event.call_id)
            yield _result_row(event, call, root)
        elif not isinstance(event, ToolCall):
            yield Row(event.id, event.timestamp, kind, entry_of(shown(event, text=text), [], root).summary)
        elif event.call_id not in answered:
            yield Row(
                event.id,
                event.timestamp,
                event.action,
                entry_of(event, [], root).summary,
                ("running" if event.runs else ""),
            )


def _result_row(result: CallResult, call: ToolCall | None, root: str) -> Row:
    verdicts = {run.verdict for run in result.effects if isinstance(run, CheckRun)}
    worst = next((verdict for verdict in ("failed", "unknown", "passed") if verdict in verdicts), "")
    summary = entry_of(call, [], root).summary if call else ""
    summary = summary or listing(
        [relative(change.path, root) for change in result.effects if isinstance(change, Change)]
    )
    ending = result.outcome if result.outcome in ("refused", "interrupted") else "error" if result.is_error else ""
    kind = "check" if verdicts else call.action if call else "other"
    return Row(result.id, result.timestamp, kind, summary, worst or ending)


def messages_before(timeline: Timeline, session: str, at: int) -> Iterator[Row]:
    for event in _events_before(timeline, session, at):
        if isinstance(event, UserPrompt | AgentEnd) and event.text and event.session in ("", session):
            said = event.text[:_SHOWN_CHARS] + ("…" if len(event.text) > _SHOWN_CHARS else "")
            yield Row(event.id, event.timestamp, "user" if isinstance(event, UserPrompt) else "assistant", said)


def evidence_of(timeline: Timeline, name: str, *, text: bool) -> list[Any]:
    """The event, after the call that it answers."""
    index = ordinal(name) - timeline.before - 1
    if not 0 <= index < len(timeline.events):
        raise NotFoundError(f"There is no event {name}, or it has expired.")
    event = timeline.events[index]
    return [to_builtins(shown(each, text=text)) for each in (timeline.calls.get(event.id), event) if each]


def shown(event: Event, *, text: bool) -> Event:
    if not text and isinstance(event, UserPrompt | AgentEnd | Notice):
        return replace(event, text="")
    if not text and isinstance(event, SessionResume):
        return replace(event, goal=None)
    if not text and isinstance(event, TaskUpdate):
        return replace(event, task="", goal="")
    return replace(event, subject="") if not text and isinstance(event, Advice) else event
