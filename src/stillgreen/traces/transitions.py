"""Makes the lines of `transitions.jsonl`: each event, with what it changed in the state as that is shown."""

from msgspec import json

from stillgreen.core.events import Event
from stillgreen.reports.session import report_state
from stillgreen.sources.fold import EventSource, Fold
from stillgreen.sources.trace_files import Json
from stillgreen.util.json_diff import diff


class TransitionRecorder:
    """Folds events from a source's start, and says what each one changed."""

    def __init__(self, source: EventSource) -> None:
        self._fold = Fold(source.start(), source.settings.limits)
        self.state = self._fold.state
        #: The state's report, as plain JSON values.
        self.shown = self._show()

    def take(self, event: Event) -> Json:
        """Fold one event in, and return its transition."""
        before = self.shown
        self._fold.take(event)
        self.shown = self._show()
        return {
            "id": f"T{event.id.removeprefix('E')}",
            "timestamp": event.timestamp,
            "event": event,
            "changes": diff(before, self.shown),
        }

    def _show(self) -> Json:
        shown: Json = json.decode(json.encode(report_state(self.state)))
        return shown
