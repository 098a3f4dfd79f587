"""The text of Pi's edits."""

import re

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.edits import Edit, EditRecord
from stillgreen.hosts.diffs import edits_of_diff
from stillgreen.util.jsonl import decode_part

_NUMBERED_LINE = r"([-+ ]) *\d+(?: (.*))?"


class _Replacement(Struct, rename="camel", gc=False):
    old_text: str = ""
    new_text: str = ""


class _Arguments(_Replacement):
    edits: list[_Replacement] = []


class _Details(Struct, gc=False):
    diff: str = ""


_ARGUMENTS = Decoder(_Arguments)
_DETAILS = Decoder(_Details)


class EditArguments(EditRecord, frozen=True):
    """What a call asked for."""

    arguments: Raw

    def edits(self, path: str) -> list[Edit]:
        """Return each replacement, with none of the text around it."""
        given = decode_part(self.arguments, _ARGUMENTS)
        replacements = (given.edits or [given]) if given else []
        if not all(replacement.old_text for replacement in replacements):
            return []
        return [Edit(replacement.old_text, replacement.new_text) for replacement in replacements]


class EditDetails(EditRecord, frozen=True):
    """The diff that Pi shows its user, in which each line has its number."""

    details: Raw

    def edits(self, path: str) -> list[Edit]:
        """Return the hunks, which lines of dots set apart."""
        details = decode_part(self.details, _DETAILS) or _Details()
        lines = []
        for line in details.diff.split("\n"):
            numbered = re.fullmatch(_NUMBERED_LINE, line)
            lines.append(numbered[1] + (numbered[2] or "") if numbered else "@@")
        return edits_of_diff(lines)
