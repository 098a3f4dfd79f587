"""What a write lease costs: from Reasonix's wire logs, or from a worktree's journal. The unit is the hold."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

from stillgreen.compat import reasonix
from stillgreen.core.events import LeaseAccount
from stillgreen.errors import InputError
from stillgreen.lease import write_lease
from stillgreen.live.sync import Tracker
from stillgreen.sources.worktrees import open_worktree


def of_wire_logs(path: str) -> tuple[dict[str, Any], list[str]]:
    """Sum up the wire logs at `path`. Also name those that could not be read, which count as incomplete."""
    if not os.path.exists(path):
        raise InputError(
            f"{path} does not exist. Name a folder of wire logs, or nothing for this worktree's own lease."
        )
    logs = []
    incomplete = 0
    problems = []
    for log in reasonix.wire_logs(path):
        holds: list[LeaseAccount] = []
        logs.append(holds)
        try:
            holds.extend(reasonix.accounts_in(log))  # which keeps those that came before an error
            incomplete += reasonix.is_incomplete(log)
        except OSError as error:
            incomplete += 1
            problems.append(f"{log} cannot be read: {error.strerror or error}.")
    return _summary(logs, incomplete), problems


def of_worktree(root: str) -> dict[str, Any]:
    """Sum up a worktree's own lease, and say who holds it. Each session counts as a log."""
    description = None

    def describe_holder(tracker: Tracker) -> None:
        nonlocal description
        if holder := write_lease.living_holder(tracker):
            description = write_lease.describe(tracker, holder)

    # Asking for the holder ends the hold of one that has died, so it comes before the accounts are copied.
    with open_worktree(root, before_copy=describe_holder) as source:
        accounts = [event for event in source.events(("lease",)) if isinstance(event, LeaseAccount)]
        holds: dict[str, list[LeaseAccount]] = {session: [] for session in source.journaled.sessions()}
    for account in accounts:
        if account.ended != "gave_up":
            holds.setdefault(account.session, []).append(account)
    return {
        **_summary(list(holds.values()), incomplete=0),
        "gave_up_ms": sum(account.waited_ms for account in accounts if account.ended == "gave_up"),
        "enabled": source.settings.lease.enabled,
        "holder": description,
        "endings": dict(Counter(account.ended for account in accounts)),
    }


def _summary(logs: list[list[LeaseAccount]], incomplete: int) -> dict[str, Any]:
    holds = [account for log in logs for account in log]
    waits = sorted(hold.waited_ms for hold in holds if hold.contended > 0)
    held = sorted(hold.held_ms for hold in holds)
    idle = sorted(hold.idle_ms / hold.held_ms for hold in holds if hold.held_ms > 0)
    return {
        "logs": len(logs),
        "logs_with_holds": sum(map(bool, logs)),
        "logs_truncated": incomplete,
        "holds": len(holds),
        "contended_holds": len(waits),
        "reported_holds": sum(hold.reported > 0 for hold in holds),
        "waited_ms_max": max(waits, default=None),
        **_percentiles("waited_ms", waits),
        **_percentiles("held_ms", held),
        **_percentiles("idle_share", idle),
    }


def _percentiles(name: str, ordered: Sequence[float]) -> dict[str, float | None]:
    return {f"{name}_p50": _percentile(ordered, 0.5), f"{name}_p90": _percentile(ordered, 0.9)}


def _percentile(ordered: Sequence[float], share: float) -> float | None:
    """Pick a value by the rank that Reasonix's lease report uses, which is not that of its progress report."""
    if not ordered:
        return None
    rank = round(share * len(ordered) + 0.5)
    rank = min(max(rank, 1), len(ordered))
    return ordered[rank - 1]
