"""Gives a worktree's state as it would be if its files were those of a commit.

The commit's differences from the disk are folded in as one more change, on a copy. So the one rule of freshness says
whether a run was made on that commit, also when the files have moved on since.
"""

from msgspec import Struct

from stillgreen.core import codec
from stillgreen.core.events import Change, FileChange, event_id, ordinal
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.errors import InputError
from stillgreen.sources.fold import Fold
from stillgreen.util.format import listing
from stillgreen.util.redact import redact_path
from stillgreen.worktree.commits import Commit, differences
from stillgreen.worktree.scan import Index


class OnCommit(Struct, frozen=True):
    """A commit, and what is known of it."""

    commit: Commit
    #: For reading only.
    state: State
    #: The files, from the root, that are on disk and not in the commit; and the others that differ.
    not_added: list[str]
    differing: list[str]

    def describe_difference(self) -> str:
        """Say how the files on disk differ from the commit's, or return "" if they do not."""
        parts = []
        if self.not_added:
            parts.append(f"{listing(self.not_added)} {'is' if len(self.not_added) == 1 else 'are'} not in the commit")
        if self.differing:
            parts.append(f"{listing(self.differing)} {'differs' if len(self.differing) == 1 else 'differ'} from it")
        return ", and ".join(parts)


def compare(state: State, index: Index | None, commit: Commit, settings: Settings) -> OnCommit:
    """Set a state beside a commit. `index` is the scan that has just brought the state up to date, if it ended."""
    if index is None:
        raise InputError(
            f"The files of {state.root} could not be scanned in time, so they cannot be compared with a commit. "
            "`stillgreen doctor` says what to do."
        )
    changes = {}
    for difference in differences(state.root, commit, index):
        name = shown_name(difference.name)
        changes[name] = Change(
            f"{state.root}/{name}",
            "edited" if difference.in_commit else "deleted",
            before=difference.on_disk,
            after=difference.in_commit,
            by_git=True,
        )
    supposed = codec.decode_state(codec.encode(state))
    if changes:
        event = FileChange(changes=tuple(changes.values()), id=event_id(ordinal(state.last_event) + 1))
        Fold(supposed, settings.limits).take(event)
    not_added = [name for name, change in changes.items() if not change.after]
    differing = [name for name, change in changes.items() if change.after]
    return OnCommit(commit, supposed, not_added, differing)


def shown_name(name: bytes) -> str:
    """Write the name that git gives a file as the journal does."""
    return redact_path(name.decode(errors="backslashreplace"))
