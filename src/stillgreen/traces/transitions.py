"""Makes the lines of `transitions.jsonl`: each event, with what it changed in the state as that is shown.

To describe every check anew at every event would take most of an export's time. So the checks are described only at an
event that may bear on them, and the origins of failures only at one that may settle them.
"""

from msgspec import json
from msgspec.structs import astuple

from stillgreen.core import events
from stillgreen.core.events import CallResult, CheckRun, Event, ToolCall
from stillgreen.core.state import State
from stillgreen.reports.session import StateReport, report_state
from stillgreen.sources.fold import EventSource, Fold
from stillgreen.sources.trace_files import Json
from stillgreen.util.json_diff import diff

_ASIDES = (events.Usage, events.Notice, events.PlanUpdate, events.Offered, events.Used, events.LeaseAccount)
_STEPS_OF_WORK = (events.ToolCall, events.FileChange, events.Snapshot)


class TransitionRecorder:
    """Folds events from a source's start, and says what each one changed."""

    def __init__(self, source: EventSource) -> None:
        self._fold = Fold(source.start(), source.settings.limits)
        self.state = self._fold.state
        self._report = report_state(self.state)
        #: The state's report, as plain JSON values.
        self.shown: Json = json.decode(json.encode(self._report))

    def take(self, event: Event) -> Json:
        """Fold one event in, and return its transition."""
        before = self.shown
        keeps_session = event.session in ("", self.state.session_key)
        keeps_checks = keeps_session and _leaves_checks_alone(event, self.state)
        keeps_failures = keeps_checks or (keeps_session and _runs_nothing(event))
        self._fold.take(event)
        earlier = self._report
        self._report = report_state(
            self.state,
            checks_of=earlier if keeps_checks else None,
            failures_of=earlier if keeps_failures else None,
        )
        self.shown = before | _differing_fields(earlier, self._report)
        return {
            "id": f"T{event.id.removeprefix('E')}",
            "timestamp": event.timestamp,
            "event": event,
            "changes": diff(before, self.shown),
        }


def _leaves_checks_alone(event: Event, state: State) -> bool:
    """Say whether an event, which is yet to be folded in, can change no check."""
    if event.grades:
        return False
    if isinstance(event, ToolCall):
        return not event.runs
    if isinstance(event, CallResult):
        opened = state.worktree.open_calls.get(event.call_id)
        is_plain_call = opened is None or not (opened.running or opened.call.program)
        has_news = event.effects or event.packages or event.runs_on_stash or event.passed_entry_points
        return is_plain_call and not has_news and event.outcome == "finished"
    return isinstance(event, _ASIDES)


def _runs_nothing(event: Event) -> bool:
    """Say whether an event is a step of the work in which no check ended."""
    if isinstance(event, CallResult):
        return not event.runs_on_stash and not any(isinstance(effect, CheckRun) for effect in event.effects)
    return isinstance(event, _STEPS_OF_WORK)


def _differing_fields(old: StateReport, new: StateReport) -> Json:
    fields = zip(new.__struct_fields__, astuple(old), astuple(new), strict=True)
    differing = {name: now for name, was, now in fields if now is not was and now != was}
    shown: Json = json.decode(json.encode(differing))
    return shown
