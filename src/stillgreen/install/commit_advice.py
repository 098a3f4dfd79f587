"""Says which of the files that `init` writes belong in git, and which do not."""

from msgspec import Struct

from stillgreen.install.edits import Edit
from stillgreen.install.git_exclude import is_ignored, is_in_repository, tracked_files


class CommitAdvice(Struct, kw_only=True):
    """The files of a set-up, by their full paths."""

    #: They name nothing of this machine.
    commit: list[str] = []
    #: They would be fit to commit, but a rule of the user's makes git pass over them.
    ignored: list[str] = []
    #: They name this machine's paths, and git passes over them.
    excluded: list[str] = []
    #: They name this machine's paths, and git tracks them or could not be told to pass over them.
    exposed: list[str] = []


def advise(root: str, edits: list[Edit], *, are_made: bool) -> CommitAdvice:
    """Sort the files that a project's `edits` write. Until those are made, git cannot be asked what it ignores."""
    advice = CommitAdvice()
    if not is_in_repository(root):
        return advice
    local = {edit.path for edit in edits if edit.is_local}
    shared = {edit.path for edit in edits if edit.is_shared} - local
    tracked = tracked_files(root, local | shared)
    for path in sorted(local):
        is_hidden = is_ignored(root, path) if are_made else path not in tracked
        (advice.excluded if is_hidden else advice.exposed).append(path)
    changed = {edit.path for edit in edits if edit.action != "unchanged"}
    for path in sorted(shared - (tracked - changed)):
        is_hidden = are_made and is_ignored(root, path)
        (advice.ignored if is_hidden else advice.commit).append(path)
    return advice
