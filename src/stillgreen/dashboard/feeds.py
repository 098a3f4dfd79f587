"""Where sessions come from: a worktree that is watched, a store of runs, or a transcript."""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import reduce
from typing import Any
from zlib import crc32

from msgspec import DecodeError, Struct, json
from msgspec.structs import asdict, replace

from stillgreen.core.events import Event
from stillgreen.core.settings import RetentionLimits, Settings
from stillgreen.core.skill_runs import SkillRun, advance
from stillgreen.core.state import State
from stillgreen.dashboard.cards import Card, card_of, card_of_run, cards_of_worktree
from stillgreen.dashboard.observations import KINDS
from stillgreen.dashboard.pages import timeline_of
from stillgreen.dashboard.timeline import Timeline
from stillgreen.errors import InputError, StorageError
from stillgreen.hosts.base import Recording
from stillgreen.ledger import report
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.sync import LOCK_SECONDS, tracking
from stillgreen.sources.skill_runs import reading_runs, run_as_events
from stillgreen.store import inbox, journal
from stillgreen.store.runs import RunRow
from stillgreen.util.format import short_id
from stillgreen.util.locations import worktree_folder
from stillgreen.util.redact import redact_json
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import iso_time

MAX_RUNS = 200
#: After a scan, hooks get so many times as long with the journal to themselves.
_REST = 2


def key_of(host: str, name: str, place: str) -> str:
    """Fit for a URL and for a stream's id, and the same after a restart."""
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", name)[-60:]
    checksum = crc32(os.fsencode(replace_surrogates(place + name)))
    return f"{host}-{readable}-{checksum:08x}"


def _named(card: Card, host: str, name: str, place: str) -> Card:
    return replace(card, key=key_of(host, name, place), host=host, id=name, short_id=short_id(name))


def stamp_of(*paths: str) -> list[tuple[int, ...]]:
    """Differs once any of them has been written."""
    stamps: list[tuple[int, ...]] = []
    for path in paths:
        try:
            found = os.stat(path)
            stamps.append((found.st_ino, found.st_mtime_ns, found.st_size))
        except OSError:
            stamps.append(())
    return stamps


class Source:
    """Whoever calls one of its methods holds `lock`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.cards: list[Card] = []
        self.problem = ""
        #: Goes up with every change.
        self.version = 0
        self._timeline: Timeline | None = None

    def refresh(self) -> None:
        """Cheap when nothing has been written."""

    def timeline(self, card: Card) -> tuple[Timeline, str]:
        """Also the name that the session has in it."""
        raise NotImplementedError

    def conversation(self, card: Card) -> Iterable[Event]:
        """At least those events of the session that a stream shows."""
        return self.timeline(card)[0].events

    def more(self, card: Card) -> dict[str, Any]:
        """What the session's page shows beyond its events."""
        return {}

    def forget(self) -> None:
        self._timeline = None


class Transcript(Source):
    def __init__(self, recording: Recording, settings: Settings, card: Card | None) -> None:
        super().__init__()
        self._recording, self._settings, own = recording, settings, recording.transcript
        if card is None:
            self._timeline = timeline_of(recording, settings)
            card = card_of(self._timeline.state)
        self.cards = [_named(card, own.host, own.id, os.path.abspath(own.path))]

    def timeline(self, card: Card) -> tuple[Timeline, str]:
        self._timeline = timeline = self._timeline or timeline_of(self._recording, self._settings)
        return timeline, ""


class _Rooted(Struct):
    root: str = "."


class Worktree(Source):
    def __init__(self, folder: str, root: str) -> None:
        super().__init__()
        self.root, self._folder = root, folder
        self._files = (os.path.join(folder, journal.FILE), os.path.join(folder, "inbox"))
        self._stamp: object = None
        self._limits, self._last = RetentionLimits(), ""
        #: When the files were last compared with the record, and the seconds that that took.
        self.scanned = self.scan_cost = 0.0

    @classmethod
    def at(cls, folder: str) -> "Worktree | None":
        """None until it has a journal, and once the project itself has gone."""
        with (
            suppress(OSError, sqlite3.Error, InputError, DecodeError),
            closing(journal.Journal(folder, write=False, wait=1)) as kept,
        ):
            root = os.path.normpath(json.decode(kept.get("state") or b"{}", type=_Rooted).root)
            return cls(folder, root) if worktree_folder(root) == folder and os.path.isdir(root) else None
        return None

    def refresh(self) -> None:
        stamp = stamp_of(*self._files)
        if stamp == self._stamp:
            return
        if self.scanned and not inbox.waiting(self._folder):
            self._read(stamp, scan=False)
        elif time.time() > self.scanned + _REST * self.scan_cost:
            self._read(stamp, scan=True)

    def scan(self, unless_within: float = 0) -> None:
        """An editor fires no hook, so only this sees what it changed."""
        if time.time() > self.scanned + unless_within:
            self._read(stamp_of(*self._files), scan=True)

    def _read(self, stamp: object, *, scan: bool) -> None:
        began, self._stamp, problem = time.time(), stamp, ""
        try:
            if not os.path.isdir(self.root):
                self.cards, self._last, self.version = [], "", self.version + bool(self.cards)
            elif scan:
                with tracking(self.root) as tracker:
                    self._limits = tracker.settings.limits
                    tracker.sync()
                    self._take(tracker.journaled)
            else:
                with self._reading() as book:
                    self._take(book)
        except (InputError, OSError, sqlite3.Error, DecodeError) as error:
            problem, self.cards, self._last = replace_surrogates(f"{self.root} cannot be shown: {error}"), [], ""
        self.version += problem != self.problem
        self.problem = problem
        if scan:
            self.scanned, self.scan_cost = time.time(), time.time() - began

    @contextmanager
    def _reading(self) -> Iterator[JournaledState]:
        try:
            with closing(journal.Journal(self._folder, write=False, wait=LOCK_SECONDS)) as kept:
                yield JournaledState(kept, self.root.replace(os.sep, "/"), self._limits)
        except sqlite3.Error as error:
            raise StorageError(
                f"The journal cannot be read: {error}. Run `stillgreen doctor` in {self.root}."
            ) from None

    def _take(self, book: JournaledState) -> None:
        if book.state.last_event == self._last:
            return
        cards = []
        for session, card in cards_of_worktree(book, time.time()).items():
            host, _, name = (session or "shell:checks").partition(":")
            cards.append(_named(replace(card, path=session), host, name, self.root))
        self.cards, self._last, self.version = cards, book.state.last_event, self.version + 1

    def timeline(self, card: Card) -> tuple[Timeline, str]:
        known = self._timeline
        with self._reading() as book:
            # After expiry, or in a journal that was begun anew, the events in hand are no longer its own.
            oldest = known.events[0] if known and known.events else None
            if not (known and oldest and (again := book.lookup(oldest.id)) and again[0].timestamp == oldest.timestamp):
                known = Timeline(book.beginning(), self._limits)
            events = [event for event, _ in book.events(known.last + 1)]
        known.extend(events)  # by now no hook has to wait for us
        self._timeline = known
        return known, card.path

    def conversation(self, card: Card) -> Iterable[Event]:
        with self._reading() as book:
            return [event for event, _ in book.events(kinds=KINDS) if event.session == card.path]

    def more(self, card: Card) -> dict[str, Any]:
        return {"scanned": iso_time(self.scanned * 1000)}

    def ledger(self) -> report.LedgerReport:
        return report.of_project(self.root, keep=False)


class Runs(Source):
    def __init__(self, location: str, name: str) -> None:
        super().__init__()
        self._location, self._name = location, name
        self._stamp: object = None
        self._rows: list[RunRow] = []
        self._shown: tuple[SkillRun, Timeline] | None = None

    def refresh(self) -> None:
        is_remote = "://" in self._location
        stamp = time.time() // 5 if is_remote else stamp_of(self._location, f"{self._location}-wal")
        if stamp == self._stamp:
            return
        self._stamp, problem = stamp, ""
        try:
            with reading_runs(".", self._location) as log:
                rows = log.rows(limit=MAX_RUNS)
        except InputError as error:
            rows, problem = [], str(error)
        self.version += (rows, problem) != (self._rows, self.problem)
        self._rows, self.problem = rows, problem
        self.cards = [
            replace(card_of_run(row, self._name), key=key_of("run", row.run_id, self._location)) for row in rows
        ]

    def timeline(self, card: Card) -> tuple[Timeline, str]:
        return self._load(card)[1], f"run:{card.id}"

    def more(self, card: Card) -> dict[str, Any]:
        run = self._load(card)[0]
        pending = run.pending and asdict(run.pending) | {"started": iso_time(run.pending.started)}
        facts = {"status": run.status, "owner": run.owner, "revision": run.revision, "reason": run.reason}
        return {"run": redact_json(facts | {"pending": pending})}

    def _load(self, card: Card) -> tuple[SkillRun, Timeline]:
        shown = self._shown
        if not shown or (shown[0].id, iso_time(shown[0].updated)) != (card.id, card.active):
            with reading_runs(".", self._location) as log:
                events = log.events(card.id)
            self._shown = shown = reduce(advance, events, SkillRun(card.id)), Timeline(State(), RetentionLimits())
            shown[1].extend(run_as_events(card.id, events))
        return shown

    def forget(self) -> None:
        self._shown = None
