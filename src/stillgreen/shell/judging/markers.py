"""What a command's own `echo`s reveal: that they ran, whose output lies between them, and exit statuses."""

import re

from msgspec import Struct

from stillgreen.shell.environment import STATUS_REFERENCE
from stillgreen.shell.steps import Plan, Step
from stillgreen.shell.tree import Node

_MAX_LINE_CHARS = 200
_MAX_STATUSES = 4


class Marker(Struct, kw_only=True):
    """An `echo` whose line was found in the output."""

    step: Step
    #: Its place among the plan's steps.
    index: int
    #: Where its line starts in the output, and where the next line does.
    start: int
    end: int
    #: The commands whose exit status it printed, each with that status.
    statuses: list[tuple[Node, int]]


class _Occurrence(Struct):
    start: int
    end: int
    #: What stood in the place of each `$`.
    values: tuple[str, ...] = ()


def find_markers(plan: Plan, text: str) -> list[Marker]:
    """Return the plan's `echo`s whose lines can be told in `text`, in order."""
    lines = {index: _line_printed_by(step) for index, step in enumerate(plan.steps) if step.name in ("echo", "printf")}
    if not any(lines.values()):
        return []
    all_lines = list(lines.values())
    # With a newline in front, each line has one before it, at the index where the line starts in `text`.
    padded = "\n" + text
    markers: list[Marker] = []
    position = 0
    for index, line in lines.items():
        if not line:
            continue
        step = plan.steps[index]
        occurrences = _with_statuses(line, step, padded) if step.statuses else _verbatim(line, padded)
        # If a line is printed more or less often than it is echoed, nobody can say which is whose.
        if len(occurrences) != all_lines.count(line):
            continue
        if found := next((occurrence for occurrence in occurrences if occurrence.start >= position), None):
            printed = zip(step.statuses, found.values, strict=False)
            statuses = [(node, int(value)) for node, value in printed if node and value.isdigit()]
            markers.append(Marker(step=step, index=index, start=found.start, end=found.end, statuses=statuses))
            position = found.end
    return markers


def _line_printed_by(step: Step) -> str | None:
    """Return what an `echo` or `printf` prints, if that is one short line that goes straight to the reader."""
    if step.pipe or step.stdout or step.node.substitutions:
        return None
    words = [word for word in step.words[1:] if word not in ("-e", "-n")]
    if step.name == "printf" and len(words) > 1:
        template, first_value = words[:2]
        words = [template.replace("%s", "%d").replace("%d", first_value, 1)]
    line = " ".join(words).replace("\\n", "\n").strip()
    return line if len(line) < _MAX_LINE_CHARS and "\n" not in line else None


def _verbatim(line: str, padded: str) -> list[_Occurrence]:
    whole_line = f"\n{line}\n"
    occurrences = []
    at = padded.find(whole_line)
    while at >= 0:
        occurrences.append(_Occurrence(at, at + len(line) + 1))
        at = padded.find(whole_line, at + 1)
    return occurrences


def _with_statuses(line: str, step: Step, padded: str) -> list[_Occurrence]:
    """Find a line in which each `$` has become a number, or nothing."""
    if not any(step.statuses) or len(step.statuses) > _MAX_STATUSES:
        return []
    literals = STATUS_REFERENCE.split(line)[:: STATUS_REFERENCE.groups + 1]  # `split` returns the groups as well
    pattern = r"(\d{0,3})".join(map(re.escape, literals))
    matches = re.finditer(f"\n{pattern}(?=\n)", padded)
    return [_Occurrence(match.start(), match.end(), match.groups()) for match in matches if match[0] != "\n"]
