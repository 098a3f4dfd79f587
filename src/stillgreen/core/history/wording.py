"""Puts what the history knows into words, the same for the brief, the gate and every view."""

from stillgreen.core.history.content import Changed
from stillgreen.core.history.origins import Failure, is_new_test
from stillgreen.core.history_records import TestChange, TestChangeKind
from stillgreen.core.named_tests import own_name
from stillgreen.core.state import State
from stillgreen.util.format import listing

_VANISHINGS: dict[TestChangeKind, str] = {
    "skipped": "was then skipped",
    "deleted": "was then deleted",
    "renamed_away": "was then given a name that the runner passes over",
    "deselected": "was then left out by the runner's settings",
}


def failure_line(state: State, failure: Failure) -> str:
    """Sum a failure up for the agent: "test_tax: new since your edit to money.py: assert 600 == 4"."""
    name = short_name(failure.test) or f"`{failure.run.command}`"
    return ": ".join(filter(None, [name, _origin_in_words(state, failure), message_of(failure)]))


def short_name(test: str) -> str:
    """Return a test's own name, or its whole name where the runner gives only a place."""
    name = own_name(test)
    return name if name[:1].isalpha() else test


def message_of(failure: Failure) -> str:
    """Return the line that says why a test or a whole check failed, or "" if none was seen."""
    if failure.test:
        return failure.message
    # Ruff and rustc give a fault's place on a line of its own, which says nothing alone.
    lines = [line for line in failure.run.output if not line.lstrip().startswith("--> ")]
    return next(iter(lines or failure.run.output), "")


def describe_test_change(change: TestChange) -> str:
    """Say how a test stopped failing: "test_tax turned green; only its own file changed"."""
    name = change.test if " of " in change.test else short_name(change.test)
    files = listing(list(change.files))
    if change.has_vanished:
        return f"{name} failed, and {_VANISHINGS[change.change]}"
    if change.change == "renamed":
        return f"{name} failed, and now has another name or place"
    if not change.only_tests_changed:
        return f"{name} turned green; {files} changed as well as the code"
    is_own_file = change.change == "edited" and len(change.files) == 1
    return f"{name} turned green; only {'its own file' if is_own_file else files} changed"


def _origin_in_words(state: State, failure: Failure) -> str:
    if failure.is_dismissed:
        return "dismissed by the user"
    if failure.origin == "pre-existing":
        return "failed before your edits too"
    if failure.origin != "new":
        return "flaky" if failure.origin == "flaky" else ""
    if is_new_test(state, failure):
        return "a new test"
    files = [changed for changed in failure.changes if changed.name]
    if not files:
        return "new"
    names = listing([changed.name for changed in files])
    if all(_is_own(state, changed) for changed in files):
        return f"new since your {'edit' if len(files) == 1 else 'edits'} to {names}"
    return f"new since {names} changed"


def _is_own(state: State, changed: Changed) -> bool:
    authors = changed.authors
    return all(each.means in ("edit", "command") and each.session in ("", state.session_key) for each in authors)
