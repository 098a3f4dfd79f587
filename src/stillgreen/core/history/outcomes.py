"""What became of one test in one run.

A runner names the tests that fail, and seldom those that pass. So a test that a run does not name has `not_failed`
there only if the run took it in, went to its end, and named all that did fail. That is less than a pass, since the
test may not have existed yet, or may have been skipped.
"""

from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.clearing import would_run
from stillgreen.core.checks.failed_parts import Part, part_named
from stillgreen.core.checks.scope import is_as_strict
from stillgreen.core.events import CheckRun
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

#: `not_run` is for a test that a full report of the run does not have.
Outcome = Literal["failed", "passed", "not_failed", "skipped", "not_run", "unknown"]
#: The outcomes that count as green.
CLEAN: tuple[Outcome, ...] = ("passed", "not_failed")
#: In place of a test's name, for a failure that names no test, such as a linter's.
WHOLE_CHECK = ""

#: How long something took, which differs from one run to the next.
TIMING = lazy_pattern(r"\b\d[\d.]{0,12} ?m?s\b")


class Failed(Struct, frozen=True):
    """A test, or a whole check, with a run in which it failed. The run says where it is and how it is run."""

    test: str
    run: CheckRun

    @property
    def key(self) -> str:
        """Return the name under which the history remembers it."""
        return failure_key(self.run, self.test)

    @property
    def part(self) -> Part:
        """Return its place in its run."""
        return part_named(self.run, self.test)

    @property
    def file(self) -> str:
        """Return the full path of the test's file, or "" if the runner did not tell."""
        files = self.run.failing_files
        file = self.part.file or (files[0] if len(files) == 1 and not files[0].endswith("_test.go") else "")
        return resolve(self.run.scope.directory, file) if file and self.test else ""


def failures_in(run: CheckRun) -> list[Failed]:
    """List what failed in a run: each test that it names, or else the check as a whole."""
    if run.verdict != "failed":
        return []
    return [Failed(test, run) for test in run.failing or (WHOLE_CHECK,)]


def failure_key(run: CheckRun, test: str) -> str:
    """Name a failure so that it is the same in a wider or narrower run. One with no test goes by its output."""
    if test:
        return f"{run.scope.directory} {' '.join(run.scope.variant)}: {test}"
    return f"{run.scope.key}: {TIMING.sub('', ' '.join(run.output))}"


def tells_all(run: CheckRun) -> bool:
    """Say whether nothing in a run can have failed, or have been left out after a failure, but what it names."""
    if run.verdict == "passed":
        return True
    return bool(run.failing) and run.names_every_failure and not (run.tests and run.tests.may_hide_more)


def outcome_in(run: CheckRun, failed: Failed) -> Outcome:
    """Say what became, in `run`, of something that failed in another run or in that one."""
    if run.scope.kind != failed.run.scope.kind or run.checkout != failed.run.checkout:
        return "unknown"
    test = failed.test
    if not test:
        return _outcome_of_check(run, failed)
    if _share_names(run, failed.run):
        if test in run.failing:
            return "failed"
        if run.tests and (outcome := _named_outcome(run, failed)):
            return outcome
    elif run.verdict != "passed":
        return "unknown"  # it may have failed there under another name
    if not tells_all(run) or _is_within_failure(run, failed):
        return "unknown"
    return "not_failed" if would_run(run, failed.run, failed.part) else "unknown"


def _share_names(one: CheckRun, other: CheckRun) -> bool:
    return (one.scope.directory, one.scope.variant) == (other.scope.directory, other.scope.variant)


def _outcome_of_check(run: CheckRun, failed: Failed) -> Outcome:
    if run.verdict == "passed":
        return "passed" if would_run(run, failed.run, None) else "unknown"
    # Another output may be another fault, and so may an output that was hidden.
    is_same = run is failed.run or (bool(run.output) and failure_key(run, WHOLE_CHECK) == failed.key)
    return "failed" if is_same else "unknown"


def _named_outcome(run: CheckRun, failed: Failed) -> Outcome | None:
    assert run.tests is not None
    if failed.test in run.tests.passed:
        return "passed" if is_as_strict(run.scope, failed.run.scope) else "unknown"
    if failed.test in run.tests.skipped:
        return "skipped"
    if failed.test in run.tests.not_in_report:
        return "not_run" if would_run(run, failed.run, failed.part) else "unknown"
    return None


def _is_within_failure(run: CheckRun, failed: Failed) -> bool:
    """Say whether the test's whole file or its parent failed, as it does when it cannot be loaded."""
    if any(failed.test.startswith((f"{name}::", f"{name}/")) for name in run.failing):
        return True
    file = failed.part.file
    return file in run.failing_files and not any(name.startswith(file) for name in run.failing)
