"""What the page of one session shows, live or in a file. With `text` off, nothing of the conversation is in it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from msgspec import to_builtins
from msgspec.structs import asdict, replace

from stillgreen.context.entries import has_changed
from stillgreen.context.report import arrivals_of
from stillgreen.core.checks.coverage import missing_checks
from stillgreen.core.events import ordinal
from stillgreen.core.progress import since_advance
from stillgreen.core.session import InitialContext
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.dashboard.cards import card_of
from stillgreen.dashboard.chart import View
from stillgreen.dashboard.failures import describe_failures
from stillgreen.dashboard.rows import Row, activity_before, messages_before, shown
from stillgreen.dashboard.timeline import Timeline
from stillgreen.errors import InputError, NotFoundError
from stillgreen.hosts.reading import Recording
from stillgreen.reports.failures import tally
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


class Wanted(NamedTuple):
    """What a reader has asked to see of a page."""

    #: The number of the event as of which it is shown; None for the last.
    at: int | None = None
    #: How long each of its two lists may be.
    rows: int = SHOWN_ROWS
    messages: int = SHOWN_MESSAGES


def session_page(timeline: Timeline, view: View, wanted: Wanted, *, text: bool) -> dict[str, Any]:
    """Return the page of a session, a run or a worktree."""
    at = event_shown(view, wanted.at)
    state = timeline.as_of(at, view.session)
    event = timeline.event_at(at)
    rows, has_more_rows = _latest(activity_before(timeline, view, at, text=text), wanted.rows)
    messages, has_more_messages = _latest(messages_before(timeline, view, at), wanted.messages)
    return timeline.drawing(view) | {
        "at": at,
        "time": event.timestamp if event else "",
        "moment": moment_of(state, text=text),
        # The disk tells only of the present.
        "drifted": _changed_sources(state.session.context) if at == timeline.last else [],
        "rows": rows,
        "messages": messages if text else None,
        "more": {"rows": has_more_rows, "messages": has_more_messages},
    }


def event_shown(view: View, at: int | None) -> int:
    """Return the number of the view's event that is nearest to `at`, by default its last."""
    return view.last if at is None else max(view.first, min(at, view.last))


def moment_of(state: State, *, text: bool) -> dict[str, Any]:
    """Return the part of a page that depends on the state alone."""
    report = report_state(state)
    card = card_of(state, report)
    if not text:
        report = replace(report, goal=None, claims=[replace(claim, text="") for claim in report.claims])
    reported = {name: value for name, value in asdict(report).items() if name not in _UNSHOWN}
    return reported | {
        "changed_files": dict(reversed(state.session.changed_files.items())),
        "causes": {check.event: state.staleness(check).cause for check in state.worktree.latest_checks()},
        "failures": describe_failures(state) if report.failures else [],
        "failure_count": len(report.failures),
        "tally": tally(report.failures),
        "unchecked_packages": missing_checks(state),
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


def _latest(rows: Iterator[Row], most: int) -> tuple[list[Row], bool]:
    """Take the leading rows, and say whether more follow."""
    taken = list(islice(rows, most + 1))
    return taken[:most], len(taken) > most


def _describe_context(context: InitialContext | None) -> dict[str, Any] | None:
    if context is None:
        return None
    return {"compiled": context.compiled, "proofs": arrivals_of(context, context.compiled.digest)}


def _changed_sources(context: InitialContext | None) -> list[str]:
    if context is None:
        return []
    compiled = context.compiled
    return [source.path for source in compiled.sources if has_changed(compiled.base, source)]
