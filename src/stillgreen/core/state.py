"""The state of one session. Every `event` field is the id of the event that is its evidence."""

from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from stillgreen.core.events import (
    Category,
    ContextCompiled,
    ContextInjected,
    ContextObserved,
    PlanStep,
    Run,
    TaskUpdate,
    Tokens,
    ToolCall,
    ordinal,
)
from stillgreen.core.scope import Kind

Freshness = Literal["current", "stale", "unknown"]
Phase = Literal["unknown", "planning", "exploring", "editing", "testing", "debugging", "done"]
TaskStatus = Literal["unknown", "in_progress", "blocked", "completed"]
ClaimStatus = Literal["supported", "stale", "contradicted", "unsupported", "unknown"]
ClaimFlag = Literal["count_mismatch", "fewer_tests"]
Resolution = Literal["passed", "test_file_deleted", "formatted", "dismissed", "succeeded", "advised"]
Certification = Literal["match", "mismatch", "not_observed"]

MAX_CHECKS = 500
MAX_RELEVANT_FILES = 32
#: How many claims and closed blockers the state remembers. Open blockers have no limit.
MAX_HISTORY = 64


class Evidence(Struct, frozen=True, gc=False):
    text: str
    event: str


class Drift(Struct, omit_defaults=True):
    """What has happened to the files since a check started."""

    #: Path, from the project root, to the event that changed it.
    changed: dict[str, str] = {}
    #: A command that changed files which cannot be named.
    rewritten: Evidence | None = None
    #: Something that may have changed them.
    doubt: Evidence | None = None
    #: The digest that each changed file had when the check ran, where that is known.
    baseline: dict[str, str] = {}
    #: The latest scan of the files ran out of time.
    blind: bool = False

    def copy(self) -> "Drift":
        return Drift(dict(self.changed), self.rewritten, self.doubt, dict(self.baseline), self.blind)

    @property
    def freshness(self) -> Freshness:
        if self.changed or self.rewritten:
            return "stale"
        return "unknown" if self.doubt or self.blind else "current"


class Check(Struct, omit_defaults=True):
    """The latest run of one check."""

    run: Run
    event: str
    #: The call that started it.
    started: str
    drift: Drift = field(default_factory=Drift)
    #: How many tests the failure before this pass had, if the pass had fewer.
    tests_before: int | None = None

    @property
    def is_green(self) -> bool:
        return self.run.verdict == "passed" and self.drift.freshness == "current"


class Blocker(Struct, omit_defaults=True):
    #: The latest failure, and its event.
    run: Run
    event: str
    category: Category
    opened: str
    #: The call that started the latest failure.
    started: str
    repeats: int = 1
    resolution: Resolution | None = None
    closed: str = ""
    reason: str = ""


class Claim(Struct, frozen=True):
    """An agent's statement that a check passes, judged at the moment it was made."""

    kind: Kind
    text: str
    status: ClaimStatus
    why: str
    #: The closing message.
    event: str
    timestamp: str
    #: The run that decided the status.
    evidence: str | None = None
    flags: tuple[ClaimFlag, ...] = ()

    @property
    def flagged(self) -> bool:
        return self.status in ("stale", "contradicted", "unsupported") or bool(self.flags)


class OpenCall(Struct, omit_defaults=True):
    call: ToolCall
    #: One for each of `call.runs`.
    running: list[Check] = []
    background: bool = False


class Shelf(Struct):
    """What was known when the changes were stashed."""

    checks: dict[str, Check]
    blockers: dict[str, Blocker]
    last_code_change: str


class Move(Struct):
    """A change to the plan, or an advance that was observed, with what had been spent by then."""

    kind: str
    text: str
    event: str
    timestamp: str
    tokens: int | None
    compactions: int


class Loop(Struct):
    signature: int
    #: The result at which it became one, and its call.
    event: str
    call: str
    times: int


class Delivery(Struct):
    sent: ContextInjected
    observed: ContextObserved | None = None
    observations: int = 0


class InitialContext(Struct):
    compiled: ContextCompiled
    #: By subagent; "" is the session itself.
    deliveries: dict[str, Delivery] = {}


class Session(Struct):
    """What belongs to one conversation."""

    goal: Evidence | None = None
    #: The latest prompts that were more than a nudge, the goal among them.
    requests: list[Evidence] = []
    plan: dict[str, PlanStep] = {}
    #: In a run of a skill, its state.
    skill_state: dict[str, Any] | None = None
    phase: Phase = "unknown"
    task_status: TaskStatus = "unknown"
    #: These three map a name to its event, oldest first.
    changed_files: dict[str, str] = {}
    relevant_files: dict[str, str] = {}
    working_set: dict[str, str] = {}
    claims: list[Claim] = []
    tokens: Tokens = Tokens()
    compactions: int = 0
    #: When it was given its opening prompt, and when it last acted.
    began: str = ""
    last_active: str = ""
    #: Its host has said so, and it has not been resumed.
    is_over: bool = False
    #: The latest of each source, and the latest of either that was an advance.
    plan_move: Move | None = None
    observed_move: Move | None = None
    advance: Move | None = None
    recent_calls: list[int] = []
    loops: list[Loop] = []
    #: Checks that ran again while they were current.
    reruns: int = 0
    rerun_seconds: float = 0.0
    last_rerun: str = ""
    briefs: int = 0
    #: The gist of the state when the latest brief was written.
    briefed: str = ""
    context: InitialContext | None = None
    #: What stands in for pruned outputs, and how many replies there were at the latest batch.
    stubs: dict[str, str] = {}
    last_batch: int = 0
    #: The states that the gate has acted on, and how often it has blocked since the last prompt.
    gated: list[str] = []
    blocks: int = 0
    last_prompt: str = ""
    #: The latest closing message, until the work goes on.
    closing: str = ""
    #: Entries of the working set about which an advisor has been asked.
    weighed: list[str] = []
    #: The latest change to something other than prose.
    last_code_change: str = ""
    #: The latest event behind which checks may have run unseen.
    last_hidden_checks: str = ""


class State(Session, kw_only=True):
    """The evidence, which belongs to the worktree, and the session that acted last."""

    #: The project's folder.
    root: str = "."
    session: str = ""
    #: The other sessions.
    parked: dict[str, Session] = {}
    #: These two are keyed by `Scope.key`, oldest first. The blocker of an error is keyed by its call.
    checks: dict[str, Check] = {}
    blockers: dict[str, Blocker] = {}
    closed_blockers: list[Blocker] = []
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
    shelf: Shelf | None = None
    last_snapshot: str = ""
    blind: bool = False
    last_event: str = ""

    def switch_to(self, session: str) -> None:
        if self.session:
            self.parked[self.session] = Session(*(getattr(self, name) for name in Session.__struct_fields__))
        self.take(self.parked.pop(session, Session()))
        self.session = session

    def seen_by(self, session: str) -> "State":
        """For reading only."""
        view = replace(self, parked=dict(self.parked))
        if session and session != view.session:
            view.switch_to(session)
            if view.blockers or view.task_status == "blocked":
                view.task_status = "blocked" if view.blockers else "in_progress"
        return view

    def part_of(self, session: str) -> Session:
        return self if session in ("", self.session) else self.parked.setdefault(session, Session())

    def take(self, session: Session) -> None:
        for name in Session.__struct_fields__:
            setattr(self, name, getattr(session, name))

    def latest_checks(self) -> list[Check]:
        """The latest run of each check, those still running included, oldest first."""
        latest = dict(self.checks)
        for open_call in self.open_calls.values():
            for check in open_call.running:
                key = check.run.scope.key
                if key not in latest or ordinal(latest[key].started) < ordinal(check.started):
                    latest.pop(key, None)
                    latest[key] = check
        return list(latest.values())
