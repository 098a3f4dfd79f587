"""What every feed offers to the catalog."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from stillgreen.core.events import Event
from stillgreen.dashboard.cards import Card
from stillgreen.dashboard.timeline import Timeline


class Feed(ABC):
    """One place that holds sessions or runs.

    Whoever calls one of its methods holds `lock`, but for `forget` and `card_with`. Its attributes may be read without
    the lock, since each is replaced whole.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.cards: list[Card] = []
        #: Why it cannot be shown; "" if it can.
        self.problem = ""
        #: Goes up with every change.
        self.version = 0

    @abstractmethod
    def refresh(self) -> None:
        """Bring `cards` up to date. This is cheap when nothing has been written."""

    @abstractmethod
    def timeline(self, card: Card) -> Timeline:
        """Return the timeline that holds a card's events. It is kept in memory until `forget`."""

    @abstractmethod
    def forget(self) -> None:
        """Let go of the timeline."""

    def card_with(self, key: str) -> Card | None:
        """Return the card with a key, or None if it is not here."""
        return next((card for card in self.cards if card.key == key), None)

    def conversation(self, card: Card) -> Iterable[Event]:
        """Return at least those events of a session that a stream shows."""
        return self.timeline(card).events

    def page_extras(self, card: Card) -> dict[str, Any]:
        """Return what a session's page shows beyond its events."""
        return {}


def stamp_of(*paths: str) -> list[tuple[int, ...]]:
    """Return a value that differs once any of the files has been written, made or removed."""
    stamps: list[tuple[int, ...]] = []
    for path in paths:
        try:
            found = os.stat(path)
            stamps.append((found.st_ino, found.st_mtime_ns, found.st_size))
        except OSError:
            stamps.append(())
    return stamps
