"""Counts of what a worktree's journal holds."""

import time
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from stillgreen.advisor.cursor import read_cursor
from stillgreen.advisor.metrics import AdvisorStats, summarise
from stillgreen.core.events import Advice, CallResult, CheckRun, Event, Notice, Projected, Pruned, Tokens
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.sync import Tracker
from stillgreen.sources.worktrees import open_worktree
from stillgreen.store.journal import Journal

_PROJECTION_SIZES = ("messages_before", "messages_omitted", "tokens_before", "tokens_after", "block_chars")


class Stats(Struct, frozen=True):
    """What `stats` shows."""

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
    """Count what a worktree's journal holds."""
    counts = _Counts()
    with open_worktree(root) as source:
        for event in source.events():
            counts.take(event)
        journaled = source.journaled
        return Stats(
            sessions=len(journaled.sessions()),
            events=journaled.journal.counts(),
            check_runs=dict(counts.verdicts),
            notices=dict(counts.notices),
            tokens=_tokens_of_all_sessions(journaled),
            last_heard={host: _shown_time(seconds) for host, seconds in source.sync_state.heard.items()},
            projection=_projection(counts.projected),
            pruning=dict(counts.pruned) or None,
            advisor=summarise(counts.advice),
            advisor_health=_health(journaled.journal, journaled.state.session_key),
        )


def advisor_health(tracker: Tracker, session: str) -> dict[str, str | None] | None:
    """Say how a session's advisor is doing; None if it is off there."""
    return _health(tracker.journaled.journal, session)


class _Counts:
    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.notices: Counter[str] = Counter()
        self.pruned: Counter[str] = Counter()
        self.projected: list[Projected] = []
        self.advice: list[Advice] = []

    def take(self, event: Event) -> None:
        if isinstance(event, CallResult):
            self.verdicts.update(effect.verdict for effect in event.effects if isinstance(effect, CheckRun))
        elif isinstance(event, Notice):
            self.notices[event.kind] += 1
        elif isinstance(event, Projected):
            self.projected.append(event)
        elif isinstance(event, Advice):
            self.advice.append(event)
        elif isinstance(event, Pruned):
            self.pruned.update(batches=1, outputs=len(event.stubs), tokens=event.tokens)


def _health(journal: Journal, session: str) -> dict[str, str | None] | None:
    cursor = read_cursor(journal, session)
    return cursor.breaker.health(time.time()) if cursor else None


def _tokens_of_all_sessions(journaled: JournaledState) -> Tokens:
    """Sessions that recorded no usage are left out. If none did, the counts are None."""
    spends = [journaled.seen_by(key).session.tokens for key in journaled.sessions()]
    measured = [astuple(tokens) for tokens in spends if tokens.input is not None]
    return Tokens(*(sum(column) for column in zip(*measured, strict=True)))


def _shown_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _projection(events: list[Projected]) -> dict[str, Any] | None:
    if not events:
        return None
    totals = {name: sum(getattr(event, name) for event in events) for name in _PROJECTION_SIZES}
    return {
        "calls": len(events),
        "modes": dict(Counter(event.mode for event in events if not event.fallback)),
        "fallbacks": dict(Counter(event.fallback for event in events if event.fallback)),
        "last": events[-1].fallback or events[-1].mode,
        "mean": {name: round(total / len(events), 1) for name, total in totals.items()},
    }
