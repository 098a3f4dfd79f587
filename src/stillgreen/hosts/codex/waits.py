"""How long Codex waits for a command, which tells whether it has ended when a script prints its output alone.

A call that starts or polls a command returns when the command ends, or when its wait runs out. So one that returns
early has seen the end. One that takes its whole wait proves nothing, and the command is taken to be still running.
"""

from stillgreen.hosts.codex.tools import POLL_TOOL, Arguments

#: Codex's own defaults and bounds, in milliseconds.
_USUAL_START_MS = 10_000
_SHORTEST_MS = 250
_SHORTEST_EMPTY_POLL_MS = 5_000
#: Some polls may wait longer. Too low a figure only leaves a command open, where too high a one would end it early.
_LONGEST_MS = 30_000
#: Codex rounds the time that a script took to a tenth of a second.
_ROUNDING_SECONDS = 0.05


def wait_seconds(tool: str, arguments: Arguments) -> float:
    """Return for how long a call waits, at the least, if its command does not end."""
    is_poll = tool == POLL_TOOL
    asked_ms = 0 if is_poll else _USUAL_START_MS
    if arguments.yield_time_ms is not None:
        asked = str(arguments.yield_time_ms)
        asked_ms = int(asked[:9]) if asked.isdecimal() else 0
    shortest_ms = _SHORTEST_EMPTY_POLL_MS if is_poll and not arguments.chars else _SHORTEST_MS
    return min(max(asked_ms, shortest_ms), _LONGEST_MS) / 1000


def returned_early(wait: float, took: float | None) -> bool:
    """Say whether a call that `took` so many seconds surely came back before its `wait` ran out."""
    return took is not None and took + _ROUNDING_SECONDS < wait
