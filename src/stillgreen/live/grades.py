"""Grades the net change to each file since a check saw it, from the kept content and the file as it is."""

import os
import time
from typing import TYPE_CHECKING

from stillgreen.core.checks.change_log import FileHistory
from stillgreen.core.checks.materiality import weigh_changes
from stillgreen.core.checks.staleness import MAX_EXAMINED
from stillgreen.core.edits import MATERIAL, Aspect, Grade
from stillgreen.core.state import State
from stillgreen.util.files import decode_text, encoding_of
from stillgreen.util.paths import relative
from stillgreen.worktree.fingerprints import digest_of_content

if TYPE_CHECKING:
    from stillgreen.worktree.copies import Copies

#: No further file is begun after this long. Those that are left stay ungraded until the next time.
GRADING_SECONDS = 1.0


def ungraded_changes(state: State) -> list[tuple[str, str]]:
    """List each ungraded file that keeps a check stale, with the digest that the check saw; later checks' in front."""
    files = state.worktree.changes.files
    wanted: dict[tuple[str, str], None] = {}
    for check in reversed(state.worktree.checks.values()):
        staleness = state.staleness(check)
        if staleness.is_abridged and weigh_changes(state, check, staleness).material:
            break  # no further grade could excuse so large a change
        for name, difference in staleness.differences.items():
            path = f"{state.root}/{name}"
            if difference.baseline and path in files and difference.baseline not in files[path].grades:
                wanted[path, difference.baseline] = None
        if staleness.is_abridged:
            break  # earlier checks are at least as far behind
    return list(wanted)


def grade_files(state: State, changes: list[tuple[str, str]]) -> tuple[Grade, ...]:
    """Grade as many of `changes` as can be: the old content must be at hand, and the file as the scan found it."""
    from stillgreen.worktree.copies import Copies

    copies = Copies(state.root)
    deadline = time.monotonic() + GRADING_SECONDS
    grades = []
    for path, baseline in changes:
        if time.monotonic() > deadline:
            break
        bears_on = _grade_file(path, relative(path, state.root), baseline, state.worktree.changes.files[path], copies)
        if bears_on is not None:
            grades.append(Grade(path, baseline, bears_on))
        if bears_on == MATERIAL and len(changes) >= MAX_EXAMINED:
            break
    return tuple(grades)


def _grade_file(
    path: str, name: str, baseline: str, history: FileHistory, copies: "Copies"
) -> tuple[Aspect, ...] | None:
    from stillgreen.content import grade
    from stillgreen.worktree.copies import read_if_unchanged

    latest = history.revisions[-1]
    if not latest.after:
        return MATERIAL  # it was deleted
    new = read_if_unchanged(os.fsencode(path), latest.after)
    old = None if new is None else copies.read(baseline)
    if new is None or old is None:
        return None
    if _is_plain(old, baseline) != _is_plain(new, latest.after) or encoding_of(old) != encoding_of(new):
        return MATERIAL
    try:
        bears_on = grade(name, decode_text(old), decode_text(new), formatted=_is_formatters_work(history, baseline))
    except UnicodeError:
        return MATERIAL
    if latest.by_formatter and bears_on != MATERIAL:  # whoever moved the lines, they are as it wants them
        return tuple(aspect for aspect in bears_on if aspect != "layout")
    return bears_on


def _is_plain(content: bytes, digest: str) -> bool:
    """Say whether a digest is that of a file which cannot be run."""
    return digest_of_content(content, executable=False) == digest


def _is_formatters_work(history: FileHistory, baseline: str) -> bool:
    """Say whether only formatters have written to a file since it had a digest."""
    for revision in reversed(history.revisions):
        if not revision.by_formatter:
            return False
        if revision.before == baseline:
            return True
    return False
