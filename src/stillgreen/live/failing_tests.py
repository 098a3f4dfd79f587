"""Adds to a live run what its output, its reports and the files say of the tests that were failing before it."""

import os

from stillgreen.core.edits import Edit
from stillgreen.core.events import CallResult, CheckRun
from stillgreen.core.history.content import Changed, changes_between
from stillgreen.core.history.episodes import StillRed, still_red
from stillgreen.core.named_tests import SourceFate
from stillgreen.core.state import State
from stillgreen.enrich.failing_tests import file_of, note_named_outcomes, note_sources, runs_of_tests
from stillgreen.live.overlap import CallSpan
from stillgreen.util.files import decode_text
from stillgreen.util.text import contains_any, plain_line_ends
from stillgreen.worktree.copies import Copies, read_if_unchanged

#: After more changed files than this, the source is not searched for a test.
_MAX_READ_FILES = 40
#: A command or an output that leads to a report has one of these in it.
_REPORT_HINTS = (".xml", ".json", ".ndjson", "mvn", "gradle")


def note_tests(state: State, result: CallResult, span: CallSpan) -> None:
    """Complete a result's runs of tests. The changes that came before them must be on record."""
    runs = [run for run in runs_of_tests(result) if not run.checkout]
    red = still_red(state) if runs else []
    texts = _Texts(state.root)
    for run in runs:
        own = [each for each in red if each.failed.run.scope.directory == run.scope.directory and each.failed.test]
        if len(runs) == 1:  # of several, nothing says whose a line or a file is
            note_named_outcomes(run, span.output, [each.failed.test for each in own])
            _note_reports(run, span, own, state.root)
        gone = [each for each in own if each.failed.test not in run.failing]
        note_sources(run, {each.failed.test: _fate_of(state, each, texts) for each in gone})


def _note_reports(run: CheckRun, span: CallSpan, red: list[StillRed], root: str) -> None:
    if not contains_any(" ".join([run.scope.tool, *span.output_files, span.output]), _REPORT_HINTS):
        return
    from stillgreen.live.run_reports import note_reports, report_files

    if paths := report_files(run, span):
        was_reported = {
            each.failed.test: bool(each.failed.run.tests and each.failed.run.tests.is_reported) for each in red
        }
        note_reports(run, paths, was_reported, root)


def _fate_of(state: State, red: StillRed, texts: "_Texts") -> SourceFate | None:
    failure = red.last_red
    changes = changes_between(state, failure.run, failure.position, state.worktree.history.position)
    if not 0 < len(changes) <= _MAX_READ_FILES:
        return None
    from stillgreen.content.test_sources import FileEdit, fate_of

    edits = [FileEdit(changed.name, edit) for changed in changes if (edit := texts.edit_of(changed))]
    return fate_of(red.failed.test, file_of(red.failed.test, failure.run), edits)


class _Texts:
    """Reads each changed file once: what it held from the copies, and what it holds from the disk."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._copies = Copies(root)
        self._edits: dict[tuple[str, str | None], Edit | None] = {}

    def edit_of(self, changed: Changed) -> Edit | None:
        key = (changed.name, changed.before)
        if key not in self._edits:
            self._edits[key] = self._read(changed)
        return self._edits[key]

    def _read(self, changed: Changed) -> Edit | None:
        if changed.before is None or changed.after is None:
            return None
        old = self._copies.read(changed.before) if changed.before else b""
        new = read_if_unchanged(os.fsencode(f"{self._root}/{changed.name}"), changed.after) if changed.after else b""
        if old is None or new is None:
            return None
        before, after = (plain_line_ends(decode_text(content, errors="replace")) for content in (old, new))
        return Edit(before, after, is_whole=True)
