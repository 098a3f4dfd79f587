"""The part of the state that belongs to one conversation: its goal, plan, claims and spend."""

from typing import Any, Literal

from msgspec import Struct

from stillgreen.core.checks.records import Citation
from stillgreen.core.checks.scope import Kind
from stillgreen.core.events import (
    ClaimPlace,
    ContextCompiled,
    ContextInjected,
    ContextObserved,
    PlanStep,
    Tokens,
    ordinal,
)

Phase = Literal["unknown", "planning", "exploring", "editing", "testing", "debugging", "done"]
Work = Literal["unknown", "in_progress", "completed"]
TaskStatus = Literal["unknown", "in_progress", "blocked", "completed"]
ClaimStatus = Literal["supported", "stale", "contradicted", "unsupported", "unknown"]
ClaimFlag = Literal["count_mismatch", "fewer_tests"]
#: Why a claim is worth interrupting for. `docs/claims.md` has a row for each.
Alarm = Literal["failed", "changed", "not_run", "wrong_count", "test_removed", "false_excuse"]
Certification = Literal["match", "mismatch", "not_observed"]


class Claim(Struct, frozen=True, forbid_unknown_fields=True):
    """An agent's statement that a check passes, judged at the moment it was made."""

    kind: Kind
    text: str
    status: ClaimStatus
    why: str
    #: The closing message, or the result of the command that made the commit or the pull request.
    event: str
    timestamp: str
    #: The run that decided the status.
    evidence: str | None = None
    flags: tuple[ClaimFlag, ...] = ()
    #: Where it was made.
    place: ClaimPlace = "message"
    #: The gate acts on an alarm, and never on a note.
    alarm: Alarm | None = None
    notes: tuple[str, ...] = ()

    @property
    def flagged(self) -> bool:
        """Say whether the claim is worth a reader's attention."""
        return self.status in ("stale", "contradicted", "unsupported") or bool(self.flags)


class Move(Struct, forbid_unknown_fields=True):
    """A change to the plan, or an advance that was observed, with what had been spent by then."""

    kind: str
    text: str
    event: str
    timestamp: str
    tokens: int | None
    compactions: int


class Loop(Struct, forbid_unknown_fields=True):
    """One call that keeps giving the same result on the same files."""

    signature: int
    #: The result at which it became one, and its call.
    event: str
    call: str
    times: int


class Delivery(Struct, forbid_unknown_fields=True):
    """The initial context as it was sent to one agent, and what was then seen of it."""

    sent: ContextInjected
    observed: ContextObserved | None = None
    observations: int = 0


class InitialContext(Struct, forbid_unknown_fields=True):
    """The context that a session was given at its start."""

    compiled: ContextCompiled
    #: By subagent; "" is the session itself.
    deliveries: dict[str, Delivery] = {}


class Ending(Struct, forbid_unknown_fields=True):
    """How things stood when a session last ended a turn. Later sessions' work does not alter it."""

    status: TaskStatus
    standings: dict[str, str]
    #: The closing message.
    event: str


class SessionState(Struct, forbid_unknown_fields=True):
    """What belongs to one conversation."""

    #: The request that the work serves. `handlers.conversation` says which prompt that is.
    goal: Citation | None = None
    #: A prompt that asked for no work outright, and becomes the goal if it leads to an edit.
    possible_goal: Citation | None = None
    #: The latest prompts that were more than a "go on", the goal among them.
    requests: list[Citation] = []
    plan: dict[str, PlanStep] = {}
    #: In a run of a skill, its state.
    skill_state: dict[str, Any] | None = None
    phase: Phase = "unknown"
    #: How far it has come, blockers aside. `State.task_status` takes them into account.
    work: Work = "unknown"
    #: These three map a name to its event, oldest first.
    changed_files: dict[str, str] = {}
    relevant_files: dict[str, str] = {}
    working_set: dict[str, str] = {}
    #: The latest events at which a scan saw files change while none of the session's calls was under way.
    outside_changes: list[str] = []
    #: For a scanned file, the digests at which it is none of this session's work. See `own_work`.
    found_as: dict[str, tuple[str, ...]] = {}
    claims: list[Claim] = []
    #: The notes that belong to no claim.
    notes: list[Citation] = []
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
    #: The signatures of the latest results, in which a loop shows.
    recent_calls: list[int] = []
    loops: list[Loop] = []
    #: Checks that ran again while they were current.
    reruns: int = 0
    rerun_seconds: float = 0.0
    last_rerun: str = ""
    #: How many briefs it has been given.
    briefs: int = 0
    #: The digest of the state when the latest brief was written.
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
    ending: Ending | None = None
    #: Entries of the working set about which an advisor has been asked.
    weighed: list[str] = []
    #: The latest change to something other than prose.
    last_code_change: str = ""
    #: The latest event behind which checks may have run unseen.
    last_hidden_checks: str = ""
    #: Its start or its opening prompt, where its work begins; unless it carries on work that was not seen.
    first_event: str = ""
    has_unseen_past: bool = False
    #: The command of its latest install, if that failed.
    failed_install: Citation | None = None

    def claims_at(self, closing: str) -> list[Claim]:
        """List what stands claimed at a closing message: its own claims, and those of this turn's commits and PRs."""
        turn_start = ordinal(self.last_prompt)
        published = [claim for claim in self.claims if claim.place != "message" and ordinal(claim.event) > turn_start]
        return published + [claim for claim in self.claims if claim.event == closing]

    def has_edited(self, name: str) -> bool:
        """Say whether the latest change to a file, which is named from the root, came from one of its own calls."""
        return name in self.changed_files and self.changed_files[name] not in self.outside_changes

    def resume_work(self) -> None:
        """Note that the work goes on, so that an earlier closing message no longer stands."""
        self.work = "in_progress"
        self.closing = ""
