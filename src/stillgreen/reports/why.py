"""Says why things fail in a watched worktree, and what has changed since they passed."""

from difflib import unified_diff

from msgspec import Struct

from stillgreen.core.checks.scope import KINDS
from stillgreen.core.history.content import Changed
from stillgreen.core.history.origins import Failure, current_failures
from stillgreen.core.state import State
from stillgreen.reports.failures import FailureReport, TestChangeReport, report_failure, report_test_changes
from stillgreen.reports.status import report_problems
from stillgreen.sources import worktrees
from stillgreen.util.files import decode_text
from stillgreen.util.redact import redact
from stillgreen.util.text import plain_line_ends
from stillgreen.worktree.copies import Copies

MAX_DIFF_FILES = 200
_NO_FILE = "/dev/null"
_NO_LAST_LINE_END = "\n\\ No newline at end of file\n"


class Why(Struct, frozen=True, kw_only=True):
    """What `why` shows."""

    #: The kind, or the part of a test's name, that was asked for; or "" for all.
    wanted: str
    failures: list[FailureReport]
    #: The failing tests that were skipped, deleted or deselected, and so fail no more.
    vanished: list[TestChangeReport]
    #: From the last pass to the failure, as a unified diff. None unless it was asked for.
    diff: str | None
    #: The changed files whose content was not kept, and that the diff leaves out.
    not_in_diff: list[str]
    #: The session that acted last.
    session: str | None
    problems: list[str]


def why(root: str, wanted: str = "", *, with_diff: bool = False) -> Why:
    """Explain a worktree's failures: all, or those of the kind `wanted`, or the tests with that in their name."""
    state = worktrees.current(root).state
    failures = [failure for failure in current_failures(state) if _is_wanted(failure, wanted)]
    vanished = [change for change in report_test_changes(state) if change.vanished]
    diff, left_out = diff_of(state, failures) if with_diff else (None, [])
    return Why(
        wanted=wanted,
        failures=[report_failure(state, failure) for failure in failures],
        vanished=[change for change in vanished if wanted == "test" or wanted in change.test],
        diff=diff,
        not_in_diff=left_out,
        session=state.session_key or None,
        problems=report_problems(state),
    )


def kept_text(copies: Copies, digest: str | None) -> str | None:
    """Return the redacted text that a scan gave this digest: "" if there was no file, and None if it is not kept."""
    if not digest:
        return digest
    content = copies.read(digest)
    return None if content is None else plain_line_ends(redact(decode_text(content, errors="replace")))


def _is_wanted(failure: Failure, wanted: str) -> bool:
    if wanted in KINDS:
        return failure.run.scope.kind == wanted
    return wanted in (failure.test or failure.run.command)


def diff_of(state: State, failures: list[Failure]) -> tuple[str, list[str]]:
    """Make one diff for all the failures, and list the files that it leaves out.

    Tests that last passed at different times give a file twice.
    """
    changes = [changed for failure in failures for changed in failure.changes if changed.name]
    distinct = {(changed.name, changed.before, changed.after): changed for changed in changes}
    copies = Copies(state.root)
    parts = []
    left_out = []
    for number, changed in enumerate(distinct.values()):
        part = _diff_of_file(changed, copies) if number < MAX_DIFF_FILES else None
        if part is None:
            left_out.append(changed.name)
        else:
            parts.append(part)
    return "".join(parts), list(dict.fromkeys(left_out))


def _diff_of_file(changed: Changed, copies: Copies) -> str | None:
    before = kept_text(copies, changed.before)
    after = kept_text(copies, changed.after)
    if before is None or after is None:
        return None
    old_name = f"a/{changed.name}" if changed.before else _NO_FILE
    new_name = f"b/{changed.name}" if changed.after else _NO_FILE
    lines = unified_diff(_lines(before), _lines(after), old_name, new_name)
    return "".join(line if line.endswith("\n") else line + _NO_LAST_LINE_END for line in lines)


def _lines(text: str) -> list[str]:
    """Split at line feeds alone, as git does. `splitlines` would split at a form feed too."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])
