"""A run's counts of tests, in words."""

from stillgreen.core.events import Counts


def describe_counts(counts: Counts | None) -> str:
    """List how many tests failed, passed and were skipped, leaving out each zero."""
    if not counts:
        return ""
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {name}" for name, number in numbers.items() if number)
