"""The runs of skills, and the tasks, in one store."""

import time
from functools import reduce
from typing import Any, NamedTuple

from msgspec.structs import asdict

from stillgreen.core.skill_runs import SkillRun, advance
from stillgreen.dashboard.cards import Card, card_of_run
from stillgreen.dashboard.feeds.base import Feed, stamp_of
from stillgreen.dashboard.timeline import Timeline
from stillgreen.errors import InputError
from stillgreen.sources.skill_runs import open_run, reading_runs
from stillgreen.store.runs import RunRow
from stillgreen.util.redact import redact_json
from stillgreen.util.times import iso_time

MAX_RUNS = 200
#: A store on a server has no file to watch, so it is asked at this interval.
_REMOTE_POLL_SECONDS = 5


class _OpenRun(NamedTuple):
    run: SkillRun
    timeline: Timeline


class RunsFeed(Feed):
    """The store at `location`, whose runs are listed under the name `project`."""

    def __init__(self, location: str, project: str) -> None:
        super().__init__()
        self._location = location
        self._project = project
        self._stamp: object = None
        self._rows: list[RunRow] = []
        self._open: _OpenRun | None = None

    def refresh(self) -> None:
        """List the latest runs again, if the store may have changed."""
        stamp = self._current_stamp()
        if stamp == self._stamp:
            return
        self._stamp = stamp
        rows = []
        problem = ""
        try:
            with reading_runs(".", self._location) as log:
                rows = log.rows(limit=MAX_RUNS)
        except InputError as error:
            problem = str(error)
        if rows != self._rows or problem != self.problem:
            self.version += 1
        self._rows = rows
        self.problem = problem
        self.cards = [card_of_run(row, self._project, self._location) for row in rows]

    def timeline(self, card: Card) -> Timeline:
        """Return the timeline of one run."""
        return self._load(card).timeline

    def page_extras(self, card: Card) -> dict[str, Any]:
        """Describe the run as it stands, with the operation that it waits for."""
        run = self._load(card).run
        pending = None
        if run.pending:
            pending = asdict(run.pending) | {"started": iso_time(run.pending.started)}
        facts = {"status": run.status, "owner": run.owner, "revision": run.revision, "reason": run.reason}
        return {"run": redact_json(facts | {"pending": pending})}

    def forget(self) -> None:
        """Let go of the run that was open."""
        self._open = None

    def _current_stamp(self) -> object:
        if "://" in self._location:
            return time.time() // _REMOTE_POLL_SECONDS
        return stamp_of(self._location, f"{self._location}-wal")

    def _load(self, card: Card) -> _OpenRun:
        known = self._open
        if known and known.run.id == card.id and iso_time(known.run.updated) == card.active:
            return known
        source = open_run(".", card.id, self._location)
        timeline = Timeline(source.start(), source.settings.limits)
        timeline.extend(source.events())
        loaded = _OpenRun(reduce(advance, source.stored, SkillRun(card.id)), timeline)
        self._open = loaded
        return loaded
