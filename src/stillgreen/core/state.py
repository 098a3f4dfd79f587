"""The state that is folded from events. Every `event` field in it is the id of the event that is its evidence.

Evidence belongs to the worktree: a pass seen by one agent counts for any other in the same checkout. A goal, a plan
and claims belong to a session. `codec` says how all this is stored; a change to any field here needs a step there.
"""

from msgspec import Struct, field
from msgspec.structs import replace

from stillgreen.core.checks.change_log import ChangeLog
from stillgreen.core.checks.packages import Packages
from stillgreen.core.checks.records import Blocker, Check, OpenCall, StashedEvidence
from stillgreen.core.checks.staleness import MAX_EXAMINED, Freshness, Staleness
from stillgreen.core.events import TaskUpdate, ordinal
from stillgreen.core.history_records import History
from stillgreen.core.session import SessionState, TaskStatus

#: How many claims and closed blockers the state remembers. Open blockers have no limit.
MAX_HISTORY = 64


class WorktreeState(Struct, forbid_unknown_fields=True):
    """The evidence, whichever session gathered it."""

    #: These two are keyed by `Scope.key`, oldest first. The blocker of an error is keyed by its call.
    checks: dict[str, Check] = {}
    blockers: dict[str, Blocker] = {}
    closed_blockers: list[Blocker] = []
    #: Failures that hold no work up, but still stand in the way of proof. See `checks.blockers`.
    experiments: dict[str, Blocker] = {}
    #: So too for failures that were there before the work, or were dismissed. See `history.known`.
    known: dict[str, Blocker] = {}
    history: History = field(default_factory=History)
    changes: ChangeLog = field(default_factory=ChangeLog)
    open_calls: dict[str, OpenCall] = {}
    #: Calls that are no checks and last ended in an error, with that event.
    errors: dict[str, str] = {}
    #: The kind of check that an advisor takes each unknown program for, or "none".
    programs: dict[str, str] = {}
    last_reset: str = ""
    #: For each failing check, the fewest tests that it has failed since it was green.
    fewest_failing: dict[str, int] = {}
    #: Those of our tasks that are open, the latest last.
    tasks: dict[str, TaskUpdate] = {}
    stashed: StashedEvidence | None = None
    #: The latest complete scan of the files, and whether one ran out of time after it.
    last_snapshot: str = ""
    scan_incomplete: bool = False
    packages: Packages = field(default_factory=Packages)

    def open_failures(self) -> list[Blocker]:
        """List every failure that nothing has cleared: the blockers, and those that were set aside."""
        return [*self.blockers.values(), *self.experiments.values(), *self.known.values()]

    def latest_checks(self) -> list[Check]:
        """List the latest run of each check, those still running included, oldest first."""
        latest = dict(self.checks)
        for open_call in self.open_calls.values():
            for check in open_call.running:
                key = check.run.scope.key
                if key not in latest or ordinal(latest[key].started) < ordinal(check.started):
                    latest.pop(key, None)
                    latest[key] = check
        return list(latest.values())


class State(Struct, kw_only=True, forbid_unknown_fields=True):
    """All that is known: the worktree's evidence, and each session's own part."""

    #: The project's folder.
    root: str = "."
    worktree: WorktreeState = field(default_factory=WorktreeState)
    #: By session key. The key is "" until an event names a session, as none in a transcript does.
    sessions: dict[str, SessionState] = field(default_factory=lambda: {"": SessionState()})
    #: The session that acted last.
    session_key: str = ""
    last_event: str = ""

    @property
    def session(self) -> SessionState:
        """Return the part of the session that acted last."""
        return self.sessions[self.session_key]

    @property
    def task_status(self) -> TaskStatus:
        """Say how the session's work stands. Any open blocker holds it up, whichever session met that."""
        return "blocked" if self.worktree.blockers else self.session.work

    def staleness(self, check: Check, limit: int | None = MAX_EXAMINED) -> Staleness:
        """Return what has happened to a check's inputs since it started, naming at most `limit` logged files."""
        return Staleness(check, self.worktree.changes, self.root, self.worktree.scan_incomplete, limit)

    def freshness(self, check: Check) -> Freshness:
        """Say whether a check's verdict still describes the files."""
        return self.staleness(check).freshness

    def is_green(self, check: Check) -> bool:
        """Say whether one run passed, and is current."""
        return check.run.verdict == "passed" and self.freshness(check) == "current"

    def switch_to(self, key: str) -> None:
        """Make `key` the session that acted last."""
        self.sessions.pop("", None)
        self.sessions[key] = self.sessions.pop(key) if key in self.sessions else SessionState()
        self.session_key = key

    def part_of(self, key: str) -> SessionState:
        """Return the part of one session, making it if need be. The key "" is the session that acted last."""
        if not key:
            return self.session
        return self.sessions.setdefault(key, SessionState())

    def seen_by(self, key: str) -> "State":
        """Return the state as one session sees it, for reading only."""
        view = replace(self, sessions=dict(self.sessions))
        if key and key != view.session_key:
            view.switch_to(key)
        return view
