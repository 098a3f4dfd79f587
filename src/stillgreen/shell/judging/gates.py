"""Options that part a run's exit status from its tests' summary.

A gate fails a run whose tests all passed, so the summary proves nothing unless the gate's report would have shown.
A waiver does the reverse: it makes the status 0 whatever became of the tests. Only what the command says is known
here. The same settings in a configuration file show only through what the runner prints.
"""

from msgspec import Struct

from stillgreen.shell.judging.attribution import CheckOutput
from stillgreen.shell.judging.output import SignalMatch
from stillgreen.util.text import contains_any


class _Gate(Struct, frozen=True):
    """One check beside the tests."""

    #: How the words that switch it on end, without any `=value`.
    options: tuple[str, ...]
    #: A line that it prints when it fails.
    failure: str
    #: Text that it prints no later than that line. Where a `tail` kept this, it kept the line too.
    landmarks: tuple[str, ...]


_GATES = (
    _Gate(("--cov", "--cov-fail-under"), "FAIL Required test coverage of 90%", ("TOTAL ", "Required test coverage")),
    _Gate(
        ("--coverage", "--coverage.enabled", "--collectCoverage", "--check-coverage", "-test-coverage", ":coverage"),
        "Coverage for lines (25%) does not meet global threshold",
        ("-|-", "TOTAL ", "Statements ", "end of coverage report"),
    ),
)
#: PHPUnit prints "OK" even when one of these fails the run. Each has the count in its tally that trips it.
_FAIL_ON = {
    "--fail-on-risky": "Risky: ",
    "--fail-on-skipped": "Skipped: ",
    "--fail-on-incomplete": "Incomplete: ",
    "--fail-on-warning": "Warnings: ",
    "--fail-on-deprecation": "Deprecations: ",
    "--fail-on-notice": "Notices: ",
}
#: With one of these, a run exits 0 though its tests failed.
_WAIVES_FAILURES = ("-Dmaven.test.failure.ignore", "-DtestFailureIgnore", "--fail-never", "-fn", "--ignore-exit-code")
#: With one of these, a run exits 0 though it found no test.
_WAIVES_TESTS = ("--passWithNoTests", "--pass-with-no-tests", "--suppress-no-test-exit-code", "--no-tests")


def gate_may_be_hidden(output: CheckOutput) -> bool:
    """Say whether the command sets a gate whose failure its filters could have dropped."""
    if output.spec.scope.kind != "test":
        return False
    options = _options(output)
    gates = [gate for gate in _GATES if any(option.endswith(gate.options) for option in options)]
    return not all(_would_show(gate, output) for gate in gates)


def tripped_gate(output: CheckOutput) -> SignalMatch | None:
    """Return the tally that fails the run under one of the command's options, if there is one."""
    counts = tuple(_FAIL_ON[option] for option in _options(output) if option in _FAIL_ON)
    return next((match for match in output.matches if match.counts and contains_any(match.line, counts)), None)


def waiver(output: CheckOutput) -> str:
    """Return the option under which a status of 0 is no pass, unless the output shows one; or ""."""
    return next((option for option in _options(output) if option in _WAIVES_FAILURES + _WAIVES_TESTS), "")


def _options(output: CheckOutput) -> list[str]:
    """Return the words of a check and of its wrappers, without their values, leaving out those that are set off."""
    return [word.partition("=")[0] for word in output.step.node.words if not word.endswith(("=false", "=fail"))]


def _would_show(gate: _Gate, output: CheckOutput) -> bool:
    output_filter = output.filter
    text = output.text
    if not (output_filter.shows_errors and output_filter.reaches_end(text)):
        return False
    if not output_filter.lets_through(gate.failure):
        return False
    return output_filter.shows_all(text) or contains_any(text, gate.landmarks)
