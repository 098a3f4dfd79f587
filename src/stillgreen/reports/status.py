"""Views of a worktree's live state. Each brings the journal up to date first."""

import re
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from heapq import merge
from typing import Any

from msgspec import Struct, json, to_builtins
from msgspec.structs import asdict, replace

from stillgreen.advisor.metrics import AdvisorStats, summarise
from stillgreen.advisor.request import Request
from stillgreen.config import Config
from stillgreen.core.errors import InputError
from stillgreen.core.events import (
    Advice,
    AgentEnd,
    ContextCompiled,
    Dismissal,
    Event,
    FileChange,
    Notice,
    PlanUpdate,
    Projected,
    Pruned,
    Run,
    StatePatch,
    TaskUpdate,
    Tokens,
    ToolCall,
    ToolResult,
    Usage,
    UserPrompt,
    event_id,
    ordinal,
)
from stillgreen.core.paths import relative
from stillgreen.core.requirements import proof_of_kind
from stillgreen.core.runs import TASK
from stillgreen.core.scope import KINDS, Kind
from stillgreen.core.state import Move, Session
from stillgreen.core.text import listing, plural, printable, seconds_of
from stillgreen.hosts.base import iso_time
from stillgreen.reports.runs import reading_runs, run_as_events
from stillgreen.reports.session import StateReport, report_state
from stillgreen.store.faults import recent_faults
from stillgreen.store.runs import RunLog
from stillgreen.tracker import advising
from stillgreen.tracker.live import Tracker, tracking

MAX_HISTORY_ROWS = 1000
_DEBUG_EVENTS = 300
_RECENT_RUNS = 5
ROUTINE = ("usage", "snapshot", "context_observed", "projected")


class SinceAdvance(Struct, frozen=True):
    #: None if there has been none, and these are since the session began.
    advance: Move | None
    tokens: int | None
    #: Up to the session's latest event.
    seconds: float
    compactions: int


class Status(StateReport, frozen=True, kw_only=True):
    #: The session whose goal, plan and changed files these are; None if there has been none.
    session: str | None
    #: For each kind, why it is not passed and current for the whole project; "" if it is.
    unmet: dict[Kind, str]
    since_advance: SinceAdvance | None
    #: Checks that ran again while they were current, and the seconds that they took.
    reruns: int
    rerun_seconds: float
    loops: int
    #: Our own tasks that are open.
    tasks: list[TaskUpdate]
    problems: list[str]


class Entry(Struct, frozen=True):
    event: str
    timestamp: str
    type: str
    summary: str
    changes: list[str]
    #: The skill's run whose event it is, and among whose events it is numbered.
    run: str | None = None


class Stats(Struct, frozen=True):
    sessions: int
    events: dict[str, int]
    runs: dict[str, int]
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


def status(root: str, session: str | None = None) -> Status:
    config = Config()
    with tracking(root, settings=config.settings(root)) as tracker:
        tracker.sync()
        return status_of(tracker, choose_session(tracker, session), config.warnings)


def status_of(tracker: Tracker, session: str, problems: list[str]) -> Status:
    state = tracker.book.seen_by(session)
    unmet = {kind: why if isinstance(why := proof_of_kind(state, kind), str) else "" for kind in KINDS}
    return Status(
        **asdict(report_state(state)),
        session=state.session or None,
        unmet=unmet,
        since_advance=since_advance(state),
        reruns=state.reruns,
        rerun_seconds=round(state.rerun_seconds, 1),
        loops=len(state.loops),
        tasks=list(state.tasks.values()),
        problems=problems,
    )


def since_advance(session: Session) -> SinceAdvance | None:
    last, total = session.advance, session.tokens.total
    start, end = seconds_of(last.timestamp if last else session.began), seconds_of(session.last_active)
    if start is None or end is None:
        return None
    tokens = None if total is None else total - ((last and last.tokens) or 0)
    return SinceAdvance(
        last, tokens, round(max(0.0, end - start), 1), session.compactions - (last.compactions if last else 0)
    )


def one_line(report: Status) -> str:
    """For a status bar."""
    parts = []
    for kind in KINDS:
        if checks := [check for check in report.checks if check.kind == kind]:
            shown = next(
                (check for check in reversed(checks) if not check.partial and report.unmet[kind] == ""), checks[-1]
            )
            word = shown.verdict if shown.verdict != "passed" or shown.freshness == "current" else shown.freshness
            parts.append(f"{kind} {word}{' (partial)' * (shown.partial and word == 'passed')}")
    parts = parts or ["no checks yet"]
    parts += [plural(len(report.blockers), "blocker")] * bool(report.blockers)
    parts += [f"{len(report.changed_files)} changed"] * bool(report.changed_files)
    return " · ".join(parts)


def history(root: str, count: int) -> list[Entry]:
    with tracking(root) as tracker:
        tracker.sync()
        count, last = min(max(count, 1), MAX_HISTORY_ROWS), ordinal(tracker.book.state.last_event)
        events = tracker.book.events(last - 5 * count - 50)
        entries = [entry_of(event, changes, tracker.book.state.root) for event, changes in events]
        entries = [entry for entry in entries if entry.type not in ROUTINE or entry.changes][-count:]
    with suppress(InputError), reading_runs(root) as log:  # `doctor` tells of a damaged store
        since = entries[0].timestamp if len(entries) == count else ""
        for row in log.rows(limit=_RECENT_RUNS):
            if row.skill != TASK and iso_time(row.updated) >= since:
                theirs = [replace(entry, run=row.run_id) for entry in run_history(log, row.run_id, count)]
                entries = list(merge(entries, theirs, key=lambda entry: entry.timestamp))
    return entries[-count:]


def run_history(log: RunLog, run_id: str, count: int) -> list[Entry]:
    events = deque(
        (e for e in run_as_events(run_id, log.events(run_id)) if not isinstance(e, Usage)),
        min(max(count, 1), MAX_HISTORY_ROWS),
    )
    return [entry_of(event, [], ".") for event in events]


def recall(root: str, event: str) -> list[dict[str, Any]]:
    """The event, and for a result the call that it answers."""
    found = re.fullmatch(r"[Ee]?(\d{1,15})", event.strip())
    if not found:
        raise InputError(f"{event!r} is not an event's id. They look like E0042; `stillgreen history` lists them.")
    name = event_id(int(found[1]))
    with tracking(root) as tracker:
        tracker.sync()
        pair = tracker.book.lookup(name)
    if pair is None:
        raise InputError(f"There is no event {name}, or it has expired. `stillgreen history` lists them.")
    return [to_builtins(event) for event in reversed(pair) if event]


def stats(root: str) -> Stats:
    with tracking(root) as tracker:
        tracker.sync()
        book, runs, notices = tracker.book, Counter[str](), Counter[str]()
        projected: list[Projected] = []
        pruned = Counter[str]()
        advice: list[Advice] = []
        for event, _ in book.events():
            if isinstance(event, ToolResult):
                runs.update(effect.verdict for effect in event.effects if isinstance(effect, Run))
            elif isinstance(event, Notice):
                notices[event.kind] += 1
            elif isinstance(event, Projected):
                projected.append(event)
            elif isinstance(event, Advice):
                advice.append(event)
            elif isinstance(event, Pruned):
                pruned.update(batches=1, outputs=len(event.stubs), tokens=event.tokens)
        measured = [asdict(t) for s in book.sessions() if (t := book.seen_by(s).tokens).input is not None]
        tokens = Tokens(**{name: sum(t[name] for t in measured) for name in measured[0]}) if measured else Tokens()
        heard = {
            host: datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
            for host, at in tracker.memory.heard.items()
        }
        counts = (book.journal.counts(), dict(runs), dict(notices))
        shaping = (_projection(projected), dict(pruned) or None)
        health = advisor_health(tracker, book.state.session)
        return Stats(len(book.sessions()), *counts, tokens, heard, *shaping, summarise(advice), health)


def advisor_health(tracker: Tracker, session: str) -> dict[str, str | None] | None:
    desk = advising.desk_of(tracker.book.journal, session)
    return desk.breaker.health(time.time()) if desk else None


def dry_run(root: str) -> list[Request]:
    """What an advisor would be asked, as things stand, about recent events that it has not answered on."""
    with tracking(root) as tracker:
        tracker.sync()
        state, start = tracker.book.state, ordinal(tracker.book.state.last_event) - _DEBUG_EVENTS
        answered = {event.about for event, _ in tracker.book.events(start) if isinstance(event, Advice)}
        return [request for request in advising.pending(tracker, state.session, start) if request.about not in answered]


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


def debug(root: str) -> dict[str, list[str]]:
    """The latest decisions, each with its reason."""
    with tracking(root) as tracker:
        tracker.sync()
        state = tracker.book.state
        events = [event for event, _ in tracker.book.events(ordinal(state.last_event) - _DEBUG_EVENTS)]
    results = (event for event in events if isinstance(event, ToolResult))
    return {
        "verdicts": [
            f"{e.id} `{r.command}` {r.verdict}: {r.why}" for e in results for r in e.effects if isinstance(r, Run)
        ][-10:],
        "claims": [f"{claim.event} {claim.kind} {claim.status}: {claim.why}" for claim in state.claims[-10:]],
        "notices": [f"{e.id} {e.kind}: {e.text}" for e in events if isinstance(e, Notice)][-5:],
        "advice": [line for event in [e for e in events if isinstance(e, Advice)][-5:] for line in _advice(event)],
        "fallbacks": [f"{e.id} {e.mode}: {e.fallback}" for e in events if isinstance(e, Projected) and e.fallback][-5:],
        "open_calls": [f"{opened.call.id} {opened.call.command[:200]}" for opened in state.open_calls.values()],
        "faults": recent_faults()[-5:],
    }


def _advice(advice: Advice) -> Iterator[str]:
    if advice.error:
        yield f"{advice.about} {advice.error}: {advice.detail}".rstrip(": ")
    for decision in advice.decisions:
        chances = decision.probabilities or ({} if decision.probability is None else {"yes": decision.probability})
        shown = [f"{label} {chances[label]:.2f}" for label in sorted(chances, key=lambda label: -chances[label])[:3]]
        shown += [] if decision.confidence is None else [f"confidence {decision.confidence:.2f}"]
        value = "" if decision.value is None else f" {decision.value}".lower()
        detail = ", ".join(shown) or decision.reason
        yield f"{advice.about} {decision.question}: {decision.gate}{value}{f' ({detail})' if detail else ''}"


def choose_session(tracker: Tracker, session: str | None) -> str:
    if not session:
        return ""
    for known in tracker.book.sessions():
        if known.partition(":")[2].startswith(session) or known.endswith(session):
            return known
    raise InputError(
        f"No session here has an id that starts or ends with {session!r}. Leave out --session for the latest."
    )


def entry_of(event: Event, changes: list[str], root: str) -> Entry:
    summary = ""
    if isinstance(event, UserPrompt | AgentEnd | Notice):
        summary = event.text
    elif isinstance(event, ToolCall):
        summary = event.command or " ".join([event.tool, *(relative(path, root) for path in event.paths)])
    elif isinstance(event, ToolResult):
        summary = (
            ("failed" if event.is_error and event.outcome == "finished" else event.outcome)
            if event.exit_code is None
            else f"exit {event.exit_code}"
        )
    elif isinstance(event, FileChange):
        summary = listing([relative(path, root) for path in (*event.paths, *(c.path for c in event.changes))], 5)
    elif isinstance(event, ContextCompiled):
        summary = event.failure or listing([source.path for source in event.sources], 5)
    elif isinstance(event, Advice):
        summary = f"on {event.about}: {event.error or ', '.join(f'{d.question} {d.gate}' for d in event.decisions)}"
    elif isinstance(event, Pruned):
        summary = f"{plural(len(event.stubs), 'output')}, about {event.tokens:,} tokens"
    elif isinstance(event, StatePatch):
        summary = ", ".join(f"{step['op']} {step['path']} {_value(step)}".strip() for step in event.patch[:20])
    elif isinstance(event, TaskUpdate | PlanUpdate):
        done = f"{sum(step.status == 'completed' for step in event.steps)} of {len(event.steps)} steps done"
        summary = (
            f"{event.task}: {'ended' if event.finished else done}"
            if isinstance(event, TaskUpdate)
            else done * event.whole
        )
    elif isinstance(event, Dismissal):
        summary = f"{event.blocker}: {event.reason}"
    return Entry(event.id, event.timestamp, str(event.__struct_config__.tag), printable(summary[:400])[:120], changes)


def _value(step: dict[str, Any]) -> str:
    return json.encode(step["value"]).decode()[:60] if "value" in step else ""
