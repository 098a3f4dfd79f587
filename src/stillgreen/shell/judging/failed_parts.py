"""Notes on a run what a later, narrower run needs in order to clear its failure."""

from stillgreen.core.events import CheckRun
from stillgreen.core.named_tests import MAX_NAMED_FAILURES
from stillgreen.shell.host_text import SHORTENED_HINTS
from stillgreen.shell.judging.attribution import CheckOutput
from stillgreen.shell.judging.summary import Summary
from stillgreen.util.redact import redact_names
from stillgreen.util.text import contains_any

_MAX_PACKAGES = 64


def note_packages(run: CheckRun, output: CheckOutput) -> None:
    """Give a run of Go's tests the packages that it reported on. A plain, whole pass needs no list."""
    is_whole_pass = run.verdict == "passed" and not (run.scope.partial or run.scope.task)
    if is_whole_pass or run.verdict == "unknown" or output.crowded:
        return
    passed: list[str] = []
    failed: list[str] = []
    for match in output.matches:
        if match.format == "go-test" and "package" in match.groups:
            (passed if match.meaning == "passed" else failed).append(match.groups["package"])
    run.passed_packages = _distinct([package for package in passed if package not in failed])[:_MAX_PACKAGES]
    run.failed_packages = _distinct(failed)[:MAX_NAMED_FAILURES]


def names_every_failure(run: CheckRun, output: CheckOutput, summary: Summary, *, is_cut: bool) -> bool:
    """Say whether the tests, files and packages that a failed run names are all that failed."""
    longest = max(len(run.failing), len(run.failing_files), len(run.failed_packages))
    if run.verdict != "failed" or is_cut or output.crowded or not 0 < longest < MAX_NAMED_FAILURES:
        return False
    counts = summary.counts
    if counts and len(run.failing) >= counts.failed > 0:
        return True
    # Jest may not name a test, but always names its file. Any other runner that counts must name each test.
    if counts and not all(match.format == "jest" for match in summary.failures if "file" in match.groups):
        return False
    if counts and not run.failing_files:
        return False
    is_unfiltered = output.filter.shows_all(output.text) and not output.filter.greps
    return is_unfiltered and not contains_any(output.text, SHORTENED_HINTS)


def _distinct(names: list[str]) -> tuple[str, ...]:
    return redact_names(tuple(dict.fromkeys(filter(None, names))))
