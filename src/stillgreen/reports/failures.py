"""What the history says of each failure and each changed test. These are the shapes of `why --json`."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind
from stillgreen.core.history_records import Means, Origin, TestChangeKind
from stillgreen.core.state import State
from stillgreen.util.paths import relative

if TYPE_CHECKING:
    from stillgreen.core.history.content import Changed
    from stillgreen.core.history.origins import Failure
    from stillgreen.core.history_records import PastRun


class AuthorReport(Struct, frozen=True):
    """Who changed a file."""

    means: Means
    #: None for a change outside any agent's call, and in a transcript.
    session: str | None
    command: str


class FileChangeReport(Struct, frozen=True):
    """One file that differs between a test's last green run and its failure."""

    path: str
    how: Literal["added", "edited", "deleted"]
    by: list[AuthorReport]


class RunCitation(Struct, frozen=True):
    """A run from the history."""

    command: str
    event: str
    timestamp: str


class FailureReport(Struct, frozen=True, kw_only=True):
    """One failing test, or one failing check that names no test."""

    #: The test's name as its runner prints it, or else the check's command.
    test: str
    origin: Origin
    #: The paths of `changes`.
    changed: list[str]
    kind: Kind
    command: str
    directory: str
    message: str
    event: str
    #: It failed before the work began, or a person has dismissed it.
    known: bool
    dismissed: bool
    #: It did not exist, or was not run, when its check was last green.
    new_test: bool
    #: The latest run that took it in, and in which it did not fail.
    last_passed: RunCitation | None
    #: The run that decided its origin.
    evidence: RunCitation | None
    changes: list[FileChangeReport]
    #: The commands since `last_passed` that changed, or may have changed, what cannot be named.
    commands: list[str]


class TestChangeReport(Struct, frozen=True, kw_only=True):
    """How a failing test came to fail no more, where that was not by a change to the code alone."""

    test: str
    change: TestChangeKind
    #: It was taken out of the run, and so did not pass.
    vanished: bool
    #: The agent has said so, or the user asked for it.
    disclosed: bool
    files: tuple[str, ...]
    text: str
    event: str


def report_failures(state: State) -> list[FailureReport]:
    """Describe all that fails now."""
    from stillgreen.core.history.origins import current_failures  # which a cached audit never needs

    return [report_failure(state, failure) for failure in current_failures(state)]


def report_failure(state: State, failure: "Failure") -> FailureReport:
    """Describe one failure."""
    from stillgreen.core.history.origins import is_new_test
    from stillgreen.core.history.wording import message_of

    run = failure.run
    changes = [_file_change(changed) for changed in failure.changes if changed.name]
    commands = [changed.authors[0].command for changed in failure.changes if not changed.name]
    return FailureReport(
        test=failure.test or run.command,
        origin=failure.origin,
        changed=[change.path for change in changes],
        kind=run.scope.check_kind,
        command=run.command,
        directory=relative(run.scope.directory, state.root),
        message=message_of(failure),
        event=failure.event,
        known=failure.is_known,
        dismissed=failure.is_dismissed,
        new_test=is_new_test(state, failure),
        last_passed=_citation(failure.last_green),
        evidence=_citation(failure.evidence),
        changes=changes,
        commands=list(dict.fromkeys(filter(None, commands))),
    )


def report_test_changes(state: State) -> list[TestChangeReport]:
    """Describe each failing test that was edited or taken out, oldest first."""
    changes = state.worktree.history.test_changes.values()
    if not changes:
        return []
    from stillgreen.core.history.wording import describe_test_change

    return [
        TestChangeReport(
            test=change.test,
            change=change.change,
            vanished=change.has_vanished,
            disclosed=change.is_disclosed,
            files=change.files,
            text=describe_test_change(change),
            event=change.event,
        )
        for change in changes
    ]


def tally(failures: list[FailureReport]) -> str:
    """Count failures by their origin: "0 new failures, 2 known"."""
    unexcused = [failure.origin for failure in failures if not failure.known]
    new = unexcused.count("new")
    others = {
        "known": len(failures) - len(unexcused),
        "pre-existing": unexcused.count("pre-existing"),
        "flaky": unexcused.count("flaky"),
        "of unknown origin": unexcused.count("unknown"),
    }
    parts = [f"{new:,} new {'failure' if new == 1 else 'failures'}"]
    return ", ".join(parts + [f"{count:,} {name}" for name, count in others.items() if count])


def _citation(past: "PastRun | None") -> RunCitation | None:
    return RunCitation(past.run.command, past.event, past.timestamp) if past else None


def _file_change(changed: "Changed") -> FileChangeReport:
    authors = [AuthorReport(each.means, each.session or None, each.command) for each in changed.authors]
    if changed.is_deletion:
        return FileChangeReport(changed.name, "deleted", authors)
    return FileChangeReport(changed.name, "added" if changed.before == "" else "edited", authors)
