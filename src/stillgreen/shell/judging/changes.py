"""Which of a plan's changes happened, going by how each command ended and by what was printed."""

from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import is_scratch
from stillgreen.core.events import Change
from stillgreen.shell.judging.git_output import popped_files
from stillgreen.shell.judging.status import FAIL, OK, SKIPPED, Endings
from stillgreen.shell.programs.git import git_verb
from stillgreen.shell.steps import Plan, Step
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

# What formatters and fixers print when they did change a file, and when they did not.
_REFORMATTED = lazy_pattern(r"\n[1-9]\d* files? reformatted|\([1-9]\d* fixed|\. Fixed [1-9]")
_UNTOUCHED = ("left unchanged", "No fixes applied", "All checks passed!")
#: For each of git's verbs, what it prints when it leaves the files as they are.
_NOTHING_MOVED = {
    "pull": ("Already up to date", "Already up-to-date", "is up to date"),
    "merge": ("Already up to date", "Already up-to-date"),
    "rebase": ("is up to date",),
    "checkout": ("Already on ",),
    "switch": ("Already on ",),
    "stash": ("No local changes to save",),
}


def changes_made(step: Step, ending: Endings, text: str, plan: Plan) -> list[Change]:
    """Return a step's planned changes, less those that the result rules out, and no surer than it allows."""
    if ending == SKIPPED or contains_any(text, _NOTHING_MOVED.get(git_verb(step.words), ())):
        return []
    is_in_doubt = ending == FAIL or ending & SKIPPED
    changes = []
    for change in step.changes:
        if change.how == "fixed":
            changes += _fixes_made(change, ending, text, is_sole_writer=plan.changes == step.changes)
        elif is_in_doubt and change.how != "installed":
            changes.append(Change(change.path, "possible", change.by or step.name or "a redirection"))
        elif change.how == "unstashed":
            changes.append(replace(change, files=popped_files(text, change.path)))
        else:
            changes.append(change)
    return changes


def _fixes_made(change: Change, ending: Endings, text: str, *, is_sole_writer: bool) -> list[Change]:
    if ending != OK:  # only a formatter that ran to its end satisfies a format check
        change = replace(change, formats=None)
    if _REFORMATTED.search("\n" + text):
        return [replace(change, how="rewritten")]
    if is_sole_writer and says_nothing_was_fixed(text):
        return []
    return [change]


def says_nothing_was_fixed(text: str) -> bool:
    """Say whether a formatter or fixer reports in `text` that it left the files alone."""
    return contains_any(text, _UNTOUCHED)


def may_write(plan: Plan) -> bool | None:
    """Say whether a command may change source files, even in a part that never ran. None means nobody can tell."""
    start = plan.steps[0].directory
    cannot_tell = False
    for change in plan.changes:
        if change.how == "possible":
            cannot_tell = True
        elif change.how != "installed" and not is_scratch(change.path, start):
            return True
    return None if cannot_tell else False
