"""What git's own words say about the files that it moved."""

import re

from stillgreen.core.checks.path_kinds import is_housekeeping, is_likely_prose
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

# After a pop, git prints its whole status between these two lines.
_STATUS_AFTER_POP = lazy_pattern(r"^(?:On branch|HEAD detached) .*?^Dropped ", re.MULTILINE | re.DOTALL)
_LISTED_FILE = lazy_pattern(r"^\t(?:[a-z ]+: +)?(.+)", re.MULTILINE)
_DETACHED = ("HEAD detached at ", "HEAD detached from ", "## HEAD (no branch)", "in 'detached HEAD' state")


def popped_files(text: str, directory: str) -> tuple[str, ...]:
    """Return the files that `git stash pop` listed, if the list is whole and has no source in it."""
    statuses = _STATUS_AFTER_POP.findall(text) if "\nDropped " in text else []
    names = _LISTED_FILE.findall(statuses[0]) if len(statuses) == 1 else []
    if any(" -> " in name or not (is_likely_prose(name) or is_housekeeping(name)) for name in names):
        return ()
    return tuple(resolve(directory, name) for name in names)


def shows_detached_head(text: str) -> bool:
    """Say whether git's output shows that no branch is checked out."""
    return any(sign in text for sign in _DETACHED)


def shows_switch_in_place(text: str) -> bool:
    """Say whether a switch away from a detached HEAD seems to have stayed at its commit.

    Git names the commit that it leaves only if it goes to another.
    """
    return text.count("Switched to ") == 1 and "Previous HEAD position" not in text and "leaving " not in text
