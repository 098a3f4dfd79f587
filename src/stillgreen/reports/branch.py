"""What was verified on a branch, by all sessions and hosts. These are the shapes of `report --json`."""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.coverage import unreached_packages
from stillgreen.core.checks.path_kinds import is_likely_prose
from stillgreen.core.checks.proof import standings
from stillgreen.core.checks.records import Check
from stillgreen.core.claims.open_alarms import open_alarms
from stillgreen.core.session import Claim
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.state import State
from stillgreen.errors import InputError
from stillgreen.reports.failures import FailureReport, TestChangeReport, report_failures, report_test_changes
from stillgreen.reports.session import CheckReport, report_checks
from stillgreen.reports.status import report_problems
from stillgreen.sources.commits import compare, shown_name
from stillgreen.sources.worktrees import synced
from stillgreen.util.paths import inside, resolve
from stillgreen.util.redact import redact
from stillgreen.util.times import seconds_of
from stillgreen.worktree.commits import Commit, changed_between, commit_named, find_commit, fork_point, usual_base


class OpenAlarm(Struct, frozen=True):
    """An alarm that nothing has settled, and the session whose claim raised it."""

    host: str
    session: str
    claim: Claim


class Report(Struct, frozen=True, kw_only=True):
    """What `report` shows."""

    #: The id and the subject of `HEAD`.
    commit: str
    subject: str
    #: The branch that it is compared with, and the latest commit that the two share. None if there is no such branch.
    base: str | None
    fork_point: str | None
    #: The latest tests, or with none the latest other checks, ran on this commit's files. They may have failed.
    tested_as_committed: bool
    #: The files on disk that are not in the commit, and the others that differ from it.
    not_added: list[str]
    uncommitted: list[str]
    #: As `status` has them: beside the files on disk.
    checks: list[CheckReport]
    #: The same, beside the commit's files. The standings and the failures are the commit's too.
    checks_on_commit: list[CheckReport]
    standings: dict[str, str]
    failures: list[FailureReport]
    #: The branch's changed packages, or outside a workspace its changed code files, that no current run has checked.
    unchecked: list[str]
    test_changes: list[TestChangeReport]
    alarms: list[OpenAlarm]
    problems: list[str]


def report(root: str, base: str | None = None) -> Report:
    """Report on `HEAD`, and on the work since it left the branch `base`. Raises InputError."""
    head = find_commit(root, "HEAD")
    if head is None:
        raise InputError(f"A report is about a commit, and {root} has none. `stillgreen status` needs none.")
    base = base or usual_base(root)
    fork = _fork_from(root, base, head) if base else None
    with synced(root, graded=True) as tracker:
        views = [tracker.journaled.seen_by(key) for key in tracker.journaled.sessions()]
        state = tracker.journaled.state
        index = tracker.changes.scanned
    committed = compare(state, index, head, tracker.settings)

    # On the base branch itself nothing marks where the work began, so all that is on record counts.
    has_own_commits = fork is not None and fork.id != head.id
    began = fork.seconds if fork and has_own_commits else 0
    changed = [*committed.not_added, *committed.differing]
    if fork and has_own_commits:
        changed += map(shown_name, changed_between(root, fork, head))
    else:
        changed += [name for view in views for name in view.session.changed_files]

    checks_on_commit = _since(began, report_checks(committed.state))
    return Report(
        commit=head.id,
        subject=redact(head.subject),
        base=base and redact(base),
        fork_point=fork.id if fork else None,
        tested_as_committed=_was_tested(committed.state),
        not_added=committed.not_added,
        uncommitted=committed.differing,
        checks=_since(began, report_checks(state)),
        checks_on_commit=checks_on_commit,
        standings=standings(committed.state),
        failures=report_failures(committed.state),
        unchecked=_unchecked(committed.state, [name for name in changed if name not in committed.not_added]),
        test_changes=[change for change in report_test_changes(state) if set(change.files) & set(changed)],
        alarms=[
            alarm for view in reversed(views) for alarm in _alarms(view) if _is_after(began, alarm.claim.timestamp)
        ],
        problems=report_problems(state),
    )


def _fork_from(root: str, base: str, head: Commit) -> Commit:
    fork = fork_point(root, commit_named(root, base), head)
    if fork is None:
        raise InputError(f"HEAD shares no commit with {base!r}. Name another branch with --base.")
    return fork


def _since(began: int, checks: list[CheckReport]) -> list[CheckReport]:
    """Leave out the checks that are superseded, and those that went stale before the branch began."""
    shown = [check for check in checks if not check.superseded]
    return [check for check in shown if check.freshness == "current" or _is_after(began, check.timestamp)]


def _is_after(began: int, timestamp: str | None) -> bool:
    moment = seconds_of(timestamp or "")
    return moment is None or moment >= began


def _decided(state: State) -> list[Check]:
    """List the checks that passed or failed in this checkout."""
    checks = state.worktree.checks.values()
    return [check for check in checks if check.run.verdict in ("passed", "failed") and not check.run.checkout]


def _was_tested(state: State) -> bool:
    """Say whether the latest tests are current. Unfiltered ones decide where there are any, folder by folder."""
    checks = _decided(state)
    tests = [check for check in checks if check.run.scope.kind == "test"] or checks
    widest = [check for check in tests if not check.run.scope.partial] or tests[-1:]
    latest = {(check.run.scope.kind, check.run.scope.directory): check for check in widest}
    return bool(latest) and all(state.freshness(check) == "current" for check in latest.values())


def _unchecked(state: State, changed: list[str]) -> list[str]:
    code = sorted({name for name in changed if not is_likely_prose(name)})
    if state.worktree.packages.present:
        return unreached_packages(_as_if_passed(state), "test", code)
    current = [check for check in _decided(state) if state.freshness(check) == "current"]
    return [name for name in code if not any(_has_checked(state, check, name) for check in current)]


def _as_if_passed(state: State) -> State:
    """Return a view, for reading only, in which no check failed. A package whose tests failed has been checked."""
    checks = {
        check.run.scope.key: replace(check, run=replace(check.run, verdict="passed")) for check in _decided(state)
    }
    return replace(state, worktree=replace(state.worktree, checks=checks))


def _has_checked(state: State, check: Check, name: str) -> bool:
    path = resolve(state.root, name)
    return inside(path, check.run.scope.directory) and check.run.inputs(state.root).includes(path, state.root)


def _alarms(view: State) -> list[OpenAlarm]:
    host, session = split_session_key(view.session_key)
    return [OpenAlarm(host, session, claim) for claim in open_alarms(view)]
