"""The text of Claude Code's Edit, MultiEdit and Write."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.hosts.diffs import edits_of_diff
from stillgreen.util.jsonl import decode_part


class _Replacement(Struct, gc=False):
    old_string: str | None = None
    new_string: str = ""
    replace_all: bool = False


class _Arguments(_Replacement):
    edits: list[_Replacement] = []


class _Hunk(Struct, gc=False):
    lines: list[str] = []


class _Response(Struct, rename="camel", gc=False):
    #: "create" or "update", for a Write.
    type: str = ""
    content: str | None = None
    #: It is left out for a large file. MultiEdit has another name for it.
    original_file: str | None = None
    original_file_contents: str | None = None
    old_string: str | None = None
    new_string: str = ""
    replace_all: bool = False
    edits: list[_Replacement] = []
    structured_patch: list[_Hunk] = []


_ARGUMENTS = Decoder(_Arguments)
_RESPONSE = Decoder(_Response)


class EditArguments(EditRecord, frozen=True):
    """What a call asked for. A subagent's transcript has nothing more."""

    arguments: Raw

    def edits(self, path: str) -> list[Edit]:
        """Return each replacement, with none of the text around it."""
        given = decode_part(self.arguments, _ARGUMENTS)
        return _fragments(given.edits or [given]) if given else []


class EditResponse(EditRecord, frozen=True):
    """The structured side of a result, which mostly has the whole file as it was."""

    response: Raw

    def edits(self, path: str) -> list[Edit]:
        """Return the whole file on both sides if that is known, and else the parts that changed."""
        response = decode_part(self.response, _RESPONSE)
        if response is None:
            return []
        original = response.original_file or response.original_file_contents
        hunks = [line for hunk in response.structured_patch for line in ("@@", *hunk.lines)]
        if response.content is not None:
            if original or response.type == "create":
                return [Edit(original, response.content, is_whole=True)]
            return edits_of_diff(hunks)
        replacements = response.edits or [_Replacement(response.old_string, response.new_string, response.replace_all)]
        edited = _applied(replacements, original) if original else None
        if edited is not None:
            return [Edit(original, edited, is_whole=True)]
        # The patch has the lines around the change, but its tabs have been turned into spaces.
        return edits_of_diff(hunks) + _fragments(replacements)


def _applied(replacements: list[_Replacement], text: str) -> str | None:
    for replacement in replacements:
        if not replacement.old_string or replacement.old_string not in text:
            return None
        text = text.replace(replacement.old_string, replacement.new_string, -1 if replacement.replace_all else 1)
    return text


def _fragments(replacements: list[_Replacement]) -> list[Edit]:
    if not all(replacement.old_string for replacement in replacements):
        return []
    return [Edit(replacement.old_string, replacement.new_string) for replacement in replacements]
