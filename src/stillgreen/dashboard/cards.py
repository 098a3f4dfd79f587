"""A session at a glance, and whether it needs someone's attention."""

from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.proof import standing_of_kind, standings
from stillgreen.core.events import ordinal
from stillgreen.core.progress import since_advance
from stillgreen.core.reducer import apply
from stillgreen.core.settings import Settings
from stillgreen.core.skill_runs import TASK
from stillgreen.core.state import State
from stillgreen.enrich import enriched_events
from stillgreen.hosts.base import Recording
from stillgreen.live.journaled_state import JournaledState
from stillgreen.store.runs import RunRow
from stillgreen.util.format import amount, listing, plural
from stillgreen.util.times import iso_time, seconds_of

#: An unfinished session that has spent so much since an advance is shown as stalled. One gap in ten is as large.
STALL_TOKENS = 5_000_000
MAX_SESSIONS = 100
#: A worktree's blockers are no concern of a session that has been silent for longer, unless it is the latest.
_ACTIVE_SECONDS = 24 * 3600


class Concern(Struct, frozen=True):
    kind: Literal["blocked", "claim", "stalled"]
    title: str
    detail: str
    event: str


_STUCK = {
    "unknown": Concern("blocked", "Outcome unknown", "an operation needs to be reconciled", ""),
    "waiting": Concern("blocked", "Waiting", "it has asked a question", ""),
}


class Card(Struct):
    project: str
    goal: str
    status: str
    active: str
    tokens: int | None
    changed: int
    #: For each kind of check that has run, its standing.
    checks: dict[str, str]
    concerns: list[Concern]
    #: These are given by whoever lists it.
    key: str = ""
    host: str = ""
    id: str = ""
    short_id: str = ""
    path: str = ""


def card_of(state: State) -> Card:
    return Card(
        project=state.root,
        goal=state.session.goal.text[:300] if state.session.goal else "",
        status="ended"
        if state.session.is_over and state.task_status in ("in_progress", "unknown")
        else state.task_status,
        active=state.session.last_active or state.session.began,
        tokens=state.session.tokens.total,
        changed=len(state.session.changed_files),
        checks=standings(state),
        concerns=_concerns(state),
    )


def cards_of_worktree(book: JournaledState, now: float) -> dict[str, Card]:
    """By session, the latest leading. With none, the checks that were run from a shell still have a card."""
    sessions = book.sessions()[:MAX_SESSIONS]
    if not sessions and book.state.worktree.checks:
        sessions = [""]
    cards = {session: card_of(book.seen_by(session)) for session in sessions}
    for card in list(cards.values())[1:]:
        if (seconds_of(card.active) or 0) < now - _ACTIVE_SECONDS:
            card.concerns = []
    return cards


def card_of_run(row: RunRow, project: str) -> Card:
    concerns = [_STUCK[row.status]] if row.status in _STUCK else []
    card = Card(project, row.goal, row.status, iso_time(row.updated), None, 0, {}, concerns)
    card.host, card.id, card.short_id = "task" if row.skill == TASK else row.skill, row.run_id, row.run_id
    return card


def card_of_recording(recording: Recording, settings: Settings) -> Card:
    state = State(root=recording.transcript.root)
    for event in enriched_events(recording, settings, keep_text=False, signs=True):
        apply(state, event, settings.limits)
    return card_of(state)


def _concerns(state: State) -> list[Concern]:
    found = []
    if blockers := list(state.worktree.blockers.values()):
        run = blockers[-1].run
        detail = f"`{run.command}` failed: {listing(list(run.failing), 2)}".removesuffix(": ")
        title = "Blocked" if len(blockers) == 1 else plural(len(blockers), "blocker")
        found.append(Concern("blocked", title, detail, blockers[-1].event))
    for claim in {claim.kind: claim for claim in state.session.claims}.values():
        if claim.flagged and (claim.flags or standing_of_kind(state, claim.kind) != "passed"):
            title = f"{'doubtful' if claim.status in ('supported', 'unknown') else claim.status} claim".capitalize()
            found.append(Concern("claim", title, claim.why, claim.event))
    since = since_advance(state.session)
    if since and state.task_status != "completed" and not state.session.is_over:
        last = since.advance.event if since.advance else ""
        recent = max(ordinal(last), ordinal(state.session.last_prompt))
        if loops := [loop for loop in state.session.loops if ordinal(loop.event) > recent]:
            detail = f"one call has given the same result {loops[-1].times} times"
            found.append(Concern("stalled", "In a loop", detail, loops[-1].event))
        elif (since.tokens or 0) >= STALL_TOKENS:
            detail = f"{amount(since.tokens)} tokens {'since the last advance' if last else 'with no advance'}"
            found.append(Concern("stalled", "Stalled", detail, last))
    return found
