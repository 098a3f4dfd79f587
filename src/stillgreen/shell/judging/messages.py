"""Finds the line that says why each test failed, and whether the run may have left other failures unseen.

Every runner prints a failure as a heading with the test's name, and its cause somewhere below that. So one search
serves them all, and only the lines that state a cause are rows of a table.
"""

from stillgreen.core.events import CheckRun
from stillgreen.core.named_tests import MAX_MESSAGE_CHARS, NamedTests, own_name
from stillgreen.shell.judging.summary import Summary
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import redact
from stillgreen.util.text import contains_any

_SEARCHED_CHARS = 8000
_MAX_MENTIONS = 6

#: Lines that state a cause. The groups of one row are joined.
_CAUSES = (
    r"E   +(?:AssertionError: (?=assert ))?(\S.*)",  # pytest
    r"[ \t]+\S+_test\.go:\d+: (\S.*)",
    r"[ \t]+Error:[ \t]+\t(\S.*)",  # testify
    r"thread .* panicked at .*:\n(.+)(?:\n +(left: .*)\n +(right: .*))?",
    r"[ \t]*Failure/Error:.*\n\s+(\S.*)(?:\n +(got: .*))?",  # RSpec
    r"[ \t#]*(Expected\b.{0,20}: .*)\n\s*((?:Received|Actual)\b.*)",
    r"[ \t]*error: [|>]-?\n\s*(\S.*)(?:\n\s+(\S+ [!=]==? \S+))?",  # TAP
    r"[ \t]*(Failed asserting .*|panic: .*)",
    r"# +(`.*' failed.*)",  # bats
    r"[ \t]*((?:[\w.]*(?:Error|Exception)|error)\b(?: \[\w+\])?: \S.*)(?:\n\s+(\S+ [!=]==? \S+))?",
)
_CAUSE = lazy_pattern("(?m)^(?:" + "|".join(_CAUSES) + ")")
#: Such a line names a test on its way by, and its cause is not what follows.
_PASSING_MENTION = lazy_pattern(r"(?: FAILED|\.\.\. (?:FAIL|ERROR)|\[ *\d+%\])$|^\s*[✕×✗] |^\s*(?:def|func|fn|>) ")
_STOPS_EARLY = lazy_pattern(
    r" (?:-[a-z]{0,3}x[a-z]{0,3}|--?(?:exitfirst|maxfail|bail|fail-?fast|stop-on-\w+))(?:[= ]|$)"
)
_SIGNS_OF_MORE = ("stopping after ", "Interrupted: ", "\npanic: ", "[build failed]", "[setup failed]")


def named_tests(run: CheckRun, text: str, summary: Summary) -> NamedTests | None:
    """Return what the output of a failed run says of the tests that it names."""
    names = {test: own_name(test) for test in run.failing}
    messages = {}
    for test, name in names.items():
        others = {other for other in names.values() if not other.startswith(name + "/")} - {name}
        if message := _cause_below(name, text, others) or _cause_beside(test, text):
            messages[test] = redact(message)[:MAX_MESSAGE_CHARS]
    may_hide_more = _may_hide_more(run, text, summary)
    return NamedTests(messages, may_hide_more=may_hide_more) if messages or may_hide_more else None


def _cause_below(name: str, text: str, others: set[str]) -> str:
    """Return the earliest cause that follows a mention of a test, before any other failing test is mentioned."""
    end = 0
    for _ in range(_MAX_MENTIONS):
        at = text.find(name, end)
        end = text.find("\n", at)
        if at < 0 or end < 0:
            break
        line = text[text.rfind("\n", 0, at) + 1 : end]
        following = text[at + len(name)]
        if following.isalnum() or following in "_[" or _PASSING_MENTION.search(line):
            continue
        found = _CAUSE.search(text, end, end + _SEARCHED_CHARS)
        if found and not any(other in text[end : found.start()] for other in others if other not in name):
            return ", ".join(group.strip() for group in found.groups() if group)
    return ""


def _cause_beside(test: str, text: str) -> str:
    """Return the cause that pytest's summary gives, which may be cut to the terminal's width."""
    _, found, rest = text.rpartition(f" {test} - ")
    return rest.partition("\n")[0] if found else ""


def _may_hide_more(run: CheckRun, text: str, summary: Summary) -> bool:
    if _STOPS_EARLY.search(run.command) or contains_any(text, _SIGNS_OF_MORE):
        return True
    # Cargo leaves out the test programs that come after one that fails.
    is_cargo = any(match.format == "cargo-test" for match in summary.failures)
    if is_cargo and "--no-fail-fast" not in run.command:
        return True
    return any("overage" in match.line and "name" not in match.groups for match in summary.failures)
