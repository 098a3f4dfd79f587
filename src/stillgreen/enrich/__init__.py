"""Completes a host's events with what the shell judge finds, so that they replay alone and hold no secret."""

from collections.abc import Iterator

from stillgreen.core.events import Event
from stillgreen.core.settings import Settings
from stillgreen.enrich.enricher import MAX_CLOSING_CHARS, Enricher
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording

__all__ = ["MAX_CLOSING_CHARS", "Enricher"]


# SHIM: use the host's reader and Enricher.enrich_session
def enriched_events(
    recording: Recording, settings: Settings, *, keep_text: bool, signs: bool = False
) -> Iterator[Event]:
    transcript = recording.transcript
    enricher = Enricher(transcript.root, settings, keep_text=keep_text, with_signatures=signs)
    return enricher.enrich_session(HOSTS[transcript.host].read(recording))
