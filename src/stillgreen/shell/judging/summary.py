"""Adds up the lines that one check printed."""

from msgspec import Struct

from stillgreen.core.events import Counts
from stillgreen.shell.judging.output import SignalMatch
from stillgreen.shell.signals import FORMATS
from stillgreen.util.redact import redact

_MAX_FAILING = 50


class Summary(Struct):
    """What a check's own lines say."""

    failures: list[SignalMatch] = []
    #: The last line that reports a pass, unless something was started after it.
    passed: SignalMatch | None = None
    #: Runners spoke, and only to say that they ran nothing.
    empty: bool = False
    #: The line that says that it was cut short, or "".
    stopped: str = ""
    counts: Counts | None = None
    #: The failing tests, and the files that they are in.
    names: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


def summarise(matches: list[SignalMatch]) -> Summary:
    """Add up one check's lines, which must be in the order in which they were printed."""
    summary = Summary()
    if not matches:
        return summary
    for match in matches:
        if match.meaning == "failed":
            summary.failures.append(match)
        elif match.meaning == "passed":
            summary.passed = match
        elif match.meaning == "started":
            summary.passed = None
        elif match.meaning == "stopped":
            summary.stopped = match.line.strip("! ")

    tallies = list({match.at: match for match in matches if match.counts}.values())  # one for each line
    counts = _total(tallies)
    counted_nothing = counts is not None and not (counts.passed or counts.failed)
    # "0 fail" alone gives no total, so it does not show that nothing ran.
    counted_passes = any("passed" in tally.groups or "total" in tally.groups for tally in tallies)
    summary.empty = (counted_nothing and counted_passes) or _says_nothing_ran(matches, summary.passed)
    if summary.empty or not counted_nothing:
        summary.counts = counts

    if names := _distinct(matches, "name"):
        summary.names = tuple(redact("\n".join(names)).split("\n"))
    summary.files = _distinct(matches, "file")
    return summary


def _says_nothing_ran(matches: list[SignalMatch], last_pass: SignalMatch | None) -> bool:
    """Say whether a line reports that nothing ran, and no other line shows that something did."""
    meanings = {match.meaning for match in matches}
    if "empty" not in meanings:
        return False
    if "passed" not in meanings:
        return True
    # A build system reports its own success whether or not it found tests.
    only_build_passed = last_pass is not None and FORMATS[last_pass.format].kind is None
    return only_build_passed and not any(match.counts or "ran" in match.groups for match in matches)


def _distinct(matches: list[SignalMatch], group: str) -> tuple[str, ...]:
    values = dict.fromkeys([match.groups[group] for match in matches if group in match.groups])
    return tuple(values)[:_MAX_FAILING]


def _total(tallies: list[SignalMatch]) -> Counts | None:
    """Return the sum of the tallies, counting each test once."""
    if not tallies:
        return None
    last = tallies[-1]
    if last.format == "xctest":  # it repeats its totals for each enclosing suite
        outermost = next((tally for tally in reversed(tallies) if tally.meaning != "empty"), last)
        return outermost.counts
    all_counts = [tally.counts for tally in tallies if tally.counts]
    if tallies[0].format == "tox" or (last.format == "pytest" and len(set(all_counts)) == 1):
        all_counts = all_counts[-1:]  # the same suite, once for each interpreter
    passed = sum(counts.passed for counts in all_counts)
    failed = sum(counts.failed for counts in all_counts)
    skipped = sum(counts.skipped for counts in all_counts)
    if last.format == "unittest":  # its total comes a line before its failures
        passed = max(0, passed - failed - skipped)
    return Counts(passed, failed, skipped)
