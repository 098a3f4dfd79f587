"""Where a brief goes in one outgoing request, and which messages stay. The rules are ReflexState's."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from stillgreen.context.outline import Item
from stillgreen.core.settings import Projection

_DROPPABLE = ("user", "assistant", "tool", "bashExecution", "ours")


class Placement(Struct, frozen=True):
    #: Messages before this one are left out.
    keep_from: int
    #: The message that gets the brief as an extra block.
    target: int


def place(items: Sequence[Item], rules: Projection, is_on_record: Callable[[str], bool]) -> Placement | str:
    """Or the reason to send the messages untouched. `is_on_record` says whether the state has seen a prompt."""
    runs = _runs(items)
    if not runs or not any(items[at].role == "user" and is_on_record(items[at].text) for at in runs[-1]):
        return "missing_user_prompt"
    if not _is_paired(items, runs[-1]):
        return "incomplete_exchange"
    keep_from = 0
    if rules.mode == "current-run":
        keep_from = runs[-2].start if len(runs) > 2 else 0
        outside = [item for item in (*items[: runs[0].start], *items[runs[-1].stop :]) if item.role != "ours"]
        unsafe = keep_from and (outside or any(item.role not in _DROPPABLE for item in items[:keep_from]))
        if unsafe or not all(_is_paired(items, run) for run in runs):
            return "unsafe_boundary"
    target = runs[-1][0 if rules.placement == "run-start" else -1]
    return Placement(keep_from, target) if items[target].role in ("user", "tool") else "unsupported_placement"


def _runs(items: Sequence[Item]) -> list[range]:
    """Each spans from a user's message to the reply that ends it; the last may still be open."""
    runs, start = [], None
    for at, item in enumerate(items):
        if item.role == "user" and start is None:
            start = at
        elif item.final and start is not None:
            runs.append(range(start, at + 1))
            start = None
    return runs if start is None else [*runs, range(start, len(items))]


def _is_paired(items: Sequence[Item], run: range) -> bool:
    calls = [call for at in run for call in items[at].calls]
    results = [items[at].call for at in run if items[at].role == "tool"]
    return len(set(calls)) == len(calls) and sorted(calls) == sorted(results)
