"""Everything that the dashboard can show, and the watch that keeps it up to date."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import replace

from stillgreen.config import Config
from stillgreen.core.errors import InputError
from stillgreen.core.text import unicode
from stillgreen.dashboard.observations import of_session
from stillgreen.dashboard.places import Place, Runs, Transcript, Worktree, key_of, stamp_of
from stillgreen.dashboard.streams import MAX_STREAMS, OURS, Stream
from stillgreen.hosts.base import Recording
from stillgreen.places import data_folder
from stillgreen.reports import ledger, pages
from stillgreen.reports.cards import Card, card_of_recording
from stillgreen.reports.pool import Workers, map_recordings

_OPEN_TIMELINES = 4
#: So many worktrees, the most recently active, are looked at on every tick; the others once a second.
_HOT = 6
#: Scans for changes that fired no hook take about one part in so many of the time, and are at least so far apart.
_SCAN_SHARE, _SCAN_SECONDS = 400, 2.0


class Catalog:
    """With no `recordings`, it shows every worktree that is watched on this machine."""

    def __init__(self, recordings: list[Recording] | None = None, *, text: bool = True) -> None:
        self.text, self.problems = text, list[str]()
        self._recordings = recordings
        self._places: dict[str, Place] = {}
        self._lock = threading.RLock()
        self._opened: dict[Place, None] = {}
        self._streams: dict[str, tuple[int, Stream]] = {}
        self._ledger: ledger.LedgerReport | None = None
        self._unrooted: dict[str, object] = {}
        self._next_round = self._next_scan = 0.0
        self._hot: list[Place] = []
        self._viewed: Place | None = None
        if recordings is not None:
            self._add_transcripts(recordings, Config())
        elif location := os.environ.get("STILLGREEN_STORE"):
            self._places[location] = Runs(location, "STILLGREEN_STORE")

    def _add_transcripts(self, recordings: list[Recording], config: Config) -> None:
        """One alone is read only once, for its page and its card."""
        read = map_recordings(card_of_recording, recordings * (len(recordings) > 1), config, Workers(), self.problems)
        cards = {card.path: card for card in read}
        for recording in recordings:
            own = recording.transcript
            if (card := cards.get(unicode(own.path))) or len(recordings) == 1:
                self._places[own.path] = Transcript(recording, config.settings(own.cwd or "."), card)

    def poll(self, *, everything: bool = False) -> int:
        """Take in what has been written. The number that it returns goes up with every change."""
        with self._lock:
            places = self._hot
            if everything or time.monotonic() > self._next_round:
                self._discover()
                places = [place for place in self._places.values() if not isinstance(place, Transcript)]
                self._next_round = time.monotonic() + 1
        for place in places:
            with place.lock:
                place.refresh()
        if places is not self._hot:
            ranked = sorted(places, key=lambda place: max((card.active for card in place.cards), default=""))
            self._hot = ranked[-_HOT:]
        return sum(place.version for place in list(self._places.values()))

    def scan_when_due(self) -> None:
        """The worktree that is on a page gets every other turn."""
        if time.monotonic() < self._next_scan:
            return
        trees = [place for place in list(self._places.values()) if isinstance(place, Worktree) and place.cards]
        trees = [tree for tree in trees if tree in self._hot or "passed" in tree.cards[0].checks.values()]
        tree, cost = min(trees, key=lambda tree: tree.scanned, default=None), 0.0
        if isinstance(self._viewed, Worktree) and any(other.scanned > self._viewed.scanned for other in trees):
            tree = self._viewed
        if tree:
            with tree.lock:
                tree.scan()
            cost = tree.scan_cost
        self._next_scan = time.monotonic() + max(_SCAN_SECONDS, _SCAN_SHARE * cost)

    def _discover(self) -> None:
        parent = os.path.join(data_folder(), "worktrees")
        for name in os.listdir(parent) if self._recordings is None and os.path.isdir(parent) else ():
            folder = os.path.join(parent, name)
            if folder not in self._places and self._unrooted.get(folder) != (stamp := stamp_of(f"{folder}/journal.db")):
                self._unrooted[folder] = stamp
                self._places |= {folder: tree} if (tree := Worktree.at(folder)) else {}
            if (store := os.path.join(folder, "runs.db")) not in self._places and os.path.exists(store):
                self._places[store] = Runs(store, unicode(name.rpartition("-")[0]))

    def _listed(self, *, runs: bool) -> list[tuple[Place, Card]]:
        """Latest on top."""
        places = [place for place in list(self._places.values()) if isinstance(place, Runs) == runs]
        return sorted(((p, card) for p in places for card in p.cards), key=lambda pair: pair[1].active, reverse=True)

    def _shown(self, card: Card) -> Card:
        return card if self.text else replace(card, goal="")

    def overview(self) -> dict[str, Any]:
        places = list(self._places.values())
        trees = {
            unicode(place.root): key_of("project", "", place.root) for place in places if isinstance(place, Worktree)
        }
        return {
            "live": self._recordings is None,
            "sessions": [self._shown(card) for _, card in self._listed(runs=False)],
            "runs": [self._shown(card) for _, card in self._listed(runs=True)],
            "projects": trees,
            "problems": self.problems + [place.problem for place in places if place.problem],
        }

    @contextmanager
    def _open(self, key: str) -> Iterator[tuple[Place, Card]]:
        for place in list(self._places.values()):
            if card := next((card for card in place.cards if card.key == key), None):
                with self._lock:
                    self._opened[place] = self._opened.pop(place, None)
                    for spare in list(self._opened)[:-_OPEN_TIMELINES]:
                        del self._opened[spare]
                        spare.forget()
                with place.lock:
                    yield place, card
                return
        raise InputError("There is no such session here. It may have expired, or be in another dashboard.")

    def session(self, key: str, at: int | None) -> dict[str, Any]:
        with self._open(key) as (place, card):
            if (
                isinstance(place, Worktree)
                and place is not self._viewed
                and time.time() > place.scanned + _SCAN_SECONDS
            ):
                place.scan()
            self._viewed = place
            page = pages.session_page(*place.timeline(card), at, text=self.text)
            return page | place.more(card) | {"card": self._shown(card)}

    def evidence(self, key: str, event: str) -> list[Any]:
        with self._open(key) as (place, card):
            return pages.evidence_of(place.timeline(card)[0], event, text=self.text)

    def warm(self) -> None:
        """Fold the latest session, which is the likeliest to be opened."""
        self.poll(everything=True)
        for _, latest in self._listed(runs=False)[:1]:
            with suppress(InputError), self._open(latest.key) as (place, card):
                place.timeline(card)

    def ledger(self, project: str) -> ledger.LedgerReport:
        if self._recordings is not None:
            paths = [
                each.path for recording in self._recordings for each in (recording.transcript, *recording.subagents)
            ]
            records, problems = ([], []) if self._ledger else ledger.read_transcripts(paths, Workers())
            self._ledger = self._ledger or ledger.report(records, [], problems)
            return self._ledger
        trees = [place for place in list(self._places.values()) if isinstance(place, Worktree)]
        chosen = next((tree for tree in trees if key_of("project", "", tree.root) == project), None)
        return chosen.ledger() if chosen else ledger.report([], [], [])

    def streams(self, only: str = "") -> list[Stream]:
        """Our latest sessions, in Yokodori's form."""
        found: dict[str, tuple[int, Stream]] = {}
        for place, card in self._listed(runs=False)[:MAX_STREAMS]:
            name = OURS + card.key
            known = self._streams.get(name)
            if (not known or known[0] != place.version) and only in ("", name):
                known = place.version, Stream(name, text=self.text)
                with self._open(card.key):
                    for event in of_session(name, card.host, card.id, place.conversation(card)):
                        known[1].append(event)
            found |= {name: known} if known else {}
        self._streams = found
        return [stream for name, (_, stream) in found.items() if only in ("", name)]
