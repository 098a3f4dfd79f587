"""Everything that the dashboard can show, and the polling that keeps it up to date.

The watching thread and the threads of requests all come here. The catalog's own lock guards which feeds there are and
which are open, and each feed's lock guards the work on that feed. Neither is taken while the other is held, so a slow
feed holds up no other. The dict of feeds is copied before any loop over it.
"""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from stillgreen.config import Config
from stillgreen.dashboard.cards import Card, card_of_recording
from stillgreen.dashboard.feeds.base import Feed, stamp_of
from stillgreen.dashboard.feeds.runs import RunsFeed
from stillgreen.dashboard.feeds.transcript import TranscriptFeed
from stillgreen.dashboard.feeds.worktree import WorktreeFeed
from stillgreen.errors import InputError, NotFoundError
from stillgreen.hosts.reading import Recording
from stillgreen.hosts.recordings import address_of
from stillgreen.ledger.report import of_transcripts
from stillgreen.ledger.summary import LedgerReport, summarise
from stillgreen.sources.mapping import map_recordings
from stillgreen.sources.pool import Workers
from stillgreen.store import journal
from stillgreen.util.locations import data_folder
from stillgreen.util.recent import remember
from stillgreen.util.text import replace_surrogates

#: So many feeds, those opened last, keep their timelines in memory.
_OPEN_TIMELINES = 4
#: So many feeds, the most recently active, are looked at on every tick; the others once a round.
_HOT_FEEDS = 6
_ROUND_SECONDS = 1
#: Scans for changes that fired no hook take about one part in so many of the time, and are at least so far apart.
_SCAN_SHARE = 400
_SCAN_SECONDS = 2.0
_JUST_NOW_SECONDS = 0.25
_SCANS_AT_ONCE = 4


class Catalog:
    """The feeds of `recordings` or, with none, of every worktree that is watched on this machine.

    With `text` off, nothing of any conversation is shown.
    """

    def __init__(self, recordings: list[Recording] | None = None, *, text: bool = True) -> None:
        self.text = text
        self.is_live = recordings is None
        self._problems: list[str] = []
        self._recordings = recordings
        self._ledger_of_recordings: LedgerReport | None = None
        self._lock = threading.RLock()
        #: By where each is stored.
        self._feeds: dict[str, Feed] = {}
        #: For each data folder, its journal's stamp when we last tried to make a feed of it.
        self._tried: dict[str, object] = {}
        self._opened: dict[Feed, None] = {}
        self._hot: list[Feed] = []
        #: The feed whose session was last on a page.
        self._viewed: Feed | None = None
        self._next_round = 0.0
        self._next_scan = 0.0
        if recordings is not None:
            self._add_transcripts(recordings, Config())
        elif location := os.environ.get("STILLGREEN_STORE"):
            self._feeds[location] = RunsFeed(location, "STILLGREEN_STORE", self.worktrees)

    def poll(self, *, everything: bool = False) -> int:
        """Take in what has been written, and return a number that goes up with every change."""
        with self._lock:
            is_round = everything or time.monotonic() > self._next_round
            if is_round:
                self._discover()
                self._next_round = time.monotonic() + _ROUND_SECONDS
        feeds = self._followed_feeds() if is_round else self._hot
        # Tasks are checked against the worktrees, so the stores come last.
        for feed in sorted(feeds, key=lambda feed: isinstance(feed, RunsFeed)):
            with feed.lock:
                feed.refresh()
        if is_round:
            self._hot = sorted(feeds, key=_last_active)[-_HOT_FEEDS:]
        return sum(feed.version for feed in self._all_feeds())

    def scan_when_due(self) -> None:
        """Scan one worktree for changes that fired no hook, if it is time to."""
        if time.monotonic() < self._next_scan:
            return
        pause = _SCAN_SECONDS
        if worktree := self._next_to_scan():
            with worktree.lock:
                worktree.scan()
            pause = max(pause, _SCAN_SHARE * worktree.scan_cost)
        self._next_scan = time.monotonic() + pause

    def scan_for(self, key: str) -> None:
        """Scan for a page that is opened: its own worktree or, with no `key`, all that have something green."""
        self.poll(everything=True)
        with ThreadPoolExecutor(_SCANS_AT_ONCE) as pool:  # much of a scan is a wait for git or the disk
            list(pool.map(_scan_unless_just_done, self._worktrees_on_page(key)))

    def warm(self) -> None:
        """Fold the latest session, which is the likeliest to be opened."""
        self.poll(everything=True)
        if sessions := self.sessions():
            _, latest = sessions[0]
            with suppress(InputError), self.opened(latest.key) as (feed, card):
                feed.timeline(card)

    def sessions(self) -> list[tuple[Feed, Card]]:
        """List the sessions with their feeds, latest on top."""
        return _latest_first([feed for feed in self._all_feeds() if not isinstance(feed, RunsFeed)])

    def runs(self) -> list[Card]:
        """List the runs and tasks, latest on top."""
        return [card for _, card in _latest_first(list(self.stores()))]

    def problems(self) -> list[str]:
        """List what cannot be shown, and why."""
        return self._problems + [feed.problem for feed in self._all_feeds() if feed.problem]

    def worktrees(self) -> list[WorktreeFeed]:
        """List the worktrees that can be shown."""
        return [feed for feed in self._all_feeds() if isinstance(feed, WorktreeFeed) and feed.card]

    def stores(self) -> list[RunsFeed]:
        """List the stores of runs."""
        return [feed for feed in self._all_feeds() if isinstance(feed, RunsFeed)]

    def note_viewing(self, feed: Feed) -> None:
        """Note that a feed is on a page, so that its worktree is scanned more often."""
        self._viewed = feed

    def ledger(self, project: str) -> LedgerReport:
        """Return the ledger of the recordings or, with none, of the worktree whose key is `project`."""
        if self._recordings is not None:
            self._ledger_of_recordings = self._ledger_of_recordings or _ledger_of(self._recordings)
            return self._ledger_of_recordings
        for worktree in self.worktrees():
            if worktree.key == project:
                return worktree.ledger()
        return summarise([], [], [])

    @contextmanager
    def opened(self, key: str) -> Iterator[tuple[Feed, Card]]:
        """Give the card with `key` and its feed, which is locked during the block. Raises NotFoundError."""
        for feed in self._all_feeds():
            if card := feed.card_with(key):
                self._note_opening(feed)
                with feed.lock:
                    yield feed, card
                return
        raise NotFoundError("There is no such session here. It may have expired, or be in another dashboard.")

    def _note_opening(self, feed: Feed) -> None:
        with self._lock:
            remember(self._opened, feed, None)
            for spare in list(self._opened)[:-_OPEN_TIMELINES]:
                del self._opened[spare]
                spare.forget()

    def _all_feeds(self) -> list[Feed]:
        return list(self._feeds.values())

    def _followed_feeds(self) -> list[Feed]:
        return [feed for feed in self._all_feeds() if not isinstance(feed, TranscriptFeed)]

    def _worktrees_on_page(self, key: str) -> list[WorktreeFeed]:
        if not key:
            return [each for each in self.worktrees() if _has_standing(each, "passed", "partial")]
        for store in self.stores():
            if card := store.card_with(key):
                worktree = store.worktree_of(card.id)
                return [worktree] if worktree else []
        return [each for each in self.worktrees() if each.card_with(key)]

    def _worktrees_in(self, folder: str) -> list[WorktreeFeed]:
        feed = self._feeds.get(folder)
        return [feed] if isinstance(feed, WorktreeFeed) else []

    def _next_to_scan(self) -> WorktreeFeed | None:
        """Choose among the active worktrees and the green ones. The one that is on a page gets every other turn."""
        waiting = [each for each in self.worktrees() if each in self._hot or _has_standing(each, "passed")]
        viewed = self._viewed
        if isinstance(viewed, WorktreeFeed) and any(other.scanned > viewed.scanned for other in waiting):
            return viewed
        return min(waiting, key=lambda worktree: worktree.scanned, default=None)

    def _add_transcripts(self, recordings: list[Recording], config: Config) -> None:
        """Make a feed of each recording that can be read. One alone is read only once, for its page and its card."""
        cards: Sequence[tuple[Recording, Card | None]] = [(recording, None) for recording in recordings]
        if len(recordings) > 1:
            mapped = map_recordings(card_of_recording, recordings, config, Workers())
            cards = mapped.results
            self._problems = mapped.problems
        for recording, card in cards:
            own = recording.transcript
            self._feeds[address_of(own)] = TranscriptFeed(recording, config.settings(own.root), card)

    def _discover(self) -> None:
        """Make a feed of each journal and each store of runs that has appeared."""
        parent = os.path.join(data_folder(), "worktrees")
        if self._recordings is not None or not os.path.isdir(parent):
            return
        for name in os.listdir(parent):
            folder = os.path.join(parent, name)
            if folder not in self._feeds:
                self._try_worktree(folder)
            store = os.path.join(folder, "runs.db")
            if store not in self._feeds and os.path.exists(store):
                project, _, _ = name.rpartition("-")  # the folder's name ends in a digest
                self._feeds[store] = RunsFeed(store, replace_surrogates(project), partial(self._worktrees_in, folder))

    def _try_worktree(self, folder: str) -> None:
        stamp = stamp_of(os.path.join(folder, journal.FILE))
        if self._tried.get(folder) == stamp:
            return
        self._tried[folder] = stamp
        if feed := WorktreeFeed.at(folder):
            self._feeds[folder] = feed


def _scan_unless_just_done(worktree: WorktreeFeed) -> None:
    with worktree.lock:
        worktree.scan(unless_within=_JUST_NOW_SECONDS)


def _has_standing(worktree: WorktreeFeed, *standings: str) -> bool:
    card = worktree.card
    return card is not None and any(standing in standings for standing in card.checks.values())


def _last_active(feed: Feed) -> str:
    return max((card.active for card in feed.cards), default="")


def _latest_first(feeds: list[Feed]) -> list[tuple[Feed, Card]]:
    pairs = [(feed, card) for feed in feeds for card in feed.cards]
    return sorted(pairs, key=lambda pair: pair[1].active, reverse=True)


def _ledger_of(recordings: list[Recording]) -> LedgerReport:
    paths = [each.path for recording in recordings for each in (recording.transcript, *recording.subagents)]
    return of_transcripts(paths, Workers(), Config())
