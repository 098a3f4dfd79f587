"""The text of OpenCode's edits."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.hosts.diffs import Replacement, UnifiedDiff
from stillgreen.hosts.opencode.rows import CallState
from stillgreen.hosts.patches import Patch
from stillgreen.util.jsonl import content_text, decode_part
from stillgreen.util.paths import resolve


class _Arguments(Struct, rename="camel", gc=False):
    old_string: str = ""
    new_string: str = ""
    content: str | None = None
    patch_text: str = ""


class _ChangedFile(Struct, rename="camel", gc=False):
    #: Each tool and version has one of the two names, and either a diff or the whole text on both sides.
    file: str = ""
    file_path: str = ""
    move_path: str | None = None
    patch: str = ""
    before: str | None = None
    after: str | None = None


class _Metadata(Struct, gc=False):
    filediff: _ChangedFile | None = None
    files: list[_ChangedFile] = []
    #: Of a write in version 1: whether the file was there before.
    exists: bool | None = None


_ARGUMENTS = Decoder(_Arguments)
_METADATA = Decoder(_Metadata)


class EditArguments(EditRecord, frozen=True):
    """What a call asked for."""

    arguments: Raw
    cwd: str

    def edits(self, path: str) -> list[Edit]:
        """Return the hunks of a patch, or a replacement with none of the text around it."""
        given = decode_part(self.arguments, _ARGUMENTS) or _Arguments()
        if given.patch_text:
            return Patch(given.patch_text, self.cwd).edits(path)
        return Replacement(given.old_string, given.new_string).edits(path)


class EditResult(EditRecord, frozen=True):
    """What OpenCode says that a call did."""

    state: CallState
    cwd: str

    def edits(self, path: str) -> list[Edit]:
        """Return the whole file on both sides if that is known, and else the parts that changed."""
        metadata = decode_part(self.state.metadata, _METADATA) or _Metadata()
        for changed in [metadata.filediff] if metadata.filediff else metadata.files:
            if resolve(self.cwd, changed.file_path or changed.file) != path or changed.move_path:
                continue
            if changed.before is not None and changed.after is not None:
                return [Edit(changed.before, changed.after, is_whole=True)]
            return UnifiedDiff(changed.patch).edits(path)
        given = decode_part(self.state.input, _ARGUMENTS) or _Arguments()
        is_new = metadata.exists is False or content_text(self.state.content).startswith("Created file")
        if is_new and given.content is not None:
            return [Edit(None, given.content, is_whole=True)]
        return []
