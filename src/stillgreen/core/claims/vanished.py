"""Holds "the tests pass" against the failing tests that were taken out of the run, and so did not pass."""

from msgspec.structs import replace

from stillgreen.core.claims.changes import is_of_this_turn
from stillgreen.core.claims.english.removals import asks_for_removal, tells_of_removal
from stillgreen.core.claims.findings import Finding
from stillgreen.core.claims.statement import Statement
from stillgreen.core.history.content import changes_between
from stillgreen.core.history.wording import describe_test_change, short_name
from stillgreen.core.history_records import TestChange
from stillgreen.core.session import ClaimFlag
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import inside

_MAX_NOTES = 3


def untold_vanishings(state: State, message: str = "") -> list[TestChange]:
    """List the tests that vanished in this session, unless the user, `message` or an earlier one told of it."""
    vanished = [change for change in _own_changes(state) if change.has_vanished and not change.is_disclosed]
    return [change for change in vanished if not _is_told(state, change, message) and _is_still_so(state, change)]


def note_disclosures(state: State, message: str) -> None:
    """Remember which vanished tests a closing message tells of, so that later ones need not."""
    for change in _own_changes(state):
        if change.has_vanished and not change.is_disclosed:
            change.is_disclosed = _is_told(state, change, message)


def describe_vanishings(changes: list[TestChange]) -> str:
    """Say what became of a few tests, and count the rest."""
    return listing([describe_test_change(change) for change in changes], _MAX_NOTES)


def with_test_changes(state: State, finding: Finding, statement: Statement, message: str) -> Finding:
    """Return a finding on tests with an alarm for those that vanished, and a note for this turn's other changes."""
    untold = [change for change in untold_vanishings(state, message) if _bears_on(change, finding, statement)]
    # The runner says that it left tests out, so the failure was never cleared.
    is_left_out = finding.alarm == "failed" and any(change.change == "deselected" for change in untold)
    if finding.status != "supported" and not is_left_out:
        return finding
    others = [change for change in _own_changes(state) if is_of_this_turn(state, change.event) and change not in untold]
    finding = replace(finding, notes=(*finding.notes, *map(describe_test_change, others[:_MAX_NOTES])))
    if not untold:
        return finding
    flags: tuple[ClaimFlag, ...] = (*finding.flags, "fewer_tests")
    if finding.alarm == "wrong_count":
        return replace(finding, why=f"{finding.why}; {describe_vanishings(untold)}", flags=flags)
    return replace(finding, why=describe_vanishings(untold), flags=flags, alarm="test_removed")


def _own_changes(state: State) -> list[TestChange]:
    return [change for change in state.worktree.history.test_changes.values() if change.session == state.session_key]


def _is_told(state: State, change: TestChange, message: str) -> bool:
    name = short_name(change.test)
    if tells_of_removal(message, name):
        return True
    # The tests of a feature go with it.
    goes_with_code = change.change == "deleted" and not change.only_tests_changed
    requests = state.session.requests
    return any(asks_for_removal(request.text, name, of_anything=goes_with_code) for request in requests)


def _is_still_so(state: State, change: TestChange) -> bool:
    """Say whether the files in which a test vanished are still there, and git has not brought others."""
    history = state.worktree.history
    if change.position < history.dropped_edits:
        return True
    later = changes_between(state, change.run, change.position, history.position)
    own_files = [changed for changed in later if changed.name in change.files]
    return not any(author.means == "git" for changed in own_files for author in changed.authors)


def _bears_on(change: TestChange, finding: Finding, statement: Statement) -> bool:
    """Say whether the run that a statement rests on would have had a test, had it not vanished."""
    if finding.check is None or statement.tests:
        return False
    scope = finding.check.run.scope
    is_wider = statement.extent != "part" and not scope.partial and inside(change.run.scope.directory, scope.directory)
    return is_wider or scope == change.run.scope
