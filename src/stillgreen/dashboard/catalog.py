"""Everything that the dashboard can show, and the watch that keeps it up to date."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import replace

from stillgreen.config import Config
from stillgreen.dashboard import pages
from stillgreen.dashboard.cards import Card, card_of_recording
from stillgreen.dashboard.feeds import Runs, Source, Transcript, Worktree, key_of, stamp_of
from stillgreen.dashboard.observations import of_session
from stillgreen.dashboard.streams import MAX_STREAMS, OURS, Stream
from stillgreen.errors import InputError, NotFoundError
from stillgreen.hosts.base import Recording
from stillgreen.ledger import report as ledger
from stillgreen.sources.pool import Workers, map_recordings
from stillgreen.util.locations import data_folder
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import iso_time

_OPEN_TIMELINES = 4
#: So many worktrees, the most recently active, are looked at on every tick; the others once a second.
_HOT = 6
#: Scans for changes that fired no hook take about one part in so many of the time, and are at least so far apart.
_SCAN_SHARE, _SCAN_SECONDS = 400, 2.0
_JUST_NOW_SECONDS = 0.25


class Catalog:
    """With no `recordings`, it shows every worktree that is watched on this machine."""

    def __init__(self, recordings: list[Recording] | None = None, *, text: bool = True) -> None:
        self.text, self.problems = text, list[str]()
        self._recordings = recordings
        self._sources: dict[str, Source] = {}
        self._lock = threading.RLock()
        self._opened: dict[Source, None] = {}
        self._streams: dict[str, tuple[int, Stream]] = {}
        self._ledger: ledger.LedgerReport | None = None
        self._unrooted: dict[str, object] = {}
        self._next_round = self._next_scan = 0.0
        self._hot: list[Source] = []
        self._viewed: Source | None = None
        if recordings is not None:
            self._add_transcripts(recordings, Config())
        elif location := os.environ.get("STILLGREEN_STORE"):
            self._sources[location] = Runs(location, "STILLGREEN_STORE")

    def _add_transcripts(self, recordings: list[Recording], config: Config) -> None:
        """One alone is read only once, for its page and its card."""
        read = []
        if len(recordings) > 1:
            read = map_recordings(card_of_recording, recordings, config, Workers(), self.problems)
        cards = {card.path: card for card in read}
        for recording in recordings:
            own = recording.transcript
            if (card := cards.get(replace_surrogates(own.path))) or len(recordings) == 1:
                self._sources[own.path] = Transcript(recording, config.settings(own.root), card)

    def poll(self, *, everything: bool = False) -> int:
        """Take in what has been written. The number that it returns goes up with every change."""
        with self._lock:
            sources = self._hot
            if everything or time.monotonic() > self._next_round:
                self._discover()
                sources = [source for source in self._sources.values() if not isinstance(source, Transcript)]
                self._next_round = time.monotonic() + 1
        for source in sources:
            with source.lock:
                source.refresh()
        if sources is not self._hot:
            ranked = sorted(sources, key=lambda source: max((card.active for card in source.cards), default=""))
            self._hot = ranked[-_HOT:]
        return sum(source.version for source in list(self._sources.values()))

    def scan_when_due(self) -> None:
        """The worktree that is on a page gets every other turn."""
        if time.monotonic() < self._next_scan:
            return
        trees = [tree for tree in self._worktrees() if tree in self._hot or "passed" in tree.cards[0].checks.values()]
        tree, cost = min(trees, key=lambda tree: tree.scanned, default=None), 0.0
        if isinstance(self._viewed, Worktree) and any(other.scanned > self._viewed.scanned for other in trees):
            tree = self._viewed
        if tree:
            with tree.lock:
                tree.scan()
            cost = tree.scan_cost
        self._next_scan = time.monotonic() + max(_SCAN_SECONDS, _SCAN_SHARE * cost)

    def scan_for(self, key: str) -> None:
        """When a page is opened: its session's worktree or, with no `key`, all that have something green."""
        self.poll(everything=True)
        for tree in self._worktrees():
            if any(
                card.key == key or (not key and {"passed", "partial"} & {*card.checks.values()}) for card in tree.cards
            ):
                with tree.lock:
                    tree.scan(unless_within=_JUST_NOW_SECONDS)

    def _worktrees(self) -> list[Worktree]:
        return [source for source in list(self._sources.values()) if isinstance(source, Worktree) and source.cards]

    def _discover(self) -> None:
        parent = os.path.join(data_folder(), "worktrees")
        for name in os.listdir(parent) if self._recordings is None and os.path.isdir(parent) else ():
            folder = os.path.join(parent, name)
            if folder not in self._sources and self._unrooted.get(folder) != (
                stamp := stamp_of(f"{folder}/journal.db")
            ):
                self._unrooted[folder] = stamp
                self._sources |= {folder: tree} if (tree := Worktree.at(folder)) else {}
            if (store := os.path.join(folder, "runs.db")) not in self._sources and os.path.exists(store):
                self._sources[store] = Runs(store, replace_surrogates(name.rpartition("-")[0]))

    def _listed(self, *, runs: bool) -> list[tuple[Source, Card]]:
        """Latest on top."""
        sources = [source for source in list(self._sources.values()) if isinstance(source, Runs) == runs]
        return sorted(((p, card) for p in sources for card in p.cards), key=lambda pair: pair[1].active, reverse=True)

    def _shown(self, card: Card) -> Card:
        return card if self.text else replace(card, goal="")

    def overview(self) -> dict[str, Any]:
        sources = list(self._sources.values())
        trees = {
            replace_surrogates(tree.root): {
                "key": key_of("project", "", tree.root),
                "scanned": iso_time(tree.scanned * 1000),
            }
            for tree in self._worktrees()
        }
        return {
            "live": self._recordings is None,
            "sessions": [self._shown(card) for _, card in self._listed(runs=False)],
            "runs": [self._shown(card) for _, card in self._listed(runs=True)],
            "projects": trees,
            "problems": self.problems + [source.problem for source in sources if source.problem],
        }

    @contextmanager
    def _open(self, key: str) -> Iterator[tuple[Source, Card]]:
        for source in list(self._sources.values()):
            if card := next((card for card in source.cards if card.key == key), None):
                with self._lock:
                    self._opened[source] = self._opened.pop(source, None)
                    for spare in list(self._opened)[:-_OPEN_TIMELINES]:
                        del self._opened[spare]
                        spare.forget()
                with source.lock:
                    yield source, card
                return
        raise NotFoundError("There is no such session here. It may have expired, or be in another dashboard.")

    def session(self, key: str, at: int | None) -> dict[str, Any]:
        with self._open(key) as (source, card):
            self._viewed = source
            page = pages.session_page(*source.timeline(card), at, text=self.text)
            return page | source.more(card) | {"card": self._shown(card)}

    def evidence(self, key: str, event: str) -> list[Any]:
        with self._open(key) as (source, card):
            return pages.evidence_of(source.timeline(card)[0], event, text=self.text)

    def warm(self) -> None:
        """Fold the latest session, which is the likeliest to be opened."""
        self.poll(everything=True)
        for _, latest in self._listed(runs=False)[:1]:
            with suppress(InputError), self._open(latest.key) as (source, card):
                source.timeline(card)

    def ledger(self, project: str) -> ledger.LedgerReport:
        if self._recordings is not None:
            paths = [
                each.path for recording in self._recordings for each in (recording.transcript, *recording.subagents)
            ]
            records, problems = ([], []) if self._ledger else ledger.read_transcripts(paths, Workers(), Config())
            self._ledger = self._ledger or ledger.report(records, [], problems)
            return self._ledger
        chosen = next((tree for tree in self._worktrees() if key_of("project", "", tree.root) == project), None)
        return chosen.ledger() if chosen else ledger.report([], [], [])

    def streams(self, only: str = "") -> list[Stream]:
        """Our latest sessions, in Yokodori's form."""
        found: dict[str, tuple[int, Stream]] = {}
        for source, card in self._listed(runs=False)[:MAX_STREAMS]:
            name = OURS + card.key
            known = self._streams.get(name)
            if (not known or known[0] != source.version) and only in ("", name):
                known = source.version, Stream(name, text=self.text)
                with self._open(card.key):
                    for event in of_session(name, card.host, card.id, source.conversation(card)):
                        known[1].append(event)
            found |= {name: known} if known else {}
        self._streams = found
        return [stream for name, (_, stream) in found.items() if only in ("", name)]
