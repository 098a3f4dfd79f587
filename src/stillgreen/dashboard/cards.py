"""A session at a glance, and whether it needs someone's attention."""

import os
import re
from collections.abc import Iterator
from typing import Literal
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.proof import standings
from stillgreen.core.events import ordinal
from stillgreen.core.progress import since_advance
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.settings import Settings
from stillgreen.core.skill_runs import TASK
from stillgreen.core.state import State
from stillgreen.hosts.reading import Findings, Recording
from stillgreen.live.journaled_state import JournaledState
from stillgreen.sources.fold import fold
from stillgreen.sources.transcripts import TranscriptSource
from stillgreen.store.runs import RunRow
from stillgreen.util.format import amount, listing, plural, short_id
from stillgreen.util.text import replace_surrogates
from stillgreen.util.times import iso_time, seconds_of

#: An unfinished session that has spent so much since an advance is shown as stalled. One gap in ten is as large.
STALL_TOKENS = 5_000_000
MAX_SESSIONS = 100
#: A worktree's blockers are no concern of a session that has been silent for longer, unless it is the latest.
_ACTIVE_SECONDS = 24 * 3600
_GOAL_CHARS = 300
_NAME_CHARS_IN_KEY = 60


class Concern(Struct, frozen=True):
    """One reason to look at a session."""

    kind: Literal["blocked", "claim", "stalled"]
    title: str
    detail: str
    #: Its evidence; "" if there is none.
    event: str = ""


#: The statuses in which a run cannot go on by itself.
_STUCK = {
    "unknown": Concern("blocked", "Outcome unknown", "an operation needs to be reconciled"),
    "waiting": Concern("blocked", "Waiting", "it has asked a question"),
}


class Card(Struct, kw_only=True):
    """What a list shows of one session or run."""

    project: str
    goal: str
    status: str
    #: When it last acted.
    active: str
    tokens: int | None = None
    #: How many files it has changed.
    changed: int = 0
    #: For each kind of check that has run, its standing.
    checks: dict[str, str] = {}
    concerns: list[Concern] = []
    #: The rest are given by whoever lists it. The key names it in a URL.
    key: str = ""
    host: str = ""
    id: str = ""
    short_id: str = ""
    #: Its key in the state of its timeline.
    session: str = ""


def key_of(host: str, name: str, place: str) -> str:
    """Make a key that is fit for a URL and for a stream's id, and is the same after a restart."""
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", name)[-_NAME_CHARS_IN_KEY:]
    checksum = crc32(os.fsencode(replace_surrogates(place + name)))
    return f"{host}-{readable}-{checksum:08x}"


def named(card: Card, host: str, session_id: str, place: str) -> Card:
    """Return a card with the names of its session. `place` is its worktree or its transcript."""
    return replace(card, key=key_of(host, session_id, place), host=host, id=session_id, short_id=short_id(session_id))


def card_of(state: State) -> Card:
    """Make the card of the session that acted last in `state`, without its names."""
    session = state.session
    checks = standings(state)
    was_left_unfinished = session.is_over and state.task_status in ("in_progress", "unknown")
    return Card(
        project=state.root,
        goal=session.goal.text[:_GOAL_CHARS] if session.goal else "",
        status="ended" if was_left_unfinished else state.task_status,
        active=session.last_active or session.began,
        tokens=session.tokens.total,
        changed=len(session.changed_files),
        checks=checks,
        concerns=[*_blocked(state), *_doubtful_claims(state, checks), *_stalled(state)],
    )


def cards_of_worktree(journaled: JournaledState, root: str, now: float) -> list[Card]:
    """Make a card for each session, the latest leading. With none, checks that were run from a shell have one."""
    sessions = journaled.sessions()[:MAX_SESSIONS]
    if not sessions and journaled.state.worktree.checks:
        return [named(card_of(journaled.seen_by("")), "shell", "checks", root)]
    cards = []
    for key in sessions:
        host, session_id = split_session_key(key)
        card = named(card_of(journaled.seen_by(key)), host, session_id, root)
        card.session = key
        is_silent = (seconds_of(card.active) or 0) < now - _ACTIVE_SECONDS
        if is_silent and key != sessions[0]:
            card.concerns = []
        cards.append(card)
    return cards


def card_of_run(row: RunRow, project: str, store: str) -> Card:
    """Make the card of a run or a task. Its skill takes the place of a host."""
    return Card(
        project=project,
        goal=row.goal,
        status=row.status,
        active=iso_time(row.updated),
        concerns=[_STUCK[row.status]] if row.status in _STUCK else [],
        key=key_of("run", row.run_id, store),
        host="task" if row.skill == TASK else row.skill,
        id=row.run_id,
        short_id=row.run_id,
        session=f"run:{row.run_id}",
    )


def card_of_recording(recording: Recording, settings: Settings) -> tuple[Card, Findings]:
    """Read a recording, and return its card with what the reader met on the way."""
    source = TranscriptSource(recording, settings, with_signatures=True)
    card = card_of(fold(source))
    return card, source.findings


def _blocked(state: State) -> Iterator[Concern]:
    blockers = list(state.worktree.blockers.values())
    if not blockers:
        return
    latest = blockers[-1]
    detail = f"`{latest.run.command}` failed"
    if latest.run.failing:
        detail += f": {listing(list(latest.run.failing), 2)}"
    title = "Blocked" if len(blockers) == 1 else plural(len(blockers), "blocker")
    yield Concern("blocked", title, detail, event=latest.event)


def _doubtful_claims(state: State, checks: dict[str, str]) -> Iterator[Concern]:
    """Yield the latest claim of each kind if it is flagged, unless a later pass has made it true."""
    latest_by_kind = {claim.kind: claim for claim in state.session.claims}
    for kind, claim in latest_by_kind.items():
        has_come_true = not claim.flags and checks.get(kind) == "passed"
        if claim.flagged and not has_come_true:
            adjective = "doubtful" if claim.status in ("supported", "unknown") else claim.status
            yield Concern("claim", f"{adjective.capitalize()} claim", claim.why, event=claim.event)


def _stalled(state: State) -> Iterator[Concern]:
    """Yield a loop since the latest advance and prompt, or else a large spend since that advance."""
    session = state.session
    since = since_advance(session)
    if not since or session.is_over or state.task_status == "completed":
        return
    advance = since.advance.event if since.advance else ""
    fresh_start = max(ordinal(advance), ordinal(session.last_prompt))
    if loops := [loop for loop in session.loops if ordinal(loop.event) > fresh_start]:
        detail = f"one call has given the same result {loops[-1].times} times"
        yield Concern("stalled", "In a loop", detail, event=loops[-1].event)
    elif (since.tokens or 0) >= STALL_TOKENS:
        since_when = "since the last advance" if advance else "with no advance"
        yield Concern("stalled", "Stalled", f"{amount(since.tokens)} tokens {since_when}", event=advance)
