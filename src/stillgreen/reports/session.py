"""What an audit says of one session. These are the shapes of `audit --json`, and of the Python API."""

from typing import Any, Literal

from msgspec import Struct

from stillgreen.core.checks.records import Blocker, Check, Citation, Resolution
from stillgreen.core.checks.scope import Kind
from stillgreen.core.checks.staleness import Freshness
from stillgreen.core.events import Category, CheckRun, Counts, PlanStep, Tokens, Verdict
from stillgreen.core.session import Claim, Phase
from stillgreen.core.state import State, TaskStatus
from stillgreen.util.paths import relative


class CheckRunReport(Struct, frozen=True, gc=False):
    """One run of a check."""

    kind: Kind
    command: str
    verdict: Verdict
    why: str
    counts: Counts | None
    event: str
    timestamp: str


class CheckReport(Struct, frozen=True, gc=False):
    """The latest run of a check, and whether it still describes the files."""

    kind: Kind
    command: str
    verdict: Verdict
    freshness: Freshness
    changed: list[str]
    #: Why it is not current; "" if it is.
    because: str
    directory: str
    partial: bool
    counts: Counts | None
    failing: tuple[str, ...]
    #: How many tests the failure before this pass had, if the pass had fewer.
    tests_before: int | None
    event: str


class BlockerReport(Struct, frozen=True, gc=False):
    #: "tool" for an error that an advisor takes to block the goal.
    kind: Kind | Literal["tool"]
    command: str
    category: Category
    directory: str
    failing: tuple[str, ...]
    output: tuple[str, ...]
    repeats: int
    #: The events of its earliest and its latest failure.
    opened: str
    event: str
    #: How and by which event it was closed; None while it is open.
    resolution: Resolution | None
    closed: str | None
    #: Why it was dismissed.
    reason: str | None


class StateReport(Struct, frozen=True, kw_only=True):
    """A state as it is shown and exported."""

    project: str
    goal: Citation | None
    plan: list[PlanStep]
    #: For a run of a skill, its state.
    skill_state: dict[str, Any] | None
    phase: Phase
    task_status: TaskStatus
    checks: list[CheckReport]
    #: For each kind that has run: passed (whole and current), partial, stale, failed, unknown, running.
    standings: dict[str, str]
    blockers: list[BlockerReport]
    closed_blockers: list[BlockerReport]
    claims: list[Claim]
    changed_files: list[str]
    relevant_files: list[str]
    #: For each of those files, the event that last changed it or else read it.
    file_events: dict[str, str]
    working_set: list[str]
    tokens: Tokens
    compactions: int


class SessionReport(StateReport, frozen=True, kw_only=True):
    host: str
    id: str
    path: str
    subagents: list[str]
    started: str | None
    ended: str | None
    check_runs: list[CheckRunReport]
    skipped_lines: int

    @property
    def flagged_claims(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.flagged]


def report_state(state: State) -> StateReport:
    from stillgreen.core.checks.proof import standings  # which a cached audit never needs

    root = state.root
    return StateReport(
        project=root,
        goal=state.session.goal,
        plan=list(state.session.plan.values()),
        skill_state=state.session.skill_state,
        phase=state.session.phase,
        task_status=state.task_status,
        checks=[_check(state, check) for check in state.worktree.latest_checks()],
        standings=standings(state),
        blockers=[_blocker(blocker, root) for blocker in state.worktree.blockers.values()],
        closed_blockers=[_blocker(blocker, root) for blocker in state.worktree.closed_blockers],
        claims=list(state.session.claims),
        changed_files=sorted(state.session.changed_files),
        relevant_files=list(state.session.relevant_files),
        file_events=state.session.relevant_files | state.session.changed_files,
        working_set=list(dict.fromkeys(state.session.working_set.values())),
        tokens=state.session.tokens,
        compactions=state.session.compactions,
    )


def report_run(run: CheckRun, event: str, timestamp: str) -> CheckRunReport:
    return CheckRunReport(run.scope.check_kind, run.command, run.verdict, run.why, run.counts, event, timestamp)


def _check(state: State, check: Check) -> CheckReport:
    root = state.root
    run, scope = check.run, check.run.scope
    return CheckReport(
        kind=scope.check_kind,
        command=run.command,
        verdict=run.verdict,
        freshness=state.freshness(check),
        changed=list(state.staleness(check).changed),
        because=state.staleness(check).explain(),
        directory=relative(scope.directory, root),
        partial=scope.partial,
        counts=run.counts,
        failing=run.failing,
        tests_before=check.tests_before,
        event=check.event,
    )


def _blocker(blocker: Blocker, root: str) -> BlockerReport:
    run = blocker.run
    return BlockerReport(
        kind=run.scope.kind,
        command=run.command,
        category=blocker.category,
        directory=relative(run.scope.directory, root),
        failing=run.failing,
        output=run.output,
        repeats=blocker.repeats,
        opened=blocker.opened,
        event=blocker.event,
        resolution=blocker.resolution,
        closed=blocker.closed or None,
        reason=blocker.reason or None,
    )
