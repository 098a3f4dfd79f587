"""The runs of skills, and the tasks, in one store."""

import time
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from stillgreen.core.settings import Settings
from stillgreen.core.skill_runs import FINISHED, TASK, SkillRun, advance, is_task
from stillgreen.core.state import State
from stillgreen.core.state_patch import Json
from stillgreen.dashboard.cards import Card, key_of
from stillgreen.dashboard.feeds.base import Feed, stamp_of
from stillgreen.dashboard.feeds.worktree import WorktreeFeed
from stillgreen.dashboard.timeline import Timeline
from stillgreen.errors import InputError
from stillgreen.reports.attention import Concern
from stillgreen.sources.skill_runs import open_run, reading_runs
from stillgreen.sources.worktrees import Current
from stillgreen.store.runs import RunRow
from stillgreen.util.redact import redact_json
from stillgreen.util.times import iso_time

MAX_RUNS = 200
#: A store on a server has no file to watch, so it is asked at this interval.
_REMOTE_POLL_SECONDS = 5
#: The statuses in which a run cannot go on by itself.
_STUCK = {
    "unknown": Concern("blocked", "outcome unknown", "an operation needs to be reconciled", is_grave=True),
    "waiting": Concern("blocked", "waiting", "it has asked a question"),
}


class _OpenRun(NamedTuple):
    run: SkillRun
    timeline: Timeline


class RunsFeed(Feed):
    """The store at `location`, whose runs are listed under the name `project`.

    `worktrees` lists the worktrees that may use the store. A task's steps are checked against the one that has it.
    """

    def __init__(self, location: str, project: str, worktrees: Callable[[], list[WorktreeFeed]]) -> None:
        super().__init__()
        #: What `task show` says of each open task, with the key of its page, by its id.
        self.tasks: dict[str, Json] = {}
        self._location = location
        self._project = project
        self._worktrees = worktrees
        self._stamp: object = None
        self._worktree_versions: list[int] = []
        self._rows: list[RunRow] = []
        self._open_tasks: list[SkillRun] = []
        self._open: _OpenRun | None = None

    def worktree_of(self, task: str) -> WorktreeFeed | None:
        """Return the worktree in which a task is open, or None."""
        for worktree in self._worktrees():
            current = worktree.current
            if current and task in current.state.worktree.tasks:
                return worktree
        return None

    def refresh(self) -> None:
        """List the latest runs again if the store may have changed, and check the tasks again if a worktree has."""
        stamp = self._current_stamp()
        versions = [worktree.version for worktree in self._worktrees()]
        if (stamp, versions) == (self._stamp, self._worktree_versions):
            return
        before = (self._rows, self.tasks, self.problem)
        try:
            if stamp != self._stamp or self.problem:
                self._read_store()
            self.tasks = {run.id: self._show_task(run) for run in self._open_tasks}
            self.problem = ""
        except InputError as error:
            self.tasks = {}
            self.problem = str(error)
        self._stamp = stamp
        self._worktree_versions = versions
        self.cards = [self._card(row) for row in self._rows]
        if before != (self._rows, self.tasks, self.problem):
            self.version += 1

    def timeline(self, card: Card) -> Timeline:
        """Return the timeline of one run."""
        return self._load(card).timeline

    def page_extras(self, card: Card) -> dict[str, Any]:
        """Describe the run as it stands, with the operation that it waits for; and a task as `task show` does."""
        run = self._load(card).run
        pending = None
        if run.pending:
            pending = asdict(run.pending) | {"started": iso_time(run.pending.started)}
        facts = {"status": card.status, "owner": run.owner, "revision": run.revision, "reason": run.reason}
        tasks = [self.tasks.get(run.id) or self._show_task(run)] if is_task(run) else []
        return {"run": redact_json(facts | {"pending": pending}), "tasks": tasks}

    def forget(self) -> None:
        """Let go of the run that was open."""
        self._open = None

    def _current_stamp(self) -> object:
        if "://" in self._location:
            return time.time() // _REMOTE_POLL_SECONDS
        return stamp_of(self._location, f"{self._location}-wal")

    def _read_store(self) -> None:
        self._rows = []
        with reading_runs(".", self._location) as log:
            rows = log.rows(limit=MAX_RUNS)
            self._open_tasks = [log.get(row.run_id) for row in rows if row.skill == TASK and row.status not in FINISHED]
        self._rows = rows

    def _show_task(self, run: SkillRun) -> Json:
        from stillgreen.skills.tasks_api import show_task  # most dashboards never meet a task

        worktree = self.worktree_of(run.id)
        # With no worktree there is no evidence, so no step that needs some is shown as holding.
        current = (worktree and worktree.current) or Current(State(), Settings())
        return show_task(run, current.state.root, current) | {"key": key_of("run", run.id, self._location)}

    def _card(self, row: RunRow) -> Card:
        """Make the card of a run or a task. Its skill takes the place of a host."""
        card = Card(
            project=self._project,
            goal=row.goal,
            status=row.status,
            active=iso_time(row.updated),
            concerns=[_STUCK[row.status]] if row.status in _STUCK else [],
            key=key_of("run", row.run_id, self._location),
            host="task" if row.skill == TASK else row.skill,
            id=row.run_id,
            short_id=row.run_id,
            session=f"run:{row.run_id}",
        )
        task = self.tasks.get(row.run_id)
        return _as_open_task(card, task) if task else card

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


def _as_open_task(card: Card, task: Json) -> Card:
    """Give a task's card what stands in its way. A stale step is usual while work goes on, so it raises no concern."""
    if task["blockers"]:
        concern = Concern("blocked", "task blocked", task["blockers"][0], is_grave=True)
        return replace(card, status="blocked", concerns=[concern])
    has_stale_step = any(step["stale"] for step in task["steps"])
    return replace(card, status="stale" if has_stale_step else task["status"])
