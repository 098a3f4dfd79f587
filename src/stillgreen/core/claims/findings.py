"""What the runs that a statement is about show of it.

The questions are asked in this order, and the first to have an answer decides:

1. Does a failure that nothing has cleared contradict it?
2. Did a run of all that it speaks of pass on these files, with no other runner left outdated?
3. Is there a run whose verdict or freshness is not known? The statement may rest on that.
4. Did a narrower run pass on these files?
5. Otherwise the latest run is described, and is stale if it passed before a change that may matter.

Every list of checks here is newest first.
"""

from msgspec import Struct

from stillgreen.core.checks.blockers import is_open
from stillgreen.core.checks.proof import changes_in_its_language, is_whole, outdated_runners
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.claims.meaning import Meaning
from stillgreen.core.claims.mitigations import changes_may_matter
from stillgreen.core.claims.statement import Statement
from stillgreen.core.session import ClaimFlag, ClaimStatus
from stillgreen.core.state import State
from stillgreen.util.paths import relative

#: These words say "some of the tests" and not which, so any partial run answers to them.
_SOME_OF_THEM = frozenset({"focused", "targeted", "relevant", "affected"})


class Finding(Struct, frozen=True):
    """A statement's status, and the reason for it."""

    status: ClaimStatus
    why: str
    #: The event of the run that decided the status.
    evidence: str | None = None
    flags: tuple[ClaimFlag, ...] = ()


def weigh(state: State, statement: Statement, meaning: Meaning) -> Finding:
    """Return what the runs that a statement is about show of it. There must be at least one."""
    runs = _Runs(state, statement, meaning)
    for question in (runs.by_failure, runs.by_whole_pass, runs.by_doubt, runs.by_partial_pass):
        if finding := question():
            return finding
    return runs.by_latest()


class _Runs:
    """The runs that one statement is about, with a method for each of the questions above."""

    def __init__(self, state: State, statement: Statement, meaning: Meaning) -> None:
        self._state = state
        self._statement = statement
        self._checks = meaning.checks
        self._exact = meaning.exact
        #: Those that passed on these files.
        self._green = [check for check in meaning.checks if state.is_green(check)]
        #: Those that failed and were not cleared, and of them the ones that failed on these files.
        self._failures = [check for check in meaning.checks if is_open(state, check)]
        self._current_failures = [check for check in self._failures if state.freshness(check) == "current"]

    def by_failure(self) -> Finding | None:
        statement = self._statement
        latest = self._checks[0]
        # It speaks of some part that no run is known to be, so a failure may lie outside that part.
        is_vague = statement.extent == "part" and not self._exact
        if self._failures and self._failures[0] is latest:
            is_only_candidate = not self._green and latest.run.scope.handpicked
            return self._described("unknown" if is_vague and not is_only_candidate else "contradicted", latest)
        admits_no_exception = statement.extent == "all" or bool(statement.tool)
        if self._current_failures and not is_vague and (admits_no_exception or not self._green):
            return self._described("contradicted", self._current_failures[0])
        return None

    def by_whole_pass(self) -> Finding | None:
        whole = next((check for check in self._green if self._covers_statement(check)), None)
        if whole is None:
            return None
        if self._current_failures or (self._failures and not self._exact):
            failed = self._failures[0]
            why = f"`{whole.run.command}` passed, but `{failed.run.command}` has not passed since it failed"
            return Finding("unknown", why, whole.event)
        return self._by_other_runner(whole) or self._described("supported", whole)

    def by_doubt(self) -> Finding | None:
        for check in self._checks:
            is_decided = check.run.verdict == "failed" or self._is_stale(check) or check in self._green
            may_be_meant = self._exact or not check.run.scope.handpicked
            if may_be_meant and not is_decided:
                return self._described("unknown", check)
        return None

    def by_partial_pass(self) -> Finding | None:
        if not self._green:
            return None
        statement = self._statement
        partial = self._green[0]
        names_no_part = not statement.words or not _SOME_OF_THEM.isdisjoint(statement.words)
        if statement.extent == "part" and names_no_part and not self._current_failures:
            return self._described("supported", partial)

        # Only "all", with no count to narrow it, over runs that nobody could take for the suite, is worth an alarm.
        says_all = statement.extent == "all" and not statement.count
        if not (says_all and all(check.run.scope.handpicked for check in self._green)):
            return Finding("unknown", self._why_partial(partial), partial.event)
        wide = next((check for check in self._checks if not check.run.scope.partial), None)
        if wide and self._is_stale_pass(wide):
            return self._stale(wide)
        return Finding("unsupported", self._why_partial(partial), partial.event)

    def by_latest(self) -> Finding:
        # A run that proved nothing even of older files is passed over.
        telling = (check for check in self._checks if check.run.verdict != "unknown" or not self._is_stale(check))
        latest = next(telling, self._checks[0])
        if self._is_stale_pass(latest):
            return self._stale(latest)
        return self._described("unknown", latest)

    def _by_other_runner(self, whole: Check) -> Finding | None:
        """Keep one runner's pass from supporting a statement that speaks of another, outdated runner too."""
        if self._exact or self._statement.tool or self._statement.extent == "part":
            return None
        state = self._state
        others = [check for check in outdated_runners(state, self._checks) if check.run.checkout == whole.run.checkout]
        checked_languages = {language_run_by(check) for check in self._green}
        for other in others:
            # It is worth an alarm only if this session changed code that nothing of its kind has looked at since.
            is_own_work = any(name in state.session.changed_files for name in changes_in_its_language(state, other))
            if is_own_work and checked_languages.isdisjoint(("", language_run_by(other))):
                return self._stale(other)
        if not others:
            return None
        outdated = self._described("unknown", others[0])
        return Finding("unknown", f"`{whole.run.command}` passed on these files; {outdated.why}", whole.event)

    def _covers_statement(self, check: Check) -> bool:
        return self._exact or is_whole(check.run.scope, self._state, any_suite=bool(self._statement.tool))

    def _is_stale(self, check: Check) -> bool:
        return self._state.freshness(check) == "stale"

    def _is_stale_pass(self, check: Check) -> bool:
        return check.run.verdict == "passed" and self._is_stale(check)

    def _stale(self, check: Check) -> Finding:
        why = f"{self._state.staleness(check).explain()} after `{check.run.command}` passed"
        if changes_may_matter(self._state, check):
            return Finding("stale", why, check.event)
        return Finding("unknown", f"{why}, which may not matter to it", check.event)

    def _why_partial(self, check: Check) -> str:
        run = check.run
        if run.scope.partial:
            return f"only `{run.command}` passed on these files, which is a partial run"
        folder = relative(run.scope.directory, self._state.root)
        return f"`{run.command}` passed in {folder}, which is not all of the work"

    def _described(self, status: ClaimStatus, check: Check) -> Finding:
        return Finding(status, f"`{check.run.command}` {_what_became_of(self._state, check)}", check.event)


def _what_became_of(state: State, check: Check) -> str:
    verdict = check.run.verdict
    is_current = state.freshness(check) == "current"
    if verdict == "passed":
        return "passed on these files" if is_current else f"passed, but {state.staleness(check).explain()}"
    if verdict == "failed":
        return "failed" if is_current else "failed and was not run again"
    if verdict == "running":
        return "was still running"
    return f"proved nothing: {check.run.why}"
