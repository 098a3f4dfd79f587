"""A session at a glance, and whether it needs someone's attention."""

from typing import Literal

from msgspec import Struct

from stillgreen.core.events import ordinal
from stillgreen.core.reducer import apply
from stillgreen.core.requirements import proof_of_kind
from stillgreen.core.scope import KINDS
from stillgreen.core.settings import Settings
from stillgreen.core.state import Check, State
from stillgreen.core.text import amount, listing, plural
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording
from stillgreen.reports.status import since_advance
from stillgreen.tracker.observer import Observer

#: An unfinished session that has spent so much since an advance is shown as stalled. One gap in ten is as large.
STALL_TOKENS = 5_000_000


class Concern(Struct, frozen=True):
    kind: Literal["blocked", "claim", "stalled"]
    title: str
    detail: str
    event: str


class Card(Struct):
    project: str
    goal: str
    status: str
    active: str
    tokens: int | None
    changed: int
    #: For each kind of check that has run, a word of `standing`.
    checks: dict[str, str]
    concerns: list[Concern]
    #: These are given by whoever lists it.
    key: str = ""
    host: str = ""
    id: str = ""
    path: str = ""


def standing(check: Check) -> str:
    """`passed` means passed, current and whole."""
    if check.run.verdict != "passed":
        return check.run.verdict
    freshness = check.drift.freshness
    return freshness if freshness != "current" else "partial" if check.run.scope.partial else "passed"


def card_of(state: State) -> Card:
    latest = {check.run.scope.kind: standing(check) for check in state.latest_checks()}
    failed = {blocker.run.scope.kind for blocker in state.blockers.values()}
    checks = {
        kind: "failed"
        if kind in failed and latest[kind] != "running"
        else "passed"
        if latest[kind] == "partial" and not isinstance(proof_of_kind(state, kind), str)
        else latest[kind]
        for kind in KINDS
        if kind in latest
    }
    goal, changed = state.goal.text[:300] if state.goal else "", len(state.changed_files)
    facts = (state.task_status, state.last_active or state.began, state.tokens.total, changed)
    return Card(state.root, goal, *facts, {str(kind): word for kind, word in checks.items()}, _concerns(state))


def card_of_recording(recording: Recording, settings: Settings) -> Card:
    transcript = recording.transcript
    state = State(root=transcript.cwd or ".")
    observer = Observer(state.root, settings, keep_text=False, signs=True)
    for event in observer.journal(HOSTS[transcript.host].read(recording)):
        apply(state, event, settings.limits)
    return card_of(state)


def _concerns(state: State) -> list[Concern]:
    found = []
    if blockers := list(state.blockers.values()):
        run = blockers[-1].run
        detail = f"`{run.command}` failed{': ' * bool(run.failing)}{listing(list(run.failing), 2)}"
        title = "Blocked" if len(blockers) == 1 else plural(len(blockers), "blocker")
        found.append(Concern("blocked", title, detail, blockers[-1].event))
    for claim in {claim.kind: claim for claim in state.claims}.values():
        if claim.flagged:
            title = f"{'doubtful' if claim.status in ('supported', 'unknown') else claim.status} claim".capitalize()
            found.append(Concern("claim", title, claim.why, claim.event))
    since = since_advance(state)
    if since and state.task_status != "completed":
        last = since.advance.event if since.advance else ""
        recent = max(ordinal(last), ordinal(state.last_prompt))
        if loops := [loop for loop in state.loops if ordinal(loop.event) > recent]:
            detail = f"one call has given the same result {loops[-1].times} times"
            found.append(Concern("stalled", "In a loop", detail, loops[-1].event))
        elif (since.tokens or 0) >= STALL_TOKENS:
            detail = f"{amount(since.tokens)} tokens {'since the last advance' if last else 'with no advance'}"
            found.append(Concern("stalled", "Stalled", detail, last))
    return found
