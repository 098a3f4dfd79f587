"""What an audit says of one session. These are the shapes of `audit --json`, and of the Python API."""

from typing import Any, Literal

from msgspec import Raw, Struct

from stillgreen.core.checks.materiality import weigh_changes
from stillgreen.core.checks.records import Blocker, Check, Citation, Resolution
from stillgreen.core.checks.scope import Kind
from stillgreen.core.checks.staleness import Freshness, Staleness
from stillgreen.core.checks.superseding import superseded_keys
from stillgreen.core.events import Basis, Category, CheckRun, Counts, PlanStep, Tokens, Verdict
from stillgreen.core.session import Claim, Phase, TaskStatus
from stillgreen.core.state import State
from stillgreen.reports.failures import FailureReport, TestChangeReport, report_failures, report_test_changes
from stillgreen.util.paths import relative

#: Once a report's later checks have named this many changed files between them, each earlier one names only a few.
MAX_NAMED_CHANGES = 20_000
_FEW_CHANGES = 10


class CheckRunReport(Struct, frozen=True, gc=False):
    """One run of a check."""

    kind: Kind
    command: str
    verdict: Verdict
    why: str
    counts: Counts | None
    event: str
    timestamp: str
    #: False where nothing was run: it was refused, did not start, or found no test. The verdict is then unknown.
    ran: bool = True
    #: What a `passed` or a `failed` rests on.
    basis: Basis | None = None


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
    #: These two are as in `CheckRunReport`.
    ran: bool = True
    basis: Basis | None = None
    #: Those of `changed` in which nothing changed that bears on this check: comments, layout or a formatter's work.
    cosmetic: list[str] = []
    #: It would be current, but for such changes.
    only_cosmetic: bool = False
    #: When it ended. None unless it passed or failed, and the history still has it.
    timestamp: str | None = None
    #: A later run took in all that it checked, so views leave it out.
    superseded: bool = False
    #: `changed` has only the latest of many files. See `MAX_NAMED_CHANGES`.
    abridged: bool = False


class BlockerReport(Struct, frozen=True, gc=False):
    """A failure that no later evidence has cleared, or one that has been closed."""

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
    #: Failed runs under other settings that were tried and left. They block nothing, but `--require` counts them.
    experiments: list[BlockerReport] = []
    #: So too for failures that were there before the work began, or that a person has dismissed.
    known: list[BlockerReport] = []
    #: Each test or check that fails now, with where its failure came from.
    failures: list[FailureReport] = []
    test_changes: list[TestChangeReport] = []
    claims: list[Claim]
    #: What is worth knowing, but is no alarm and belongs to no claim.
    notes: list[Citation] = []
    changed_files: list[str]
    relevant_files: list[str]
    #: For each of those files, the event that last changed it or else read it.
    file_events: dict[str, str]
    working_set: list[str]
    tokens: Tokens
    compactions: int


class SessionReport(StateReport, frozen=True, kw_only=True):
    """A recorded session: its final state, with every claim and every run of a check."""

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
        """List the claims that are worth a reader's attention."""
        return [claim for claim in self.claims if claim.flagged]


class AuditedSession(Struct, array_like=True):
    """What is read of one session, and cached."""

    report: SessionReport
    #: MessagePack: the four counts of tokens for each model reply, which lets a copied reply be counted once.
    replies: Raw


def report_state(
    state: State, *, checks_of: StateReport | None = None, failures_of: StateReport | None = None
) -> StateReport:
    """Describe a state, as the session that acted last sees it. Earlier reports may lend the parts that cost most."""
    from stillgreen.core.checks.proof import standings  # which a cached audit never needs

    root = state.root
    session = state.session
    return StateReport(
        project=root,
        goal=session.goal,
        plan=list(session.plan.values()),
        skill_state=session.skill_state,
        phase=session.phase,
        task_status=state.task_status,
        checks=checks_of.checks if checks_of else report_checks(state),
        standings=checks_of.standings if checks_of else standings(state),
        blockers=[_blocker(blocker, root) for blocker in state.worktree.blockers.values()],
        closed_blockers=[_blocker(blocker, root) for blocker in state.worktree.closed_blockers],
        experiments=[_blocker(blocker, root) for blocker in state.worktree.experiments.values()],
        known=[_blocker(blocker, root) for blocker in state.worktree.known.values()],
        failures=failures_of.failures if failures_of else report_failures(state),
        test_changes=report_test_changes(state),
        claims=list(session.claims),
        notes=list(session.notes),
        changed_files=sorted(session.changed_files),
        relevant_files=list(session.relevant_files),
        file_events=session.relevant_files | session.changed_files,
        working_set=list(dict.fromkeys(session.working_set.values())),
        tokens=session.tokens,
        compactions=session.compactions,
    )


def report_checks(state: State) -> list[CheckReport]:
    """Describe the latest run of each check, oldest first."""
    checks = state.worktree.latest_checks()
    times = {past.event: past.timestamp for past in state.worktree.history.runs}
    superseded = superseded_keys(state, checks)
    reports = []
    named = 0
    for check in reversed(checks):
        staleness = state.staleness(check, None if named < MAX_NAMED_CHANGES else _FEW_CHANGES)
        report = _check(state, check, staleness, times.get(check.event), check.run.scope.key in superseded)
        named += len(report.changed)
        reports.append(report)
    return reports[::-1]


def report_run(run: CheckRun, event: str, timestamp: str) -> CheckRunReport:
    """Describe one run of a check, which `event` gives and which started at `timestamp`."""
    return CheckRunReport(
        kind=run.scope.check_kind,
        command=run.command,
        verdict=run.verdict,
        why=run.why,
        counts=run.counts,
        event=event,
        timestamp=timestamp,
        ran=run.ran,
        basis=run.basis,
    )


def _check(state: State, check: Check, staleness: Staleness, timestamp: str | None, is_superseded: bool) -> CheckReport:
    run = check.run
    scope = run.scope
    weighed = weigh_changes(state, check, staleness)
    return CheckReport(
        kind=scope.check_kind,
        command=run.command,
        verdict=run.verdict,
        freshness=staleness.freshness,
        changed=list(staleness.changed),
        because=staleness.explain(),
        directory=relative(scope.directory, state.root),
        partial=scope.partial,
        counts=run.counts,
        failing=run.failing,
        tests_before=check.tests_before,
        event=check.event,
        ran=run.ran,
        basis=run.basis,
        cosmetic=list(weighed.cosmetic),
        only_cosmetic=weighed.is_only_cosmetic,
        timestamp=timestamp,
        superseded=is_superseded,
        abridged=staleness.is_abridged,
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
