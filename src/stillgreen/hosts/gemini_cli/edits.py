"""The text of Gemini CLI's edits."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.hosts.diffs import Replacement, UnifiedDiff
from stillgreen.hosts.gemini_cli.tools import arguments_of
from stillgreen.util.jsonl import decode_part


class _Display(Struct, rename="camel", gc=False):
    file_diff: str = ""
    original_content: str | None = None
    new_content: str | None = None
    is_new_file: bool = False


_DISPLAY = Decoder(_Display)


class EditArguments(EditRecord, frozen=True):
    """What a call asked for."""

    arguments: Raw

    def edits(self, path: str) -> list[Edit]:
        """Return the replacement, with none of the text around it."""
        given = arguments_of(self.arguments)
        return Replacement(given.old_string, given.new_string).edits(path)


class EditDisplay(EditRecord, frozen=True):
    """What the user was shown of an edit."""

    display: Raw

    def edits(self, path: str) -> list[Edit]:
        """Return the whole file on both sides if that is known, and else the parts that changed."""
        shown = decode_part(self.display, _DISPLAY) or _Display()
        if shown.new_content is None:
            return UnifiedDiff(shown.file_diff).edits(path)
        return [Edit(None if shown.is_new_file else shown.original_content, shown.new_content, is_whole=True)]
