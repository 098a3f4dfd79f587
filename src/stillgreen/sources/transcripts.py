"""Opens a session that a host recorded as a source of events."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from stillgreen.core.events import Event
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording


class TranscriptSource(Struct):
    """One recorded session with its subagents. Reading it notes in `recording` what could not be read."""

    recording: Recording
    settings: Settings
    #: Keep commands and outputs, as redacted excerpts. This implies `with_signatures`.
    keep_text: bool = False
    #: Give results the signatures by which a loop is noticed.
    with_signatures: bool = False
    #: The events pass through this as the host gave them, while their text is still whole and not redacted.
    before_enriching: Callable[[Iterator[Event]], Iterator[Event]] | None = None

    def start(self) -> State:
        """Return an empty state for the session's project."""
        return State(root=self.recording.transcript.root)

    def events(self) -> Iterator[Event]:
        """Read the transcript, and yield its events as a journal would hold them."""
        transcript = self.recording.transcript
        events = HOSTS[transcript.host].read(self.recording)
        if self.before_enriching:
            events = self.before_enriching(events)
        enricher = Enricher(transcript.root, self.settings, keep_text=self.keep_text, signs=self.with_signatures)
        return enricher.journal(events)
