"""The text of the patches that Codex has applied."""

from msgspec import Raw
from msgspec.json import Decoder

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.hosts.codex.rows import PatchedFile
from stillgreen.hosts.diffs import edits_of_diff
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

_TEXT = Decoder(str)


class AppliedPatch(EditRecord, frozen=True):
    """What Codex says that a patch did."""

    #: By full path, for each file that was updated where it is.
    diffs: dict[str, Raw]

    @classmethod
    def of(cls, files: dict[str, PatchedFile], cwd: str) -> "AppliedPatch":
        """Take the diffs from an item's list of files."""
        updated = {path: file for path, file in files.items() if file.type == "update" and not file.move_path}
        return cls({resolve(cwd, path): file.unified_diff for path, file in updated.items()})

    def edits(self, path: str) -> list[Edit]:
        """Return the hunks for a file."""
        diff = decode_part(self.diffs.get(path, Raw()), _TEXT) or ""
        return edits_of_diff(diff.removesuffix("\n").split("\n"))
