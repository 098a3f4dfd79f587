"""A recorded session."""

import os

from stillgreen.core.settings import Settings
from stillgreen.dashboard.cards import Card, named
from stillgreen.dashboard.feeds.base import Feed
from stillgreen.dashboard.pages import timeline_of
from stillgreen.dashboard.timeline import Timeline
from stillgreen.hosts.reading import Recording


class TranscriptFeed(Feed):
    """One recording, with the card that its audit gave."""

    def __init__(self, recording: Recording, settings: Settings, card: Card) -> None:
        super().__init__()
        self._recording = recording
        self._settings = settings
        self._timeline: Timeline | None = None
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
