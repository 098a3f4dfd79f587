"""Where a brief goes in one outgoing request, and which messages stay. The rules are ReflexState's."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from stillgreen.context.outline import Item
from stillgreen.core.settings import Projection

#: The roles of messages that may be left out. Any other, such as a summary, may hold what the model cannot do without.
#: `bashExecution` is a command that the user typed. Installed extensions send their outline with that word in it.
_DROPPABLE = ("user", "assistant", "tool", "bashExecution", "ours")


class Placement(Struct, frozen=True):
    """How one request is altered."""

    #: Messages before this one are left out.
    keep_from: int
    #: The message that gets the brief as an extra block.
    target: int


def place(items: Sequence[Item], rules: Projection, is_on_record: Callable[[str], bool]) -> Placement | str:
    """Return where the brief goes, or else the reason to send the messages untouched.

    `is_on_record` says whether the state has seen a prompt.
    """
    runs = _runs(items)
    if not runs:
        return "missing_user_prompt"
    current = runs[-1]
    prompts = (items[at].text for at in current if items[at].role == "user")
    if not any(map(is_on_record, prompts)):
        return "missing_user_prompt"
    if not _is_paired(items, current):
        return "incomplete_exchange"
    keep_from = 0
    if rules.mode == "current-run":
        # The run before the current one stays too.
        keep_from = runs[-2].start if len(runs) > 2 else 0
        if not _may_cut(items, runs, keep_from):
            return "unsafe_boundary"
    target = current[0] if rules.placement == "run-start" else current[-1]
    if items[target].role not in ("user", "tool"):
        return "unsupported_placement"
    return Placement(keep_from, target)


def _runs(items: Sequence[Item]) -> list[range]:
    """Find the runs. Each spans from a user's message to the reply that ends it; the last may still be open."""
    runs = []
    start = None
    for at, item in enumerate(items):
        if item.role == "user" and start is None:
            start = at
        elif item.final and start is not None:
            runs.append(range(start, at + 1))
            start = None
    if start is not None:
        runs.append(range(start, len(items)))
    return runs


def _may_cut(items: Sequence[Item], runs: list[range], keep_from: int) -> bool:
    """Say whether the messages before `keep_from` can go, and leave a conversation that is whole."""
    if not all(_is_paired(items, run) for run in runs):
        return False
    if not keep_from:
        return True
    outside_runs = [*items[: runs[0].start], *items[runs[-1].stop :]]
    if any(item.role != "ours" for item in outside_runs):
        return False
    return all(item.role in _DROPPABLE for item in items[:keep_from])


def _is_paired(items: Sequence[Item], run: range) -> bool:
    """Say whether each call in a run has one result there, and each result one call."""
    calls = [call for at in run for call in items[at].calls]
    results = [items[at].call for at in run if items[at].role == "tool"]
    return len(set(calls)) == len(calls) and sorted(calls) == sorted(results)
