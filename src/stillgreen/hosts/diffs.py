"""Turns the lines of a diff into edits."""

from collections.abc import Iterable

from stillgreen.core.edits import Edit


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
