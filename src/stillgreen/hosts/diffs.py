"""The usual records of an edit: a diff, a replacement, or the whole file on both sides."""

from collections.abc import Iterable

from stillgreen.core.edits import Edit, EditRecord


def edits_of_diff(lines: Iterable[str]) -> list[Edit]:
    """Return an edit for each hunk. A line that starts with no space, plus or minus parts one hunk from the next."""
    edits = []
    before: list[str] = []
    after: list[str] = []
    for line in [*lines, "@@"]:
        sign = line[:1]
        if sign in ("", " ", "-"):
            before.append(line[1:] + "\n")
        if sign in ("", " ", "+"):
            after.append(line[1:] + "\n")
        if sign not in ("", " ", "-", "+", "\\"):  # a backslash begins a remark on the line before
            if before != after:
                edits.append(Edit("".join(before), "".join(after)))
            before = []
            after = []
    return edits


class UnifiedDiff(EditRecord, frozen=True):
    """The diff of one file, with any header that git or `diff` would give it."""

    text: str

    def edits(self, path: str) -> list[Edit]:
        """Return an edit for each hunk."""
        _, marker, hunks = f"\n{self.text}".partition("\n@@")
        return edits_of_diff(f"@@{hunks}".rstrip("\n").split("\n")) if marker else []


class Replacement(EditRecord, frozen=True):
    """One piece of a file that was to be replaced with another."""

    old: str
    new: str

    def edits(self, path: str) -> list[Edit]:
        """Return the replacement, with none of the text around it."""
        return [Edit(self.old, self.new)] if self.old else []
