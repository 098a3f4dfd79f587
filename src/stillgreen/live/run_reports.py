"""Finds the report files that a run of tests has just written, and adds to the run what they say."""

import os
from collections import Counter
from glob import glob

from msgspec.structs import replace

from stillgreen.compat.run_reports import BadReport, Case, read_report
from stillgreen.core.events import CheckRun, Counts
from stillgreen.core.named_tests import MAX_MESSAGE_CHARS, MAX_NAMED_FAILURES, NamedTests, own_name
from stillgreen.live.overlap import CallSpan
from stillgreen.util.files import read_bytes
from stillgreen.util.paths import relative, resolve
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import redact, redact_name, redact_path
from stillgreen.util.text import printable, strip_escapes
from stillgreen.worktree.fingerprints import modified_at

#: Of all of one run's reports together.
MAX_REPORT_BYTES = 16 << 20
_ENDINGS = (".xml", ".json", ".jsonl", ".ndjson")
#: A file's time comes from a clock that may be this far behind.
_TICK_NS = 10**7
#: How runners say where their own settings had them write a report.
_ANNOUNCEMENT = lazy_pattern(r"(?:generated xml file:|report saved to:|(?:report|results) written to:?) (\S+)")
_ANNOUNCED_WITHIN_CHARS = 20_000
#: Where these always write theirs, from the folder of the project or of one of its modules.
_USUAL_PLACES = {"mvn": "target/surefire-reports/TEST-*.xml", "gradle": "build/test-results/*/TEST-*.xml"}
_WORD = lazy_pattern(r"\w+")


def report_files(run: CheckRun, span: CallSpan) -> list[str]:
    """List the files that may be reports and were written during a call. An older one is another run's."""
    directory = run.scope.directory
    announced = _ANNOUNCEMENT.findall(strip_escapes(span.output[-_ANNOUNCED_WITHIN_CHARS:]))
    paths = {*span.output_files, *(resolve(directory, name) for name in announced)}
    for tool, place in _USUAL_PLACES.items():
        if tool in run.scope.tool:
            names = glob(place, root_dir=directory) + glob(f"*/{place}", root_dir=directory)
            paths.update(resolve(directory, name) for name in names)
    candidates = [path for path in sorted(paths) if path.endswith(_ENDINGS) and os.path.isfile(path)]
    return [path for path in candidates if _was_written_during(path, span)]


def note_reports(run: CheckRun, paths: list[str], failing_before: dict[str, bool], root: str) -> None:
    """Add to a run what its reports say. `failing_before` says of each test whether a report had it when it failed."""
    named = run.tests or NamedTests()
    try:
        cases = _read_all(paths, root)
    except BadReport as error:
        run.tests = replace(named, problem=redact(str(error)))
        return
    failed = [case for case in cases if case.result == "failed"]
    # The verdict is the judge's. A report that disagrees is of only a part of the run.
    if not cases or bool(failed) != (run.verdict == "failed"):
        return
    if run.counts is None:
        tally = Counter(case.result for case in cases)
        run.counts = Counts(tally["passed"], tally["failed"], tally["skipped"])

    found = _cases_of([*failing_before, *run.failing], cases)
    messages = _name_failures(run, failed, found) if failed else {}
    results = {test: {case.result for case in found[test]} for test in failing_before}
    run.tests = replace(
        named,
        messages=messages | named.messages,
        passed=tuple(test for test in results if results[test] == {"passed"}),
        skipped=tuple(test for test in results if results[test] == {"skipped"}),
        not_in_report=tuple(test for test in results if failing_before[test] and not results[test]),
        is_reported=bool(failed) and all(found.get(test, True) for test in run.failing),
    )


def _was_written_during(path: str, span: CallSpan) -> bool:
    return span.started_ns - _TICK_NS <= modified_at(os.fsencode(path)) <= span.ended_ns


def _read_all(paths: list[str], root: str) -> list[Case]:
    cases = []
    room = MAX_REPORT_BYTES
    for path in paths:
        try:
            room -= os.path.getsize(path)
            if room < 0:
                raise BadReport(f"a run's reports are read only up to {MAX_REPORT_BYTES >> 20} MiB")
            cases += read_report(read_bytes(path, MAX_REPORT_BYTES), is_xml=path.endswith(".xml"))
        except (BadReport, OSError) as error:
            raise BadReport(f"The test report {relative(path, root)} was passed over, since {error}.") from None
    return cases


def _cases_of(tests: list[str], cases: list[Case]) -> dict[str, list[Case]]:
    """Find the cases that each test may be. Output and report spell its place differently, but not its own name."""
    names = {test: own_name(test) for test in tests}
    endings = tuple(ending for name in names.values() for ending in (name, f"{name}()"))
    candidates = [case for case in cases if case.name.endswith(endings)] if endings else []
    found = {}
    for test, name in names.items():
        alike = [case for case in candidates if _has_own_name(case, name)]
        words = set(_WORD.findall(test))
        shared = [len(words.intersection(_WORD.findall(f"{case.group} {case.name}"))) for case in alike]
        most = max(shared, default=0)
        found[test] = [case for case, count in zip(alike, shared, strict=True) if count == most]
    return found


def _has_own_name(case: Case, name: str) -> bool:
    spelt = case.name if name.endswith("()") else case.name.removesuffix("()")
    return spelt.endswith(name) and not spelt.removesuffix(name)[-1:].replace("_", "a").isalnum()


def _name_failures(run: CheckRun, failed: list[Case], found: dict[str, list[Case]]) -> dict[str, str]:
    """Add to a run the failing tests that its output did not name. Return the message of each failing test."""
    by_test = {test: case for test in run.failing for case in found[test] if case.result == "failed"}
    if len(by_test) == len(run.failing):  # or else the output has names that no report has, and one could come twice
        known = {id(case) for case in by_test.values()}
        unnamed = [case for case in failed if id(case) not in known]
        for case in unnamed[: max(0, MAX_NAMED_FAILURES - len(by_test))]:
            test, file = _as_printed(case, run)
            by_test[test] = case
            if file and file not in run.failing_files:
                run.failing_files += (file,)
        run.failing = tuple(by_test)
        run.names_every_failure |= len(by_test) == len(failed) == (run.counts.failed if run.counts else 0)
    messages = {test: case.message.strip().partition("\n")[0] for test, case in by_test.items()}
    return {test: printable(redact(text[:4000]))[:MAX_MESSAGE_CHARS] for test, text in messages.items() if text}


def _as_printed(case: Case, run: CheckRun) -> tuple[str, str]:
    """Return the name that a runner's output would give a test, so that it is one test either way; and its file."""
    directory = run.scope.directory
    language = run.language or run.scope.language
    file = relative(resolve(directory, case.group), directory)
    if language == "go":
        test, file = case.name, ""
    elif case.group.endswith(".py"):
        test = f"{file}::{case.name}"
    elif os.path.isfile(resolve(directory, case.group)):
        test = case.name.replace(" > ", " › ") if "jest" in run.scope.tool else f"{file} > {case.name}"
    else:
        file, classes = _python_module(case.group, directory)
        test = "::".join([file, *classes, case.name]) if file else ".".join(filter(None, [case.group, case.name]))
    return redact_name(test[:1000]), redact_path(file)


def _python_module(dotted: str, directory: str) -> tuple[str, list[str]]:
    """Part a name such as `tests.test_cart.TestTax` into a file that is there and the classes within it."""
    parts = dotted.split(".")
    for count in range(len(parts), 0, -1):
        file = "/".join(parts[:count]) + ".py"
        if os.path.isfile(resolve(directory, file)):
            return file, parts[count:]
    return "", []
