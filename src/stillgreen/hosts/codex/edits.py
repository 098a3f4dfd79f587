"""The text of Codex's patches."""

from msgspec import Raw
from msgspec.json import Decoder

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.hosts.codex.rows import PatchedFile
from stillgreen.hosts.diffs import edits_of_diff
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

_TEXT = Decoder(str)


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
