"""Reads the patches that begin with `*** Begin Patch`, which OpenAI's models write in whichever host they run."""

import re

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.core.events import Change
from stillgreen.hosts.diffs import edits_of_diff
from stillgreen.util.paths import resolve

_PATCH_LINE = r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$"


def patch_changes(patch: str, cwd: str) -> tuple[Change, ...]:
    """Return the changes that the text of a patch asks for."""
    return tuple(
        Change(resolve(cwd, path.strip()), "deleted" if action == "Delete File" else "edited")
        for action, path in re.findall(_PATCH_LINE, patch)
    )


class Patch(EditRecord, frozen=True):
    """A patch as the model wrote it."""

    text: str
    cwd: str

    def edits(self, path: str) -> list[Edit]:
        """Return the hunks for a file that is only updated, or the text of one that is added."""
        edits = []
        for section in self.text.replace("\n*** End of File", "").split("\n*** ")[1:]:
            heading, *lines = section.split("\n")
            action, _, name = heading.partition(": ")
            if resolve(self.cwd, name.strip()) != path:
                continue
            if action == "Add File":
                edits.append(Edit(None, "".join(line[1:] + "\n" for line in lines), is_whole=True))
                continue
            hunks = edits_of_diff(lines) if action == "Update File" else []
            if not hunks:
                return []
            edits += hunks
        return edits
