"""Finds the lines of `signals` in a command's output.

An output can be long, so it is searched only for the signals' plain hints. A pattern is tried just on the lines that
hold its hint.
"""

import re
from functools import cache, lru_cache
from operator import attrgetter

from msgspec import Struct

from stillgreen.core.events import Counts
from stillgreen.shell.signals import FORMATS, Meaning, Signal
from stillgreen.util.patterns import lazy_pattern

#: How much of each end of a long output is taken to say what happened.
END_CHARS = 2000
_MAX_LINE_CHARS = 600
_MAX_QUOTED_CHARS = 120
_MAX_DIGITS = 12

# What task runners put before each line of a task's output: "[lint] ", "web:test: ", "@acme/ui test: ".
_LABEL = lazy_pattern(r"(?:\[[a-z][\w:./-]*\]|[\w@/.-]+[: ](?:test|lint|build|typecheck|check)[\w:-]*:|[\w-]+ +\|) +")

_COUNT_GROUPS = ("passed", "failed", "skipped", "total")
#: For each word that follows a number in a tally, the count to which that number is added.
_COUNTED_AS = {
    **dict.fromkeys(("passed", "xpassed"), "passed"),
    **dict.fromkeys(("failed", "error", "timed out"), "failed"),
    **dict.fromkeys(("skipped", "ignored", "xfailed"), "skipped"),
}
_NUMBER_AND_WORD = lazy_pattern(rf"(\d+) ({'|'.join(_COUNTED_AS)})")

compiled = cache(re.compile)  # most signals are never needed, so none is compiled before its hint is seen


class SignalMatch(Struct, frozen=True, eq=False, gc=False):
    """A line of output that matches a signal."""

    #: Where the line starts in the text that was scanned.
    at: int
    #: The name of the signal's format.
    format: str
    #: Never "tally": the counts have turned that into "passed", "failed" or "empty".
    meaning: Meaning
    line: str
    #: The pattern's named groups that matched something.
    groups: dict[str, str] = {}
    counts: Counts | None = None

    @property
    def sums_up(self) -> bool:
        """Say whether it speaks for a run or a part of one, and not for a single test or finding."""
        if self.meaning == "failed":
            return "name" not in self.groups and "file" not in self.groups
        return self.meaning in ("passed", "empty") or self.counts is not None

    def quoted(self, *, trim: str = "") -> str:
        """Return the start of the line in backticks, for a reason, without the characters of `trim` at its ends."""
        return f"`{self.line.strip(trim)[:_MAX_QUOTED_CHARS]}`"


def ends_of(text: str) -> str:
    """Return the two ends of a long output. Searching all of it for many hints is what costs time."""
    if len(text) < 2 * END_CHARS:
        return text
    return f"{text[:END_CHARS]}\n{text[-END_CHARS:]}"


def formats_worth_scanning(text: str, formats: frozenset[str]) -> frozenset[str]:
    """Return, of the many formats that a task might print, those worth looking for in the whole of `text`."""
    if len(text) < 3 * END_CHARS:
        return formats
    ends = ends_of(text)
    hinted = [each for hint, signals in _signals_by_hint(formats).items() if hint in ends for each in signals]
    return frozenset(name for name, signal in hinted if signal.meaning != "detail")


@lru_cache(256)
def _signals_by_hint(formats: frozenset[str]) -> dict[str, list[tuple[str, Signal]]]:
    """Return the signals of `formats` by their hints, each with its format's name."""
    by_hint: dict[str, list[tuple[str, Signal]]] = {}
    for name in sorted(formats):
        for signal in FORMATS[name].signals:
            by_hint.setdefault(signal.hint, []).append((name, signal))
    return by_hint


def scan(text: str, formats: frozenset[str]) -> list[SignalMatch]:
    """Return every line of `text` that is a signal of one of `formats`, in order. `text` must end in a newline."""
    # Where several formats or hints share a pattern, a line matches it once.
    matches: dict[tuple[int, str], SignalMatch] = {}
    for hint, signals in _signals_by_hint(formats).items():
        if hint not in text:
            continue
        at = text.find(hint)
        while at >= 0:
            start = text.rfind("\n", 0, at) + 1
            end = text.find("\n", at)
            line = text[start : min(end, start + _MAX_LINE_CHARS)].strip()
            may_have_label = line[:1] == "[" or ": " in line or "|" in line
            label = _LABEL.match(line) if may_have_label else None
            for name, signal in signals:
                pattern = compiled(signal.pattern)
                is_several_lines = r"\n" in signal.pattern
                found = pattern.match(text, text.find(line, start)) if is_several_lines else pattern.match(line)
                if label and not found:
                    found = pattern.match(line, label.end())
                if found:
                    matches[start, signal.pattern] = _read_match(start, line, name, signal.meaning, found)
            at = text.find(hint, end + 1)
    return sorted(matches.values(), key=attrgetter("at"))


def _read_match(at: int, line: str, name: str, meaning: Meaning, found: re.Match[str]) -> SignalMatch:
    if not found.lastgroup and meaning != "tally":
        return SignalMatch(at=at, format=name, meaning=meaning, line=line)
    groups = {key: value for key, value in found.groupdict().items() if value}
    counts = _counts_in_groups(groups)
    if meaning == "tally":
        counts = counts or _counts_in_words(line, groups)
        meaning = _meaning_of_tally(counts, groups)
    return SignalMatch(at=at, format=name, meaning=meaning, line=line, groups=groups, counts=counts)


def _counts_in_groups(groups: dict[str, str]) -> Counts | None:
    if groups.keys().isdisjoint(_COUNT_GROUPS):
        return None
    passed = _number(groups.get("passed"))
    failed = _number(groups.get("failed"))
    skipped = _number(groups.get("skipped")) + _number(groups.get("excluded"))
    if "total" in groups:
        passed = max(0, _number(groups["total"]) - failed - skipped)
    return Counts(passed, failed, skipped)


def _counts_in_words(line: str, groups: dict[str, str]) -> Counts:
    """Add up a tally such as "2 failed, 9 passed"."""
    totals = {"passed": 0, "failed": 0, "skipped": _number(groups.get("excluded"))}
    for digits, word in _NUMBER_AND_WORD.findall(line):
        totals[_COUNTED_AS[word]] += _number(digits)
    return Counts(**totals)


def _number(digits: str | None) -> int:
    return int(digits[:_MAX_DIGITS]) if digits else 0


def _meaning_of_tally(counts: Counts, groups: dict[str, str]) -> Meaning:
    if counts.failed:
        return "failed"
    counts_only_failures = groups.keys() == {"failed"}  # "0 fail" does not say that nothing ran
    return "passed" if counts.passed or counts_only_failures else "empty"
