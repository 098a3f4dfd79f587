"""Counts of what a worktree's journal holds."""

import time
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from stillgreen.advisor import worker
from stillgreen.advisor.metrics import AdvisorStats, summarise
from stillgreen.core.events import Advice, CallResult, CheckRun, Notice, Projected, Pruned, Tokens
from stillgreen.live.sync import Tracker, tracking


class Stats(Struct, frozen=True):
    sessions: int
    events: dict[str, int]
    check_runs: dict[str, int]
    notices: dict[str, int]
    tokens: Tokens
    #: When each host was last heard from.
    last_heard: dict[str, str]
    #: Requests that were projected or fell back, with means over them; None if there has been none.
    projection: dict[str, Any] | None
    pruning: dict[str, int] | None
    advisor: AdvisorStats
    #: Of the advisor, in the session that acted last; None if it is off there.
    advisor_health: dict[str, str | None] | None


def stats_of(root: str) -> Stats:
    with tracking(root) as tracker:
        tracker.sync()
        book, runs, notices = tracker.journaled, Counter[str](), Counter[str]()
        projected: list[Projected] = []
        pruned = Counter[str]()
        advice: list[Advice] = []
        for event, _ in book.events():
            if isinstance(event, CallResult):
                runs.update(effect.verdict for effect in event.effects if isinstance(effect, CheckRun))
            elif isinstance(event, Notice):
                notices[event.kind] += 1
            elif isinstance(event, Projected):
                projected.append(event)
            elif isinstance(event, Advice):
                advice.append(event)
            elif isinstance(event, Pruned):
                pruned.update(batches=1, outputs=len(event.stubs), tokens=event.tokens)
        measured = [asdict(t) for s in book.sessions() if (t := book.seen_by(s).session.tokens).input is not None]
        tokens = Tokens(**{name: sum(t[name] for t in measured) for name in measured[0]}) if measured else Tokens()
        heard = {
            host: datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
            for host, at in tracker.memory.heard.items()
        }
        return Stats(
            sessions=len(book.sessions()),
            events=book.journal.counts(),
            check_runs=dict(runs),
            notices=dict(notices),
            tokens=tokens,
            last_heard=heard,
            projection=_projection(projected),
            pruning=dict(pruned) or None,
            advisor=summarise(advice),
            advisor_health=advisor_health(tracker, book.state.session_key),
        )


def advisor_health(tracker: Tracker, session: str) -> dict[str, str | None] | None:
    desk = worker.desk_of(tracker.journaled.journal, session)
    return desk.breaker.health(time.time()) if desk else None


def _projection(events: list[Projected]) -> dict[str, Any] | None:
    if not events:
        return None
    sizes = ("messages_before", "messages_omitted", "tokens_before", "tokens_after", "block_chars")
    return {
        "calls": len(events),
        "modes": dict(Counter(event.mode for event in events if not event.fallback)),
        "fallbacks": dict(Counter(event.fallback for event in events if event.fallback)),
        "last": events[-1].fallback or events[-1].mode,
        "mean": {name: round(sum(getattr(event, name) for event in events) / len(events), 1) for name in sizes},
    }
