"""Reads the report that a test runner wrote: JUnit's XML, or the JSON of Jest, Vitest, pytest-json-report or Go."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import DecodeError, Struct, ValidationError, json

from stillgreen.util.files import decode_text
from stillgreen.util.jsonl import repair_json
from stillgreen.util.patterns import lazy_pattern

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Result = Literal["passed", "failed", "skipped"]

_RESULTS: dict[str, Result] = {
    **dict.fromkeys(("passed", "pass", "xpassed"), "passed"),
    **dict.fromkeys(("failed", "fail", "error"), "failed"),
    **dict.fromkeys(("skipped", "skip", "pending", "todo", "disabled", "xfailed"), "skipped"),
}
_GO_EVENT = lazy_pattern(r'(?m)^\{.{0,500}?"Action":')
_GO_STARTS_WITHIN_CHARS = 100_000
_GO_ENDINGS = ("pass", "fail", "skip")


class BadReport(Exception):
    """A file should be a report, and cannot be read as one."""


class Case(Struct, gc=False):
    """One test in a report."""

    #: Its class, module, package or file, as the report has it.
    group: str
    name: str
    result: Result
    message: str = ""


def read_report(data: bytes, *, is_xml: bool) -> list[Case]:
    """Return the tests in a report, or none if it reports on something else, such as coverage. Raises BadReport."""
    try:
        return list(_junit_cases(data) if is_xml else _json_cases(decode_text(data, errors="replace")))
    except (DecodeError, SyntaxError, RecursionError, LookupError, ValueError) as error:
        raise BadReport(f"it is not valid {'XML' if is_xml else 'JSON'} ({error})") from None


def _junit_cases(data: bytes) -> Iterator[Case]:
    # junitparser wraps this same parser, and its object for each test would cost a hook too much.
    from xml.etree.ElementTree import fromstring

    if b"<!ENTITY" in data.replace(b"\0", b""):  # in UTF-16 too
        raise BadReport("it declares entities, which no test report does")
    for element in fromstring(data).iter("testcase"):
        case = Case(element.get("classname", ""), element.get("name", ""), "passed")
        for child in element:
            _note_junit_result(case, child)
        yield case


def _note_junit_result(case: Case, child: "Element") -> None:
    if child.tag in ("failure", "error"):
        case.result = "failed"
        case.message = child.get("message") or child.text or ""
    elif child.tag == "skipped" and case.result != "failed":
        case.result = "skipped"


class _JestTest(Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _JestFile(Struct, rename="camel"):
    name: str = ""
    assertion_results: list[_JestTest] = []


class _Crash(Struct):
    message: str = ""


class _Stage(Struct):
    crash: _Crash | None = None


class _PytestTest(Struct):
    nodeid: str
    outcome: str
    call: _Stage | None = None


class _JsonReport(Struct, rename="camel"):
    test_results: list[_JestFile] = []
    tests: list[_PytestTest] = []


class _GoEvent(Struct, rename="pascal"):
    action: str = ""
    package: str = ""
    test: str = ""
    output: str = ""


def _result_of(word: str) -> Result:
    """To take an unknown word for a skip would report a failing test as one that was switched off."""
    if word not in _RESULTS:
        raise BadReport(f"it gives a test the result {word[:40]!r}, which is not known")
    return _RESULTS[word]


def _json_cases(text: str) -> Iterator[Case]:
    data = repair_json(text.encode())  # JavaScript may cut a message in the middle of a character
    if _GO_EVENT.search(text, 0, _GO_STARTS_WITHIN_CHARS):
        yield from _go_cases(data)
        return
    try:
        report = json.decode(data, type=_JsonReport)
    except ValidationError:  # it is JSON of another shape
        return
    for file in report.test_results:
        for test in file.assertion_results:
            name = " > ".join([*filter(None, test.ancestor_titles), test.title])
            yield Case(file.name, name, _result_of(test.status), "".join(test.failure_messages or ()))
    for each in report.tests:
        file_name, _, name = each.nodeid.partition("::")
        message = each.call.crash.message if each.call and each.call.crash else ""
        yield Case(file_name, name, _result_of(each.outcome), message)


def _go_cases(data: bytes) -> Iterator[Case]:
    messages: dict[tuple[str, str], str] = {}
    # A test that is run again has the result of its last run.
    results: dict[tuple[str, str], Result] = {}
    # With `2>&1`, the file also has lines of plain text, such as "go: downloading".
    lines = b"\n".join(line for line in data.splitlines() if line.startswith(b"{"))
    for event in json.Decoder(_GoEvent).decode_lines(lines):
        key = (event.package, event.test)
        if event.test and event.action in _GO_ENDINGS:
            results[key] = _result_of(event.action)
        elif "_test.go:" in event.output:
            messages.setdefault(key, event.output.partition(": ")[2])
    for key, result in results.items():
        yield Case(*key, result, messages.get(key, ""))
