"""Makes the ledger's entry for one run: of a transcript, of a live session, or of a skill's run.

A host's reader says what was offered and used, as `Offered` and `Used` events. The other two sources do not, so those
events are worked out here. All three are then counted by the same `Tally`.
"""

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
from stillgreen.core.session_keys import session_key, split_session_key
from stillgreen.core.settings import Settings
from stillgreen.core.skill_runs import SkillEvent, SkillRun, advance
from stillgreen.core.state import State
from stillgreen.core.state_patch import Patch
from stillgreen.hosts.reading import TYPED_TOOL, Findings, ReadOptions, Recording
from stillgreen.ledger.collector import SKILL_HOST, Tally
from stillgreen.ledger.scores import USE_NOT_OBSERVABLE, LedgerEntry
from stillgreen.sources.fold import fold
from stillgreen.sources.skill_runs import RunSource
from stillgreen.sources.transcripts import TranscriptSource
from stillgreen.util.text import estimate_tokens
from stillgreen.util.times import iso_time

#: So much of a run's unique id is in its entry's name, to tell it from a later run by the same name.
_UID_CHARS = 8


def of_recording(recording: Recording, settings: Settings) -> tuple[LedgerEntry | None, Findings]:
    """Make the entry for a recorded session."""
    tally = Tally()
    ended = ""

    def count(events: Iterator[Event]) -> Iterator[Event]:
        for event in events:
            tally.take(event)
            if type(event) not in (Offered, Used, Usage):  # these have no bearing on how it ended
                yield event

    def note_time(event: Event, state: State) -> None:
        nonlocal ended
        ended = event.timestamp or ended

    source = TranscriptSource(recording, settings, ReadOptions(offers=True), before_enriching=count)
    state = fold(source, note_time)
    key = session_key(recording.transcript.host, recording.transcript.id)
    return _session_entry(tally, key, state, ended), source.findings


def of_live_session(key: str, events: list[Event], state: State) -> LedgerEntry | None:
    """Make the entry for a session whose transcript is gone, from its own events in the journal."""
    tally = _tally_of(_with_offers_and_uses(events))
    return _session_entry(tally, key, state, events[-1].timestamp if events else "")


def of_run(source: RunSource) -> LedgerEntry | None:
    """Make the entry for a skill's run."""
    reader = _RunReader(source.run_id)
    tally = _tally_of(reader.read(source.stored))
    if not reader.has_answer:
        tally.note("injection", USE_NOT_OBSERVABLE)
    run = reader.run
    name = f"run:{source.run_id}@{run.uid[:_UID_CHARS]}"
    return tally.entry(run=name, host=SKILL_HOST, outcome=run.status, ended=iso_time(run.updated))


def _tally_of(events: Iterable[Event]) -> Tally:
    tally = Tally()
    for event in events:
        tally.take(event)
    return tally


def _session_entry(tally: Tally, key: str, state: State, ended: str) -> LedgerEntry | None:
    tally.note("injection", USE_NOT_OBSERVABLE)
    return tally.entry(run=key, host=split_session_key(key).host, outcome=_outcome(state), ended=ended)


def _outcome(state: State) -> str:
    words = set(standings(state).values())
    if state.worktree.blockers or words - {"passed", "partial"}:
        return "ended-not-green"
    if "partial" in words:
        return "ended-partly-green"
    return "ended-green" if words else "no-checks"


def _with_offers_and_uses(events: Iterable[Event]) -> Iterator[Event]:
    """Hooks see only some of the tools, and no offers but our own."""
    context_tokens = 0
    for event in events:
        yield event
        if isinstance(event, ToolCall) and event.tool != TYPED_TOOL:
            yield Used("tool", event.tool, "tool-called")
        elif isinstance(event, Notice) and event.kind == "brief":
            brief = Offer("injection", "stillgreen:brief", estimate_tokens(event.text))
            yield Offered("briefs", (brief,), piles_up=True)
        elif isinstance(event, ContextCompiled):
            context_tokens = sum(source.tokens for source in event.sources)
        elif isinstance(event, ContextInjected):
            context = Offer("injection", "stillgreen:initial-context", context_tokens)
            yield Offered("context", (context,), lasting=True)


class _RunReader:
    """Reads a run's log for offers and uses.

    An injection earns by the answer slice: it was in force for a step whose write is part of the final state.
    """

    def __init__(self, run_id: str) -> None:
        self.run = SkillRun(run_id)
        #: The path of each write that still stands, with what was on offer when it was made.
        self._writes: list[tuple[str, tuple[Offer, ...]]] = []

    @property
    def has_answer(self) -> bool:
        return self.run.status == "completed" and bool(self._writes)

    def read(self, stored: Iterable[SkillEvent]) -> Iterator[Event]:
        for number, event in enumerate(stored):
            before = self.run
            self.run = advance(before, event)
            if event.kind == "created":
                yield from self._activation()
            if event.offers is not None:
                yield Offered("step", event.offers, whole=True)
            if event.usage is not None:
                yield Usage(str(number))
            if event.action and event.runner:
                yield Used("tool", event.action["name"], "tool-called")
            is_models_own = event.usage or event.ok
            self._note_writes(_applied(before, event), self.run.offers if is_models_own else ())
        if self.has_answer:
            earned = {offer.id for _, offers in self._writes for offer in offers if offer.kind == "injection"}
            for name in earned:
                yield Used("injection", name, "answer-slice")

    def _activation(self) -> Iterator[Event]:
        skill = self.run.skill
        yield Offered("skill", (Offer("skill", skill["name"], estimate_tokens(skill["instructions"])),))
        yield Used("skill", skill["name"], "skill-activated")

    def _note_writes(self, patch: Patch, offers: tuple[Offer, ...]) -> None:
        for step in patch:
            if step["op"] != "append":  # it overwrites whatever was written at or under its path
                under = step["path"] + "/"
                self._writes = [(path, then) for path, then in self._writes if not f"{path}/".startswith(under)]
            self._writes.append((step["path"], offers))


def _applied(before: SkillRun, event: SkillEvent) -> Patch:
    """An action's patch takes effect only with its result."""
    if event.action:
        return event.facts
    if event.ok and before.pending:
        return before.pending.patch
    return [*event.facts, *event.patch]
