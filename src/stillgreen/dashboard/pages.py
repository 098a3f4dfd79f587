"""What the page of one session shows, live or in a file. With `text` off, nothing of the conversation is in it."""

from itertools import islice
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict, replace

from stillgreen.context.entries import has_changed
from stillgreen.context.report import arrivals_of
from stillgreen.core.events import ordinal
from stillgreen.core.progress import since_advance
from stillgreen.core.session import InitialContext
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.dashboard.cards import card_of
from stillgreen.dashboard.rows import activity_before, messages_before, shown
from stillgreen.dashboard.timeline import Timeline
from stillgreen.errors import InputError, NotFoundError
from stillgreen.hosts.reading import Recording
from stillgreen.reports.session import report_state
from stillgreen.sources.transcripts import TranscriptSource

#: A page needs all of its session's events in memory.
MAX_EVENTS = 300_000
SHOWN_ROWS = 60
SHOWN_MESSAGES = 30
#: The fields of a state's report for which the page has no use.
_UNSHOWN = ("relevant_files", "working_set", "closed_blockers", "file_events", "project")


def timeline_of(recording: Recording, settings: Settings, most: int = MAX_EVENTS) -> Timeline:
    """Read a recording into a timeline. Raises InputError if it has more than `most` events."""
    source = TranscriptSource(recording, settings, keep_text=True)
    timeline = Timeline(source.start(), settings.limits)
    timeline.extend(islice(source.events(), most + 1))
    if timeline.last > most:
        raise InputError(
            f"{recording.transcript.path} has over {most:,} events, the limit. `stillgreen audit` reads it."
        )
    return timeline


def session_page(timeline: Timeline, session: str, at: int | None, *, text: bool) -> dict[str, Any]:
    """Return a session's page as of the event numbered `at`, by default the latest."""
    at = timeline.last if at is None else max(timeline.first_of(session), min(at, timeline.last))
    state = timeline.as_of(at, session)
    event = timeline.event_at(at)
    return timeline.drawing(session) | {
        "at": at,
        "time": event.timestamp if event else "",
        "moment": moment_of(state, text=text),
        # The disk tells only of the present.
        "drifted": _changed_sources(state.session.context) if at == timeline.last else [],
        "rows": list(islice(activity_before(timeline, session, at, text=text), SHOWN_ROWS)),
        "messages": list(islice(messages_before(timeline, session, at), SHOWN_MESSAGES)) if text else None,
    }


def moment_of(state: State, *, text: bool) -> dict[str, Any]:
    """Return the part of a page that depends on the state alone."""
    report = report_state(state)
    if not text:
        report = replace(report, goal=None, claims=[replace(claim, text="") for claim in report.claims])
    reported = {name: value for name, value in asdict(report).items() if name not in _UNSHOWN}
    card = card_of(state)
    return reported | {
        "changed_files": dict(reversed(state.session.changed_files.items())),
        "causes": {check.event: state.staleness(check).cause for check in state.worktree.latest_checks()},
        "status": card.status,
        "concerns": card.concerns,
        "since_advance": since_advance(state.session),
        "tasks": [shown(task, text=text) for task in state.worktree.tasks.values()],
        "context": _describe_context(state.session.context),
    }


def evidence_of(timeline: Timeline, name: str, *, text: bool) -> list[Any]:
    """Return the event with the id `name`, after the call that it answers. Raises NotFoundError."""
    event = timeline.event_at(ordinal(name))
    if event is None:
        raise NotFoundError(f"There is no event {name}, or it has expired.")
    call = timeline.calls.get(event.id)
    events = [call, event] if call else [event]
    return [to_builtins(shown(each, text=text)) for each in events]


def _describe_context(context: InitialContext | None) -> dict[str, Any] | None:
    if context is None:
        return None
    return {"compiled": context.compiled, "proofs": arrivals_of(context, context.compiled.digest)}


def _changed_sources(context: InitialContext | None) -> list[str]:
    if context is None:
        return []
    compiled = context.compiled
    return [source.path for source in compiled.sources if has_changed(compiled.base, source)]
