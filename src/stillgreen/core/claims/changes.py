"""What has happened since a run, as far as it bears on a claim. Proof is stricter, and counts every change."""

from msgspec import Struct

from stillgreen.core.checks.materiality import weigh_changes
from stillgreen.core.checks.path_kinds import is_data, is_housekeeping, is_likely_prose, is_prose, language_of
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.checks.staleness import MAX_EXAMINED
from stillgreen.core.events import ordinal
from stillgreen.core.state import State
from stillgreen.util.format import listing

#: Where no file is named, nothing shows that these left the code other than as it was tested.
_MOVES_BETWEEN_BRANCHES = ("git switch", "git checkout", "git reset", "git rebase")
_LANGUAGES_WITH_OWN_TOOLS = ("python", "go", "rust", "js")
#: What people make while they try a thing out.
_TRIAL_ENDINGS = (".exe", ".patch", ".diff", ".log", ".out", ".tmp", ".bak")


class ChangesSince(Struct, frozen=True, kw_only=True):
    """The changes since one run."""

    #: The files, from the root, whose change may well alter its result.
    files: list[str]
    #: A command surely changed files which cannot be named.
    is_rewritten: bool
    #: So many files changed that only the latest were looked at.
    is_abridged: bool
    #: Something may have changed, or something changed that the run is unlikely to read.
    is_in_doubt: bool
    #: What to say of the cosmetic changes.
    notes: tuple[str, ...]

    @property
    def matter(self) -> bool:
        """Say whether the run is out of date."""
        return bool(self.files) or self.is_rewritten

    @property
    def are_harmless(self) -> bool:
        """Say whether the run's verdict still holds for the code."""
        return not self.matter and not self.is_in_doubt


def changes_since(state: State, check: Check, limit: int = MAX_EXAMINED) -> ChangesSince:
    """Sort the changes since a run into those that matter, those in doubt, and the cosmetic ones."""
    staleness = state.staleness(check, limit)
    weighed = weigh_changes(state, check, staleness)
    changed = [name for name in weighed.files_that_matter if not _is_never_read(name, check)]
    files = [name for name in changed if _is_likely_read(name, check, state.root)]
    notes = []
    if weighed.cosmetic:
        notes.append(f"only comments or layout have changed in {listing(list(weighed.cosmetic))} since it ran")
    if unread := [name for name in weighed.files_that_matter if name not in changed]:
        notes.append(f"{listing(unread)} changed afterwards, which it does not read")
    if weighed.formatter:
        notes.append(f"`{weighed.formatter.text}` ran afterwards, and is taken to change only layout")
    has_moved = weighed.rewritten is not None and weighed.rewritten.text.startswith(_MOVES_BETWEEN_BRANCHES)
    return ChangesSince(
        files=files,
        is_rewritten=weighed.rewritten is not None and not has_moved,
        is_abridged=staleness.is_abridged,
        is_in_doubt=weighed.in_doubt or has_moved or len(files) < len(changed),
        notes=tuple(notes),
    )


def still_passes(state: State, check: Check) -> bool:
    """Say whether a run passed, and only cosmetic changes have come since."""
    return (
        check.run.verdict == "passed" and not is_out_of_date(state, check) and changes_since(state, check).are_harmless
    )


def is_out_of_date(state: State, check: Check) -> bool:
    """Say whether anything that matters has changed since a run."""
    latest = changes_since(state, check, limit=1)  # the latest change mostly settles it
    return latest.matter or (latest.is_abridged and changes_since(state, check).matter)


def latest_work(state: State) -> list[str]:
    """List the code that the session changed in this turn, or in all its turns if this one changed none."""
    session = state.session
    code = [name for name in session.changed_files if not is_likely_prose(name) and not is_housekeeping(name)]
    of_this_turn = [name for name in code if is_of_this_turn(state, session.changed_files[name])]
    return of_this_turn or code


def is_of_this_turn(state: State, event: str) -> bool:
    """Say whether an event came after the session's latest prompt."""
    return ordinal(event) > ordinal(state.session.last_prompt)


def _is_never_read(name: str, check: Check) -> bool:
    """Say whether a file is CI's, or another language's, to a tool that only reads the source of its own language."""
    scope = check.run.scope
    if scope.kind not in ("lint", "typecheck") or scope.task or scope.language not in _LANGUAGES_WITH_OWN_TOOLS:
        return False
    return name.startswith(".github/workflows/") or language_of(name) not in ("", "c", scope.language)


def _is_likely_read(name: str, check: Check, root: str) -> bool:
    """Say whether an input is more than housekeeping, a leftover, loose text, or source in another language."""
    language = language_run_by(check)
    if is_housekeeping(name) or (language and language_of(name) not in ("", language)):
        return False
    if name.endswith(_TRIAL_ENDINGS) and not is_data(name):
        return False
    if check.run.scope.kind in ("lint", "typecheck") and "." not in name.rpartition("/")[2]:
        return False  # these pick their files by ending
    inputs = check.run.inputs(root)
    is_asked_for = inputs.reads_prose or inputs.also or inputs.only or is_prose(name)
    return bool(is_asked_for) or not is_likely_prose(name)
