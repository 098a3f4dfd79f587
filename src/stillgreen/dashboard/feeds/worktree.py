"""A worktree that is watched.

Hooks wait for whoever has its journal open, so a transaction here only fetches rows. Cards and timelines are made
afterwards, from a copy. A scan takes the write lock, so it is made only when it is needed: once at the start, when
payloads wait in the inbox, and when the catalog asks.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from msgspec import DecodeError

from stillgreen.compat.yokodori.sessions import KINDS
from stillgreen.core import codec
from stillgreen.core.events import Event, ordinal
from stillgreen.core.settings import Settings
from stillgreen.dashboard.cards import Card, key_of
from stillgreen.dashboard.feeds.base import Feed, stamp_of
from stillgreen.dashboard.feeds.worktree_cards import PROMPT_KINDS, WorktreeCards
from stillgreen.dashboard.timeline import Timeline
from stillgreen.errors import InputError, StorageError
from stillgreen.ledger.report import of_project
from stillgreen.ledger.summary import LedgerReport
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.sync import LOCK_SECONDS
from stillgreen.sources.worktrees import Current, open_worktree
from stillgreen.store import inbox, journal, records
from stillgreen.util.locations import worktree_folder
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import iso_time

#: After a scan, hooks get so many times as long with the journal to themselves.
_REST = 2
_UNREADABLE = (InputError, OSError, sqlite3.Error, DecodeError, UnicodeError)


class WorktreeFeed(Feed):
    """The project at `root`, whose journal and inbox are in `folder`."""

    def __init__(self, folder: str, root: str) -> None:
        super().__init__()
        self.root = root
        #: Names the project in a URL.
        self.key = key_of("project", "", root)
        #: Its own card, whose page has all its sessions' work, and its state. Both are None while it cannot be shown.
        self.card: Card | None = None
        self.current: Current | None = None
        #: When the files were last compared with the record, and the seconds that that took.
        self.scanned = 0.0
        self.scan_cost = 0.0
        self.folder = folder
        self._watched = (os.path.join(folder, journal.FILE), inbox.folder_of(folder))
        self._stamp: object = None
        self._settings = Settings()
        self._maker = WorktreeCards(root)
        #: The latest event that the cards take account of.
        self._last_event = ""
        self._timeline: Timeline | None = None

    @classmethod
    def at(cls, folder: str) -> "WorktreeFeed | None":
        """Return the feed of a data folder: None until it has a journal, and once the project itself has gone."""
        with suppress(*_UNREADABLE), closing(journal.Journal(folder, write=False, wait=1)) as opened:
            checkpoint = opened.get(records.STATE)
            if not checkpoint:
                return None
            root = os.path.normpath(codec.decode_state(checkpoint).root)
            if worktree_folder(root) == folder and os.path.isdir(root):
                return cls(folder, root)
        return None

    @property
    def scanned_at(self) -> str:
        """Return when the files were last compared with the record, in ISO form."""
        return iso_time(self.scanned * 1000)

    def refresh(self) -> None:
        """Take in what hooks have written."""
        stamp = stamp_of(*self._watched)
        if stamp == self._stamp:
            return
        if self.scanned and not inbox.waiting(self.folder):
            self._stamp = stamp
            self._update(with_scan=False)
        else:
            self.scan(unless_within=_REST * self.scan_cost)

    def scan(self, unless_within: float = 0) -> None:
        """Compare the files with the record. An editor fires no hook, so only this sees what it changed."""
        began = time.time()
        if began <= self.scanned + unless_within:
            return
        self._stamp = stamp_of(*self._watched)
        self._update(with_scan=True)
        self.scanned = time.time()
        self.scan_cost = self.scanned - began

    def timeline(self, card: Card) -> Timeline:
        """Return the timeline that all the worktree's sessions share, brought up to date."""
        with self._reading() as journaled:
            timeline = self._timeline
            if not (timeline and _still_holds(journaled, timeline)):
                timeline = Timeline(journaled.beginning(), self._settings.limits)
            rows = journaled.journal.rows(timeline.last + 1)
        with self._over_copy(journaled, rows):
            events = [event for event, _ in journaled.events(timeline.last + 1)]
        timeline.extend(events)
        self._timeline = timeline
        return timeline

    def card_with(self, key: str) -> Card | None:
        """Return the card of a session, or the worktree's own."""
        own = self.card
        return own if own and key in (self.key, own.key) else super().card_with(key)

    def conversation(self, card: Card) -> Iterable[Event]:
        """Copy only the few kinds of event that a stream shows."""
        with self._reading() as journaled:
            rows = journaled.journal.rows(kinds=KINDS)
        with self._over_copy(journaled, rows):
            return [event for event, _ in journaled.events(kinds=KINDS) if event.session == card.session]

    def page_extras(self, card: Card) -> dict[str, Any]:
        """Say when the files were last compared."""
        return {"scanned": self.scanned_at}

    def forget(self) -> None:
        """Let go of the timeline."""
        self._timeline = None

    def ledger(self) -> LedgerReport:
        """Tally the project's ledger, without storing anything."""
        return of_project(self.root, keep=False)

    def _update(self, *, with_scan: bool) -> None:
        """Make the cards anew, or else say why there are none."""
        problem = ""
        try:
            if not os.path.isdir(self.root):
                self._drop_cards()
            elif with_scan:
                with open_worktree(self.root, latest=0) as source:
                    self._settings = source.settings
                    self._make_cards(source.journaled)
            else:
                with self._reading() as journaled:
                    rows = journaled.journal.rows(journal.LAST)
                with self._over_copy(journaled, rows):
                    self._make_cards(journaled)
        except _UNREADABLE as error:
            problem = replace_surrogates(f"{self.root} cannot be shown: {error}")
            self._drop_cards()
        if problem != self.problem:
            self.problem = problem
            self.version += 1

    def _make_cards(self, journaled: JournaledState) -> None:
        state = journaled.state
        if state.last_event == self._last_event:
            return
        self._take_prompts(ordinal(state.last_event))
        self.current = Current(state.seen_by(""), self._settings)
        self.card = self._maker.of_worktree(state)
        cards = self._maker.of_sessions(journaled, time.time())
        # Until an agent comes, the checks that were run from a shell are listed in place of a session.
        self.cards = cards if cards or not state.worktree.checks else [self.card]
        self._last_event = state.last_event
        self.version += 1

    def _take_prompts(self, last: int) -> None:
        if last < self._maker.read_through:  # the journal was begun anew
            self._maker = WorktreeCards(self.root)
        with self._reading() as journaled:
            rows = list(journaled.journal.events(self._maker.read_through + 1, last, PROMPT_KINDS))
        self._maker.take_prompts([body for body, _ in rows], last)

    def _drop_cards(self) -> None:
        self._last_event = ""
        if self.card:
            self.cards = []
            self.card = None
            self.current = None
            self.version += 1

    @contextmanager
    def _reading(self) -> Iterator[JournaledState]:
        """Open the journal for a short read, with no sync."""
        with self._explaining(), closing(journal.Journal(self.folder, write=False, wait=LOCK_SECONDS)) as opened:
            yield JournaledState(opened, self.root.replace(os.sep, "/"), self._settings.limits)

    @contextmanager
    def _over_copy(self, journaled: JournaledState, rows: journal.Rows) -> Iterator[None]:
        """Let `journaled`, whose journal has been closed, go on reading from a copy of some rows."""
        with self._explaining(), closing(journal.JournalCopy(rows)) as copy:
            journaled.journal = copy
            yield

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StorageError(
                f"The journal cannot be read: {error}. Run `stillgreen doctor` in {self.root}."
            ) from None


def _still_holds(journaled: JournaledState, timeline: Timeline) -> bool:
    """Say whether a timeline's events are still the journal's. They are not after expiry, or if it was begun anew."""
    if not timeline.events:
        return False
    oldest = timeline.events[0]
    found = journaled.lookup(oldest.id)
    return found is not None and found[0].timestamp == oldest.timestamp
