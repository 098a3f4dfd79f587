"""What a command's own `echo`s reveal: that they ran, whose output lies between them, and exit statuses."""

import re

from msgspec import Struct

from stillgreen.shell.plan import STATUS, Plan, Step
from stillgreen.shell.tree import Node


class Marker(Struct):
    """An `echo` whose line was found in the output."""

    step: Step
    #: Its place among the plan's steps.
    index: int
    start: int
    end: int
    #: The exit statuses that it printed.
    statuses: list[tuple[Node, int]]


def find_markers(plan: Plan, text: str) -> list[Marker]:
    echoes = [
        (at, step, line)
        for at, step in enumerate(plan.steps)
        if step.name in ("echo", "printf") and (line := _printed(step))
    ]
    if not echoes:
        return []
    lines = [line for _, _, line in echoes]
    markers: list[Marker] = []
    text = "\n" + text
    position = 0
    for index, step, line in echoes:
        spans = _occurrences(line, step, text)
        # If a line is printed more or less often than it is echoed, nobody can say which is whose.
        if len(spans) != lines.count(line):
            continue
        span = next((span for span in spans if span[0] >= position), None)
        if span:
            start, position, codes = span
            statuses = [
                (node, int(code)) for node, code in zip(step.statuses, codes, strict=False) if node and code.isdigit()
            ]
            markers.append(Marker(step, index, start, position, statuses))
    return markers


def _printed(step: Step) -> str:
    if step.pipe or step.stdout or step.node.substitutions:
        return ""
    words = [word for word in step.words[1:] if word not in ("-e", "-n")]
    if step.name == "printf" and words:
        words = [words[0].replace("%s", "%d").replace("%d", words[1], 1) if words[1:] else words[0]]
    line = " ".join(words).replace("\\n", "\n").strip()
    return line if len(line) < 200 and "\n" not in line else ""


def _occurrences(line: str, step: Step, text: str) -> list[tuple[int, int, tuple[str, ...]]]:
    """Where the line is in `text`, which has one newline more at its start than the output."""
    if not step.statuses:
        spans, at = [], text.find(f"\n{line}\n")
        while at >= 0:
            spans.append((at, at + len(line) + 1, ()))
            at = text.find(f"\n{line}\n", at + 1)
        return list(spans)
    if not any(step.statuses) or len(step.statuses) > 4:
        return []
    literals = STATUS.split(line)[:: STATUS.groups + 1]
    pattern = "(\\d{0,3})".join(map(re.escape, literals))
    return [
        (m.start(), m.end(), m.groups()) for m in re.finditer(f"\n{pattern}(?=\n)", text) if m.end() > m.start() + 1
    ]
