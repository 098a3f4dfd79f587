"""Shows our latest sessions as streams, beside those that other programs post."""

from typing import NamedTuple

from stillgreen.compat.yokodori.sessions import observations_of
from stillgreen.compat.yokodori.streams import MAX_STREAMS, OURS, Stream
from stillgreen.dashboard.cards import Card
from stillgreen.dashboard.catalog import Catalog
from stillgreen.dashboard.feeds.base import Feed


class _Made(NamedTuple):
    #: Of the feed, when the stream was made.
    version: int
    stream: Stream


class OwnStreams:
    """Makes a session's stream when it is asked for, and again only once its feed has changed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._made: dict[str, _Made] = {}

    def latest(self) -> list[Stream]:
        """List the streams of the latest sessions."""
        return [self._stream(name, feed, card) for name, (feed, card) in self._sessions().items()]

    def find(self, name: str) -> Stream | None:
        """Return one of those streams by its name, or None."""
        sessions = self._sessions()
        return self._stream(name, *sessions[name]) if name in sessions else None

    def _sessions(self) -> dict[str, tuple[Feed, Card]]:
        """Return the latest sessions by their streams' names, and forget the streams of all others."""
        self._catalog.poll(everything=True)
        sessions = {OURS + card.key: (feed, card) for feed, card in self._catalog.sessions()[:MAX_STREAMS]}
        self._made = {name: made for name, made in list(self._made.items()) if name in sessions}
        return sessions

    def _stream(self, name: str, feed: Feed, card: Card) -> Stream:
        made = self._made.get(name)
        if made is None or made.version != feed.version:
            made = _Made(feed.version, Stream(name, text=self._catalog.text))
            with self._catalog.opened(card.key):
                for event in observations_of(name, card.host, card.id, feed.conversation(card)):
                    made.stream.append(event)
            self._made[name] = made
        return made.stream
