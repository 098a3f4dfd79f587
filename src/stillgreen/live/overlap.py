"""Which changes on disk a check ran across, and so cannot vouch for."""

import re

from msgspec import Struct

from stillgreen.core.events import Change, CheckRun
from stillgreen.util.paths import inside

# How runners say how long they took, at the end of a line.
_DURATION = re.compile(r"(?:\bin|Time:|Duration) +(\d{1,6}(?:\.\d+)?) ?s(?:econds)?\b|\nok  \t\S+\t(\d{1,6}\.\d+)s")


class FileActivity(Struct, array_like=True, gc=False):
    """The latest change to one file's content."""

    time_ns: int
    created: bool = False
    deleted: bool = False
    #: When a tool was last seen to write it.
    written_ns: int = 0
    #: When it was last touched and left with the same content, which may have been changed and put back.
    touched_ns: int = 0

    @property
    def latest_ns(self) -> int:
        return max(self.time_ns, self.written_ns, self.touched_ns)


class Span(Struct):
    """One call, from start to end."""

    started_ns: int
    ended_ns: int
    output: str
    #: Files to which it sent a check's own output.
    logs: frozenset[str]


def bind(
    effects: tuple[CheckRun | Change, ...],
    span: Span,
    touches: dict[str, FileActivity],
) -> list[CheckRun | Change]:
    """The runs, each with the files that changed under it. What the command may have written is left to the scan."""
    during = {path: touch for path, touch in touches.items() if touch.time_ns >= span.started_ns}
    stirred = [path for path, touch in touches.items() if touch.touched_ns >= span.started_ns]
    bound: list[CheckRun | Change] = []
    for at, effect in enumerate(effects):
        if isinstance(effect, Change):
            if effect.how == "installed":
                bound.append(effect)
            elif effect.formats:
                bound.append(Change(effect.path, "formatted", formats=effect.formats))
            continue
        earlier, later = ([c for c in part if isinstance(c, Change)] for part in (effects[:at], effects[at + 1 :]))
        # Written before it and again after it, a file may end as it began with the check run on something else.
        swapped = [path for path in stirred if all(any(_may_write(c, path) for c in part) for part in (earlier, later))]
        hows = {(before.how, after.how) for before in earlier for after in later}
        if ("stashed", "unstashed") in hows or (swapped and ("rewritten", "rewritten") in hows):
            continue  # it ran on other files than are there now
        is_last = not any(isinstance(other, CheckRun) for other in effects[at + 1 :])
        sure_ns = span.ended_ns - _duration_ns(span.output) if is_last else span.ended_ns
        overlapped = [
            path
            for path, touch in during.items()
            if not _came_before(path, touch, span, sure_ns, earlier, later, effect)
        ]
        overlapped += swapped + [path for path in stirred if touches[path].written_ns >= span.started_ns]
        made = {change.path for change in earlier if change.how == "edited"}
        overlapped += [c.path for c in later if c.how in ("edited", "deleted") and c.path in made]
        effect.overlapped = tuple(path for path in dict.fromkeys(overlapped) if path not in span.logs)
        bound.append(effect)
    return bound


def _came_before(
    path: str, touch: FileActivity, span: Span, sure_ns: int, earlier: list[Change], later: list[Change], run: CheckRun
) -> bool:
    """Whether a change is put down to an earlier command of the call. From `sure_ns` on, the check was running."""
    if touch.written_ns >= span.started_ns or touch.time_ns > span.ended_ns or any(_may_write(c, path) for c in later):
        return False
    if run.scope.kind == "build" and touch.created and "." not in path.rpartition("/")[2]:
        return True  # the program that it built
    return (touch.deleted or touch.time_ns <= sure_ns) and any(_may_write(change, path) for change in earlier)


def _may_write(change: Change, path: str) -> bool:
    return inside(path, change.path.partition("*")[0].rpartition("/")[0] if "*" in change.path else change.path)


def _duration_ns(output: str) -> int:
    found = _DURATION.findall(output[-600:])
    return int(float("".join(found[-1])) * 1e9) if found else 0
