"""The text of Copilot CLI's edits."""

from msgspec import Raw

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.hosts.copilot_cli.tools import arguments_of
from stillgreen.hosts.diffs import Replacement
from stillgreen.hosts.patches import Patch


class EditArguments(EditRecord, frozen=True):
    """What a call asked for."""

    arguments: Raw
    cwd: str

    def edits(self, path: str) -> list[Edit]:
        """Return the hunks of a patch, a new file's text, or a replacement with none of the text around it."""
        given = arguments_of(self.arguments)
        if given.input:
            return Patch(given.input, self.cwd).edits(path)
        if given.file_text is not None:  # the tool refuses to write over a file
            return [Edit(None, given.file_text, is_whole=True)]
        return Replacement(given.old_str, given.new_str).edits(path)
