"""Follows the tests that are failing, and notes on each later run what became of them."""

from collections.abc import Iterable

from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import is_runner_config, is_test_code
from stillgreen.core.edits import Edit, EditRecord
from stillgreen.core.events import CallResult, Change, CheckRun
from stillgreen.core.named_tests import NamedTests, SourceFate
from stillgreen.util.paths import relative
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.recent import remember

_KEPT_TESTS = 100
#: A record holds on to a block of its transcript, so only the latest are kept.
_KEPT_EDITS = 40
_AFTER_A_NAME = lazy_pattern(r"\s*$| (?:[(#-]|\.\.\.|[A-Z]{4}|\d+ms)")
_PASS_MARK = lazy_pattern(r"\bPASSED\b|--- PASS: |\.\.\. ok$|^\s*(?:[✓✔√]|ok \d+|\(pass\)) ")
_SKIP_MARK = lazy_pattern(
    r"\b(?:SKIPPED|XFAIL)\b|--- SKIP: |\.\.\. (?:ignored|skipped|expected failure)|(?i:# (?:skip|todo))"
    r"|^\s*(?:[↓○﹣]|\(skip\)) "
)


def runs_of_tests(result: CallResult) -> list[CheckRun]:
    """Pick a result's runs of tests that came to a verdict."""
    runs = [effect for effect in result.effects if isinstance(effect, CheckRun)]
    return [run for run in runs if run.scope.kind == "test" and run.verdict in ("passed", "failed")]


def note_named_outcomes(run: CheckRun, output: str, failing_before: Iterable[str]) -> None:
    """Note on a run which of the tests that were failing its output shows, by their full names, to have ended well."""
    passed = []
    skipped = []
    for test in failing_before:
        lines = [] if test in run.failing else _lines_about(test, output)
        if any(_SKIP_MARK.search(line) for line in lines):
            skipped.append(test)
        elif any(_PASS_MARK.search(line) for line in lines):
            passed.append(test)
    if passed or skipped:
        run.tests = replace(run.tests or NamedTests(), passed=tuple(passed), skipped=tuple(skipped))


def note_sources(run: CheckRun, fates: dict[str, SourceFate | None]) -> None:
    """Note on a run what has become of the source of tests that were failing, where that is known."""
    if sources := {test: fate for test, fate in fates.items() if fate}:
        run.tests = replace(run.tests or NamedTests(), sources=sources)


def file_of(test: str, run: CheckRun) -> str:
    """Return a failing test's file as its runner printed it, or "" if that is not known."""
    named = [file for file in run.failing_files if test.startswith(file)]
    files = named or run.failing_files
    return files[0].removeprefix("./") if len(files) == 1 else ""


def _lines_about(test: str, output: str) -> list[str]:
    """Return the lines that have a test's whole name, each with the name taken out."""
    lines = []
    at = output.find(test)
    while at >= 0:
        end = output.find("\n", at)
        before = output[output.rfind("\n", 0, at) + 1 : at]
        after = output[at + len(test) : end if end >= 0 else None]
        if not before[-1:].strip() and _AFTER_A_NAME.match(after):
            lines.append(before + after)
        at = output.find(test, end) if end >= 0 else -1
    return lines


class RecordedFailures:
    """Follows one recorded session. An edit's text is decoded only once a test that was failing has stopped."""

    def __init__(self, root: str) -> None:
        self._root = root
        #: By test: its file, and how many edits came before its latest failure.
        self._failing: dict[str, tuple[str, int]] = {}
        self._edits: list[tuple[str, tuple[EditRecord | None, ...]]] = []
        self._count = 0

    def note_result(self, result: CallResult, *records: EditRecord | None) -> None:
        """Take in a result's runs and changes. `records` may have the text of its edits, the best in front."""
        runs = runs_of_tests(result)
        for effect in result.effects:
            if isinstance(effect, Change):
                self._note_change(effect, records)
            elif any(effect is run for run in runs):
                self._note_run(effect, result.output if len(runs) == 1 else "")

    def _note_change(self, change: Change, records: tuple[EditRecord | None, ...]) -> None:
        name = relative(change.path, self._root) if self._failing and change.names_file else ""
        if name and (is_test_code(name) or is_runner_config(name)):
            self._edits.append((change.path, records))
            del self._edits[:-_KEPT_EDITS]
            self._count += 1

    def _note_run(self, run: CheckRun, output: str) -> None:
        if gone := [test for test in self._failing if test not in run.failing]:
            note_named_outcomes(run, output, gone)
            decoded: dict[int, list[Edit] | None] = {}
            note_sources(run, {test: self._fate_of(test, decoded) for test in gone})
        if run.verdict == "passed" and not run.scope.partial:
            self._failing.clear()
        for test in run.tests.passed if run.tests else ():
            self._failing.pop(test, None)
        for test in run.failing:
            remember(self._failing, test, (file_of(test, run), self._count), _KEPT_TESTS)

    def _fate_of(self, test: str, decoded: dict[int, list[Edit] | None]) -> SourceFate | None:
        """`decoded` keeps the text of each edit, by its place, for the next test."""
        file, count = self._failing[test]
        later = self._count - count
        if not 0 < later <= len(self._edits):
            return None
        from stillgreen.content.test_sources import FileEdit, fate_of

        edits = []
        for place in range(-later, 0):
            path, records = self._edits[place]
            if place not in decoded:
                decoded[place] = next(filter(None, (record.edits(path) for record in records if record)), None)
            texts = decoded[place]
            if texts is None:
                return None  # an edit that cannot be read may have undone the others
            edits += [FileEdit(relative(path, self._root), edit) for edit in texts]
        return fate_of(test, file, edits)
