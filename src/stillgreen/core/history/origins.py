"""Says where a failure came from, by setting its run beside the others that are kept.

The first of these that holds decides:

1. **Flaky.** The test also passed on the same content, with no install or the like between the two runs.
2. **New.** It was green on content that differs only by the session's work.
3. **Pre-existing.** It failed on content without that work, and has not been green since.
4. **New.** It was green earlier in the session, and something else has come in since, such as a merge.
5. **Unknown.** No run that is kept says. That is so too when the runs that would have said were pruned.
"""

from msgspec import Struct

from stillgreen.core.events import CheckRun, ordinal
from stillgreen.core.history.content import Changed, Work, changes_between, have_same_content, is_placed
from stillgreen.core.history.outcomes import CLEAN, Failed, Outcome, failures_in, outcome_in, tells_all
from stillgreen.core.history_records import Origin, PastRun
from stillgreen.core.state import State
from stillgreen.util.paths import relative

#: Someone has most likely mended such a cause by hand, where no hook saw it.
_MENDED_UNSEEN = ("dependency", "environment", "permissions")


class Failure(Struct, kw_only=True):
    """One failing test, or one failing check that names no test, with what the history says of it."""

    failed: Failed
    #: The result in which it last failed, and that run's entry unless it has been pruned.
    event: str
    latest: PastRun | None = None
    message: str = ""
    origin: Origin = "unknown"
    #: Whether it failed without the work of the session that acted last. It may have, and be new all the same,
    #: if an earlier session broke it. None where nothing says.
    predates_session: bool | None = None
    #: Whether a failure from before that work has also been seen with it.
    outlasts_work: bool = False
    #: The run that decided the origin.
    evidence: PastRun | None = None
    #: The latest run in which it was green, and how: `passed` by name, or `not_failed`.
    last_green: PastRun | None = None
    green_outcome: Outcome = "unknown"
    #: How the content of its failure differs from that of `last_green`.
    changes: list[Changed] = []
    is_dismissed: bool = False

    @property
    def test(self) -> str:
        """Return the test's name as its runner prints it, or "" for a whole check."""
        return self.failed.test

    @property
    def run(self) -> CheckRun:
        """Return the run in which it last failed."""
        return self.failed.run

    @property
    def is_known(self) -> bool:
        """Say whether it failed before the work began, or a person has dismissed it.

        A few lines of a linter's output cannot show that no fault has been added, so only a dismissal makes it known.
        """
        return self.is_dismissed or (self.origin == "pre-existing" and bool(self.test))


class Explainer:
    """Explains failures of one state, which must not change meanwhile. Tests that fail together share its work."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._history = state.worktree.history
        self._work = Work(state)
        self._changes: dict[tuple[str, int, int], list[Changed]] = {}
        self._absences: dict[tuple[int, str], bool] = {}

    def explain_run(self, run: CheckRun, event: str) -> list[Failure]:
        """Explain all that failed in a run, which the result `event` reported."""
        return [self.explain(failed, event) for failed in failures_in(run)]

    def explain(self, failed: Failed, event: str) -> Failure:
        """Explain one failure, as of the result `event`."""
        ruling = self._history.rulings.get(failed.key)
        failure = Failure(failed=failed, event=event, is_dismissed=ruling == "dismissed")
        failure.message = self._history.messages.get(failed.key, "")
        outcomes = [(past, outcome_in(past.run, failed)) for past in self._history.runs]
        reds = [past for past, outcome in outcomes if outcome == "failed"]
        greens = [(past, outcome) for past, outcome in outcomes if outcome in (*CLEAN, "not_run")]
        failure.latest = next((past for past in reversed(reds) if ordinal(past.event) <= ordinal(event)), None)
        if failure.latest:
            self._find_origin(failure, failure.latest, reds, [each for each in greens if not each[0].is_unplaced])
        if failure.origin in ("pre-existing", "unknown") and ruling == "new":
            failure.origin = "new"
        elif failure.origin == "unknown" and ruling == "known":
            failure.origin = "pre-existing"
        return failure

    def _find_origin(
        self, failure: Failure, latest: PastRun, reds: list[PastRun], greens: list[tuple[PastRun, Outcome]]
    ) -> None:
        if not latest.is_unplaced:
            for green, outcome in reversed(greens):
                if self._is_flaky(latest, green, outcome):
                    self._decide(failure, "flaky", green)
                    failure.last_green, failure.green_outcome = green, outcome
                    return
        earlier = [each for each in greens if ordinal(each[0].event) < ordinal(latest.event)]
        # A later green run counts only if it was made to see how things were without the work.
        later = [each for each in greens[len(earlier) :] if self._is_without_work(each[0], failure)]
        candidates = [*reversed(earlier), *reversed(later)]
        if not candidates:
            self._judge_by_failures(failure, reds, None)
            return
        by_work = next((each for each in candidates if self._differs_by_work(each[0], latest, failure)), None)
        green, outcome = by_work or candidates[0]
        failure.last_green, failure.green_outcome = green, outcome
        failure.changes = self._changes_between(green, latest) if is_placed(green) else self._uncommitted(latest)
        if by_work:
            self._decide(failure, "new", green, predates=False)
        else:
            self._judge_by_failures(failure, reds, green)

    def _judge_by_failures(self, failure: Failure, reds: list[PastRun], green: PastRun | None) -> None:
        """Judge a failure that the session's work alone is not seen to have caused."""
        since_green = [past for past in reds if green is None or ordinal(past.event) > ordinal(green.event)]
        baseline = next((past for past in since_green if self._is_without_work(past, failure)), None)
        was_green_in_session = green is not None and self._work.had_begun_by(green)
        if baseline and green is None and self._agents_added_failures(baseline):
            return  # this may be one of those, and no run names which they were
        if baseline and not (was_green_in_session and baseline is failure.latest):
            was_agents_doing = green is not None and self._was_edited_by_agent(green, baseline)
            self._decide(failure, "new" if was_agents_doing else "pre-existing", baseline, predates=True)
            failure.outlasts_work = not all(self._is_without_work(past, failure) for past in since_green)
        elif green and was_green_in_session:
            self._decide(failure, "new", green)

    def _agents_added_failures(self, red: PastRun) -> bool:
        """Say whether fewer of the same tests failed before agents' edits, in a run that did not name them all."""
        counts = red.run.counts
        for past in self._history.runs if counts else ():
            if past is red:
                break
            had_fewer = counts and past.run.counts and past.run.counts.failed < counts.failed
            is_comparable = past.run.scope.runs_same_tests_as(red.run.scope) and not tells_all(past.run)
            if had_fewer and is_comparable and self._was_edited_by_agent(past, red):
                return True
        return False

    def _decide(self, failure: Failure, origin: Origin, evidence: PastRun, *, predates: bool | None = None) -> None:
        failure.origin = origin
        failure.evidence = evidence
        failure.predates_session = predates

    def _is_flaky(self, red: PastRun, green: PastRun, outcome: Outcome) -> bool:
        if red.run.scope.kind != "test" or outcome not in CLEAN or red.run.category in _MENDED_UNSEEN:
            return False
        if outcome == "not_failed" and _skipped(green) > _skipped(red):
            return False  # it may be the one that was skipped
        return red.disturbances == green.disturbances and have_same_content(self._state, green, red)

    def _differs_by_work(self, green: PastRun, red: PastRun, failure: Failure) -> bool:
        if green.on_stash:
            return not self._is_without_work(red, failure)
        changes = self._changes_between(green, red)
        return bool(changes) and not red.on_stash and all(map(self._work.accounts_for, changes))

    def _was_edited_by_agent(self, green: PastRun, red: PastRun) -> bool:
        """Say whether all that changed between two runs was written by agents, as by a session before this one."""
        changes = self._changes_between(green, red) if is_placed(green) and is_placed(red) else []
        means = {author.means for changed in changes for author in changed.authors}
        return bool(means) and means <= {"edit", "command"}

    def _is_without_work(self, past: PastRun, failure: Failure) -> bool:
        key = (id(past), failure.failed.file)
        if key not in self._absences:
            self._absences[key] = self._work.is_absent_from(past, failure.failed.file)
        return self._absences[key]

    def _changes_between(self, green: PastRun, red: PastRun) -> list[Changed]:
        """List how the content of `red` differs from that of `green`, whichever came first."""
        key = (red.run.scope.key, green.position, red.position)
        if key not in self._changes:
            changes = changes_between(self._state, red.run, green.position, red.position)
            if green.position > red.position:
                changes = [self._work.undoing(changed) for changed in changes]
            packages = self._state.worktree.packages
            self._changes[key] = [each for each in changes if not packages.leaves_out(red.run.reach, each.name)]
        return self._changes[key]

    def _uncommitted(self, red: PastRun) -> list[Changed]:
        """List the session's work since its latest commit, which is what a stash takes away."""
        position = self._history.dropped_edits
        for edit in self._history.edits:
            if self._work.includes(edit) and ordinal(edit.event) > ordinal(red.last_commit):
                break
            position += 1
        return changes_between(self._state, red.run, min(position, red.position), red.position)


def current_failures(state: State) -> list[Failure]:
    """Explain what fails now: all that is open, what was dismissed, and what was flaky on the files as they are."""
    worktree = state.worktree
    explainer = Explainer(state)
    found: dict[str, Failure] = {}
    for blocker in worktree.open_failures():
        if blocker.run.scope.kind != "tool":
            failures = explainer.explain_run(blocker.run, blocker.event)
            found |= {each.failed.key: each for each in failures if each.failed.part.key not in blocker.passed_parts}
    history = worktree.history
    seen = set(found)
    for past in reversed(history.runs):
        is_on_present_files = past.fingerprint == history.fingerprint and is_placed(past)
        for failed in failures_in(past.run):
            is_dismissed = history.rulings.get(failed.key) == "dismissed"
            if failed.key in seen or not (is_dismissed or is_on_present_files):
                continue
            seen.add(failed.key)
            failure = explainer.explain(failed, past.event)
            is_flaky = failure.origin == "flaky"
            if is_dismissed or (is_flaky and not changes_between(state, past.run, past.position, history.position)):
                found[failed.key] = failure
    return list(found.values())


def is_new_test(state: State, failure: Failure) -> bool:
    """Say whether a test did not run when it was last green, or was in a file that did not exist then."""
    name = relative(failure.failed.file, state.root)
    was_created = any(changed.name == name and changed.before == "" for changed in failure.changes)
    return failure.green_outcome == "not_run" or was_created


def _skipped(past: PastRun) -> int:
    return past.run.counts.skipped if past.run.counts else 0
