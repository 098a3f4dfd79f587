"""Holds the number of tests in a supported claim against the runner's own."""

import re

from msgspec.structs import replace

from stillgreen.core.checks.records import Check
from stillgreen.core.claims.findings import Finding
from stillgreen.core.claims.meaning import count_agrees
from stillgreen.core.claims.statement import Statement
from stillgreen.core.state import State

_WHOLE_SUITE = re.compile(r"(?i)\b(?:full|whole|entire)\b")


def with_counts_checked(
    state: State, finding: Finding, statement: Statement, checks: list[Check], *, sentence: str, message: str
) -> Finding:
    """Return a finding with flags for a count that is not the runner's, and for tests gone since a failure."""
    green = [check for check in checks if check.run.counts and state.is_green(check)]
    evidence = next((check for check in green if check.event == finding.evidence), None)
    if evidence is None:
        return finding
    passed = _passed(evidence)

    if stated := statement.count:
        together = sum(map(_passed, green))
        agrees = stated == together or any(count_agrees(stated, check) for check in green)
        counts_a_part = stated < together and _may_count_a_part(statement, stated, passed, sentence, message)
        if not agrees and not counts_a_part:
            why = f"it says {stated:,} tests, but `{evidence.run.command}` reported {passed:,} passed"
            finding = replace(finding, status="unsupported", why=why, flags=("count_mismatch",))
    if evidence.tests_before:
        why = f"{finding.why}, with {passed:,} tests where the failing run before it had {evidence.tests_before:,}"
        finding = replace(finding, why=why, flags=(*finding.flags, "fewer_tests"))
    return finding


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
