"""A session at a glance. Its status, standings and concerns are those that the commands give; none is made here."""

import os
import re
from collections.abc import Iterator
from typing import Literal
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.claims.open_alarms import open_alarms
from stillgreen.core.events import Event, UserPrompt, ordinal
from stillgreen.core.progress import since_advance
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.hosts.reading import Findings, Recording
from stillgreen.reports.attention import Concern, claim_concerns, concerns_of
from stillgreen.reports.session import StateReport
from stillgreen.reports.session_fold import fold_session
from stillgreen.reports.sessions import summarise
from stillgreen.util.format import amount, short_id
from stillgreen.util.text import replace_surrogates

#: An unfinished session that has spent so much since an advance is shown as stalled. One gap in ten is as large.
STALL_TOKENS = 5_000_000
_GOAL_CHARS = 300
_NAME_CHARS_IN_KEY = 60

#: What a page covers: a session up to its own last event, a session up to the present, or all of a worktree.
Extent = Literal["own", "present", "worktree"]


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
    extent: Extent = "present"
    #: All that it was asked. This is searched, and never sent to a page.
    prompts: tuple[str, ...] = ()
    #: The start of its opening prompt, if that is not the goal. Whoever sends it to a page gives this.
    opening: str = ""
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


def card_of(state: State, report: StateReport) -> Card:
    """Make the card of the session that acted last in `state`, whose report is `report`.

    In a watched worktree that is what `status` says, so only the alarms that are still open count.
    """
    card = _card_of_report(report, state.session.last_active or state.session.began)
    if state.session_key:
        card.status = _unless_ended(report.task_status, state)
        card.concerns = [*concerns_of(replace(report, claims=open_alarms(state))), *_stalled(state)]
    return card


def card_of_earlier(view: State) -> Card:
    """Make the card of a session that others have followed, as `sessions` has it: their work does not alter it."""
    summary = summarise(view)
    return Card(
        project=view.root,
        goal=(summary.goal or "")[:_GOAL_CHARS],
        status=_unless_ended(summary.task_status, view),
        active=summary.ended or summary.started or "",
        tokens=view.session.tokens.total,
        changed=len(summary.changed_files),
        checks=summary.standings,
        concerns=[*claim_concerns(open_alarms(view)), *_stalled(view)],
        extent="own",
    )


def card_of_recording(recording: Recording, settings: Settings) -> tuple[Card, Findings]:
    """Audit a recording, and return its card with what the reader met on the way."""
    prompts = []

    def keep_prompt(event: Event, _: State) -> None:
        if type(event) is UserPrompt:
            prompts.append(event.text)

    audited, findings = fold_session(recording, settings, keep_prompt)
    card = _card_of_report(audited.report, audited.report.ended or "")
    return replace(card, prompts=tuple(prompts)), findings


def _card_of_report(report: StateReport, active: str) -> Card:
    return Card(
        project=report.project,
        goal=report.goal.text[:_GOAL_CHARS] if report.goal else "",
        status=report.task_status,
        active=active,
        tokens=report.tokens.total,
        changed=len(report.changed_files),
        checks=report.standings,
        concerns=concerns_of(report),
    )


def _unless_ended(status: str, state: State) -> str:
    """Say "ended" of unfinished work whose host has gone."""
    return "ended" if state.session.is_over and status in ("in_progress", "unknown") else status


def _stalled(state: State) -> Iterator[Concern]:
    """Yield a loop since the latest advance and prompt, or else a large spend since that advance."""
    session = state.session
    since = since_advance(session)
    if not since or session.is_over or session.work == "completed":
        return
    advance = since.advance.event if since.advance else ""
    fresh_start = max(ordinal(advance), ordinal(session.last_prompt))
    if loops := [loop for loop in session.loops if ordinal(loop.event) > fresh_start]:
        detail = f"one call has given the same result {loops[-1].times} times"
        yield Concern("stalled", "in a loop", detail, event=loops[-1].event)
    elif (since.tokens or 0) >= STALL_TOKENS:
        since_when = "since the last advance" if advance else "with no advance"
        yield Concern("stalled", "stalled", f"{amount(since.tokens)} tokens {since_when}", event=advance)
