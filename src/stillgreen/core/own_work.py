"""Keeps a session's list of changed files to its own net work.

A file leaves the list when it is as the session found it: an edit was undone, or a scratch file was removed. What git
brings from other commits never joins the list, and never takes a file off it, since the work is still on its branch.
"""

from stillgreen.core.events import Change
from stillgreen.core.session import SessionState
from stillgreen.util.recent import remember

#: For how many files a session remembers what it found. Beyond that, an undone edit stays on the list.
_KEPT_FILES = 1000


def note_change(session: SessionState, name: str, change: Change, event: str) -> None:
    """Take in a change to the file `name`."""
    is_listed = name in session.changed_files
    if change.by_git and is_listed:
        return
    found_as = session.found_as.get(name, ())
    if not is_listed and change.before is not None:
        # What git replaced counts too, since giving up a merge brings it back.
        found_as = (*found_as[-1:], change.before)
        remember(session.found_as, name, found_as, _KEPT_FILES)
    if change.by_git:
        return
    if change.removes_own_file or change.after in found_as:
        session.changed_files.pop(name, None)
        session.found_as.pop(name, None)
    else:
        remember(session.changed_files, name, event)


def claim_edits(session: SessionState, names: list[str], event: str) -> None:
    """Put files down to the session's edit tool, whose call is journalled only after the scan has seen its change."""
    for name in names:
        if name in session.changed_files and not session.has_edited(name):
            remember(session.changed_files, name, event)
