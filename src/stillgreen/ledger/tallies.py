"""Makes the ledger's record of one run: of a transcript, of a live session, or of a skill's run."""

from collections.abc import Iterable, Iterator

from stillgreen.core.checks.proof import standings
from stillgreen.core.events import (
    ContextCompiled,
    ContextInjected,
    Event,
    Notice,
    Offer,
    Offered,
    ToolCall,
    Usage,
    Used,
)
from stillgreen.core.reducer import apply
from stillgreen.core.settings import Settings
from stillgreen.core.skill_runs import SkillEvent, SkillRun, advance
from stillgreen.core.state import State
from stillgreen.core.state_patch import Patch
from stillgreen.enrich import Enricher
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import Recording
from stillgreen.ledger.scores import LedgerEntry, Tally
from stillgreen.util.text import estimate_tokens
from stillgreen.util.times import iso_time


def of_recording(recording: Recording, settings: Settings) -> LedgerEntry | None:
    transcript, tally, ended = recording.transcript, Tally(), ""
    recording.offers, state = True, State(root=transcript.root)

    def tallied() -> Iterator[Event]:
        for event in HOSTS[transcript.host].read(recording):
            tally.take(event)
            if type(event) not in (Offered, Used, Usage):
                yield event

    for event in Enricher(state.root, settings, keep_text=False).journal(tallied()):
        apply(state, event, settings.limits)
        ended = event.timestamp or ended
    tally.note("injection", "use-not-observable")
    return tally.record(f"{transcript.host}:{transcript.id}", transcript.host, _outcome(state), ended)


def of_journal(session: str, events: Iterable[Event], state: State) -> LedgerEntry | None:
    """For a session whose transcript is gone. Hooks see only some of the tools, and no offers but our own."""
    tally, ended, context = Tally(), "", 0
    for event in (event for event in events if event.session == session):
        tally.take(event)
        ended = event.timestamp
        if isinstance(event, ToolCall) and event.tool != "!":
            tally.use("tool", event.tool, "tool-called")
        elif isinstance(event, Notice) and event.kind == "brief":
            tally.take(
                Offered("briefs", (Offer("injection", "stillgreen:brief", estimate_tokens(event.text)),), piles_up=True)
            )
        elif isinstance(event, ContextCompiled):
            context = sum(source.tokens for source in event.sources)
        elif isinstance(event, ContextInjected):
            tally.take(Offered("context", (Offer("injection", "stillgreen:initial-context", context),), lasting=True))
    tally.note("injection", "use-not-observable")
    return tally.record(session, session.partition(":")[0], _outcome(state), ended)


def of_run(run_id: str, events: Iterable[SkillEvent]) -> LedgerEntry | None:
    """An injection earns by the answer slice: it was in force for a step whose write is part of the final state."""
    tally, run = Tally(), SkillRun(run_id)
    writes: list[tuple[str, tuple[Offer, ...]]] = []
    for event in events:
        before, run = run, advance(run, event)
        if event.kind == "created":
            tally.take(
                Offered("skill", (Offer("skill", run.skill["name"], estimate_tokens(run.skill["instructions"])),))
            )
            tally.use("skill", run.skill["name"], "skill-activated")
        if event.offers is not None:
            tally.take(Offered("step", event.offers, whole=True))
        tally.calls += event.usage is not None
        if event.action and event.runner:
            tally.use("tool", event.action["name"], "tool-called")
        for step in _applied(before, event):
            if step["op"] != "append":
                writes = [write for write in writes if not f"{write[0]}/".startswith(step["path"] + "/")]
            writes.append((step["path"], run.offers if event.usage or event.ok else ()))
    if run.status != "completed" or not writes:
        tally.note("injection", "use-not-observable")
    else:
        for name in {offer.id for _, offers in writes for offer in offers if offer.kind == "injection"}:
            tally.use("injection", name, "answer-slice")
    return tally.record(f"run:{run_id}@{run.uid[:8]}", "skill", [run.status], iso_time(run.updated))


def _applied(before: SkillRun, event: SkillEvent) -> Patch:
    """An action's patch takes effect only with its result."""
    if event.action:
        return event.facts
    return before.pending.patch if event.ok and before.pending else [*event.facts, *event.patch]


def _outcome(state: State) -> list[str]:
    words = set(standings(state).values())
    if state.worktree.blockers or words - {"passed", "partial"}:
        return ["ended-not-green"]
    return ["ended-partly-green" if "partial" in words else "ended-green" if words else "no-checks"]
