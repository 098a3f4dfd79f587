"""Opens a session that a host recorded as a source of events."""

from collections.abc import Callable, Iterator

from msgspec import Struct, field

from stillgreen.core.events import Event
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.hosts.reading import Findings, ReadOptions, Recording
from stillgreen.hosts.recordings import read


class TranscriptSource(Struct):
    """One recorded session with its subagents. What a report does not ask for is not worked out, which saves time."""

    recording: Recording
    settings: Settings
    options: ReadOptions = field(default_factory=ReadOptions)
    #: Keep commands and outputs, as redacted excerpts. This implies `with_signatures`.
    keep_text: bool = False
    #: Give results the signatures by which a loop is noticed.
    with_signatures: bool = False
    #: The events pass through this as the host gave them, while their text is still whole and not redacted.
    before_enriching: Callable[[Iterator[Event]], Iterator[Event]] | None = None
    #: What the reader met on the way. It is complete once the events have run out.
    findings: Findings = field(default_factory=Findings)

    def start(self) -> State:
        """Return an empty state for the session's project."""
        return State(root=self.recording.transcript.root)

    def events(self) -> Iterator[Event]:
        """Read the transcript, and yield its events as a journal would hold them."""
        reading = read(self.recording, self.options)
        self.findings = reading.findings
        events = self.before_enriching(reading.events) if self.before_enriching else reading.events
        root = self.recording.transcript.root
        enricher = Enricher(root, self.settings, keep_text=self.keep_text, with_signatures=self.with_signatures)
        return enricher.enrich_session(events)
