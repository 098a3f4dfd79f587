"""Adds up the lines that one check printed."""

import re

from msgspec import Struct

from stillgreen.core.events import Counts
from stillgreen.core.named_tests import MAX_NAMED_FAILURES
from stillgreen.shell.judging.output import SignalMatch, compiled
from stillgreen.shell.signals import FORMATS, Meaning
from stillgreen.util.redact import redact_names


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
    #: The meanings of all its lines.
    meanings: set[Meaning] = set()


def summarise(matches: list[SignalMatch], text: str = "", *, is_test: bool = False) -> Summary:
    """Add up one check's lines, which must be in the order in which they were printed in `text`.

    With `is_test`, the pass of a compiler or a linter on the way to the tests is not taken for theirs.
    """
    summary = Summary()
    if not matches:
        return summary
    if is_test:
        matches = [match for match in matches if not _is_pass_of_another_kind(match)]
    summary.meanings = {match.meaning for match in matches}
    tallies = list({match.at: match for match in matches if match.counts}.values())  # one for each line
    counts = _total(tallies)
    for match in matches:
        if match.meaning == "failed":
            summary.failures.append(match)
        elif match.meaning == "passed" or (match.meaning == "clean" and _shows_a_pass(match, counts, text)):
            summary.passed = match
        elif match.meaning in ("started", "opened"):
            summary.passed = None
        elif match.meaning == "stopped":
            summary.stopped = match.line.strip("! ")
    if not summary.failures and not summary.passed:
        summary.failures = [match for match in matches if match.meaning == "suspect"]

    counted_nothing = counts is not None and not (counts.passed or counts.failed)
    # "0 fail" alone gives no total, so it does not show that nothing ran.
    counted_passes = any("passed" in tally.groups or "total" in tally.groups for tally in tallies)
    summary.empty = (counted_nothing and counted_passes) or _says_nothing_ran(matches)
    if summary.empty:
        summary.passed = None
    if summary.empty or not counted_nothing:
        summary.counts = counts

    blamed = [match for match in matches if match.meaning != "suspect" or match in summary.failures]
    if names := _distinct(blamed, "name"):
        summary.names = redact_names(names)
    summary.files = _distinct(blamed, "file")
    return summary


def _is_pass_of_another_kind(match: SignalMatch) -> bool:
    return match.meaning in ("passed", "last") and FORMATS[match.format].kind not in ("test", None)


def _shows_a_pass(clean: SignalMatch, counts: Counts | None, text: str) -> bool:
    """Say whether a line such as "OK" is borne out by a test that passed."""
    return bool(counts and counts.passed) or has_one_pass(clean.format, text)


def has_one_pass(format_name: str, text: str) -> bool:
    """Say whether `text` has the line that a runner prints for one passing test."""
    pattern = FORMATS[format_name].one_pass
    return bool(pattern) and compiled(pattern, re.MULTILINE).search(text) is not None


def _says_nothing_ran(matches: list[SignalMatch]) -> bool:
    """Say whether a line reports that nothing ran, and no other line shows that something did."""
    if not any(match.meaning == "empty" for match in matches):
        return False
    for match in matches:
        if "ran" in match.groups or (match.counts and match.counts.passed):
            return False
        # A build system reports its own success whether or not it found tests.
        if match.meaning == "passed" and FORMATS[match.format].kind is not None:
            return False
    return True


def _distinct(matches: list[SignalMatch], group: str) -> tuple[str, ...]:
    values = dict.fromkeys([match.groups[group] for match in matches if group in match.groups])
    return tuple(values)[:MAX_NAMED_FAILURES]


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
