"""Holds the number of tests in a supported claim against the runner's own."""

import re
from itertools import combinations

from msgspec.structs import replace

from stillgreen.core.checks.records import Check
from stillgreen.core.claims.changes import still_passes
from stillgreen.core.claims.findings import Finding
from stillgreen.core.claims.meaning import count_agrees
from stillgreen.core.claims.statement import Statement
from stillgreen.core.state import State
from stillgreen.util.patterns import lazy_pattern

_MAX_SUMMED_RUNS = 20
_WHOLE_SUITE = lazy_pattern(r"(?i)\b(?:full|whole|entire)\b")


def with_counts_checked(
    state: State, finding: Finding, statement: Statement, checks: list[Check], *, sentence: str, message: str
) -> Finding:
    """Return a finding with a flag for a count that is not the runner's."""
    evidence = finding.check
    if evidence is None or evidence.run.counts is None:
        return finding
    passed = _passed(evidence)

    if stated := statement.count:
        holding = [check for check in checks if check.run.counts and still_passes(state, check)]
        counts_a_part = stated < sum(map(_passed, holding)) and _may_count_a_part(
            statement, stated, passed, sentence, message
        )
        if not _is_a_runners_count(stated, holding) and not counts_a_part:
            why = f"it says {stated:,} tests, but `{evidence.run.command}` reported {passed:,} passed"
            if evidence.run.scope.partial and sum(check.run.scope.kind == "test" for check in checks) > 1:
                return replace(finding, status="unknown", why=why)  # it may add up runs that are no longer current
            finding = replace(finding, status="unsupported", why=why, flags=("count_mismatch",), alarm="wrong_count")
    return finding


def _is_a_runners_count(stated: int, checks: list[Check]) -> bool:
    """Say whether a number is that of one run, of two together, or of them all."""
    counts = [_passed(check) for check in checks]
    sums = {sum(counts), *map(sum, combinations(counts[:_MAX_SUMMED_RUNS], 2))}
    return stated in sums or any(count_agrees(stated, check) for check in checks)


def _passed(check: Check) -> int:
    return check.run.counts.passed if check.run.counts else 0


def _may_count_a_part(statement: Statement, stated: int, passed: int, sentence: str, message: str) -> bool:
    """Say whether a number that is too small may be that of some of the tests, such as the new ones."""
    if statement.extent == "part":
        return True
    if re.search(rf"(?i)(?:added|wrote) {stated}\b|\b{stated} new", message):
        return True
    is_half_at_most = stated * 2 <= passed
    return is_half_at_most and not _WHOLE_SUITE.search(sentence)
