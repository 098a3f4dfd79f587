"""What a write lease costs: from Reasonix's wire logs, or from a worktree's journal. The unit is the hold."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

from stillgreen.compat import reasonix
from stillgreen.core.events import LeaseAccount
from stillgreen.errors import InputError
from stillgreen.lease import write_lease
from stillgreen.live.sync import tracking


def of_wire_logs(path: str) -> tuple[dict[str, Any], list[str]]:
    """Also the logs that could not be read, which count as incomplete."""
    if not os.path.exists(path):
        raise InputError(
            f"{path} does not exist. Name a folder of wire logs, or nothing for this worktree's own lease."
        )
    logs: list[list[LeaseAccount]] = []
    incomplete, problems = 0, []
    for log in reasonix.wire_logs(path):
        logs.append([])
        try:
            logs[-1].extend(reasonix.accounts_in(log))
            incomplete += reasonix.is_incomplete(log)
        except OSError as error:
            incomplete += 1
            problems.append(f"{log} cannot be read: {error.strerror or error}.")
    return _summary(logs, incomplete), problems


def of_worktree(root: str) -> dict[str, Any]:
    """Each session counts as a log."""
    with tracking(root) as tracker:
        tracker.sync()
        holder = write_lease.living_holder(tracker)
        accounts = [event for event, _ in tracker.journaled.events(kinds=("lease",)) if isinstance(event, LeaseAccount)]
        sessions: dict[str, list[LeaseAccount]] = {session: [] for session in tracker.journaled.sessions()}
        given_up = sum(account.waited_ms for account in accounts if account.ended == "gave_up")
        more = {
            "gave_up_ms": given_up,
            "enabled": tracker.settings.lease.enabled,
            "holder": holder and write_lease.describe(tracker, holder),
        }
    for account in accounts:
        if account.ended != "gave_up":
            sessions.setdefault(account.session, []).append(account)
    return (
        _summary(list(sessions.values()), 0) | more | {"endings": dict(Counter(account.ended for account in accounts))}
    )


def _summary(logs: list[list[LeaseAccount]], incomplete: int) -> dict[str, Any]:
    holds = [account for log in logs for account in log]
    waits = sorted(hold.waited_ms for hold in holds if hold.contended > 0)
    held = sorted(hold.held_ms for hold in holds)
    idle = sorted(hold.idle_ms / hold.held_ms for hold in holds if hold.held_ms > 0)
    series: dict[str, Sequence[float]] = {"waited_ms": waits, "held_ms": held, "idle_share": idle}
    return {
        "logs": len(logs),
        "logs_with_holds": sum(map(bool, logs)),
        "logs_truncated": incomplete,
        "holds": len(holds),
        "contended_holds": len(waits),
        "reported_holds": sum(hold.reported > 0 for hold in holds),
        "waited_ms_max": waits[-1] if waits else None,
        **{f"{name}_p{rank}": _percentile(values, rank / 100) for name, values in series.items() for rank in (50, 90)},
    }


def _percentile(ordered: Sequence[float], share: float) -> float | None:
    """Reasonix's rank, which is not that of its progress report."""
    return ordered[min(max(round(share * len(ordered) + 0.5), 1), len(ordered)) - 1] if ordered else None
