"""A recorded session."""

import os

from msgspec.structs import replace

from stillgreen.core.events import UserPrompt
from stillgreen.core.settings import Settings
from stillgreen.dashboard.cards import Card, card_of, named
from stillgreen.dashboard.feeds.base import Feed
from stillgreen.dashboard.pages import timeline_of
from stillgreen.dashboard.timeline import Timeline
from stillgreen.hosts.reading import Recording
from stillgreen.reports.session import report_state


class TranscriptFeed(Feed):
    """One recording. If no `card` is given, it is read at once, for its card and its page alike."""

    def __init__(self, recording: Recording, settings: Settings, card: Card | None) -> None:
        super().__init__()
        self._recording = recording
        self._settings = settings
        self._timeline: Timeline | None = None
        if card is None:
            self._timeline = timeline_of(recording, settings)
            card = _card_of_timeline(self._timeline)
        own = recording.transcript
        self.cards = [named(card, own.host, own.id, os.path.abspath(own.path))]

    def refresh(self) -> None:
        """Do nothing, since a recording is not followed."""

    def timeline(self, card: Card) -> Timeline:
        """Read the recording, unless that has been done."""
        timeline = self._timeline or timeline_of(self._recording, self._settings)
        self._timeline = timeline
        return timeline

    def forget(self) -> None:
        """Let go of the timeline."""
        self._timeline = None


def _card_of_timeline(timeline: Timeline) -> Card:
    prompts = tuple(event.text for event in timeline.events if isinstance(event, UserPrompt))
    return replace(card_of(timeline.state, report_state(timeline.state)), prompts=prompts)
