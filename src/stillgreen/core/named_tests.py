"""What is known of single tests in a run, beyond which of them failed."""

from typing import Literal

from msgspec import Struct

#: What became of a failing test's own source. `kept` is word for word, and `renamed` is still a test.
SourceFate = Literal["kept", "edited", "renamed", "skipped", "deleted", "renamed_away", "deselected"]

MAX_NAMED_FAILURES = 50
MAX_MESSAGE_CHARS = 200

#: What runners put between a file, its suites and a test.
_SEPARATORS = ("::", " › ", " > ")


class NamedTests(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a run's output, its report and the tests' source say. A run may have 20,000 tests, so it names few."""

    #: By failing test, the opening line of its failure.
    messages: dict[str, str] = {}
    #: These four are of the tests that were failing before. An expected failure counts as skipped.
    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    not_in_report: tuple[str, ...] = ()
    sources: dict[str, SourceFate] = {}
    #: It stopped at a failure, or something failed beside its tests, such as a threshold of coverage.
    may_hide_more: bool = False
    #: Its report has each test that it names as failing, so a later report that lacks one tells something.
    is_reported: bool = False
    #: Why a report file that it wrote was passed over.
    problem: str = ""


def own_name(test: str) -> str:
    """Return a test's name without its file and suites: `test_tax[2]` for `test_cart.py::TestCart::test_tax[2]`."""
    name, bracket, parameters = test.partition("[") if "::" in test else (test, "", "")
    for separator in _SEPARATORS:
        name = name.rpartition(separator)[2]
    function, _, place = name.partition(" (")
    if function.isidentifier() and "." in place:  # as unittest has it
        return function
    parts = name.replace("#", ".").split(".")  # Ruby writes a method as `CartTest#test_tax`
    if all(part.isidentifier() for part in parts):
        name = parts[-1]
    return name + bracket + parameters
