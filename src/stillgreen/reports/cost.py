"""What recorded sessions' input would have cost under each pruning policy."""

import os
from collections.abc import Iterable, Iterator

from msgspec import Struct

from stillgreen.config import Config
from stillgreen.context.outline import Item
from stillgreen.context.outputs import Outputs
from stillgreen.context.pricing import POLICIES, Bill, Meter
from stillgreen.core.events import Compaction, Event, MessageSize
from stillgreen.core.reducer import apply
from stillgreen.core.settings import Pruning, Settings
from stillgreen.core.state import State
from stillgreen.enrich import enriched_events
from stillgreen.errors import InputError
from stillgreen.reports.audit import find_recordings
from stillgreen.traces.files import EVENTS, META
from stillgreen.traces.replay import read_trace

DEFAULT_PREFIX = 15_000


class PolicyCost(Struct, frozen=True):
    policy: str
    cost: int
    #: Against no pruning; None if there were no requests.
    ratio: float | None
    tokens: int
    prunes: int
    rereads: int


class SessionCost(Struct, frozen=True):
    path: str
    requests: int
    edits: int
    policies: list[PolicyCost]


class CostReport(Struct, frozen=True):
    assumptions: dict[str, float]
    requests: int
    edits: int
    policies: list[PolicyCost]
    sessions: list[SessionCost]
    problems: list[str]


def price(path: str, rules: Pruning, prefix: int, config: Config) -> CostReport:
    """`path` is a transcript, a folder of them, or a trace that was exported from one."""
    problems: list[str] = []
    sessions = [_price(name, root, events, rules, prefix) for name, root, events in _sessions(path, config, problems)]
    if not any(session.requests for session in sessions):
        raise InputError(
            f"{path} records no request to a model. A live journal and ReflexState's traces do not either: "
            "name the host's transcript."
        )
    totals = [Bill(name) for name in POLICIES]
    for session in sessions:
        for total, part in zip(totals, session.policies, strict=True):
            for field in ("cost", "tokens", "prunes", "rereads"):
                setattr(total, field, getattr(total, field) + getattr(part, field))
    assumptions = {name: getattr(rules, name) for name in ("cache_read", "cache_write", "keep_results")}
    requests, edits = sum(s.requests for s in sessions), sum(s.edits for s in sessions)
    return CostReport(assumptions | {"prefix": prefix}, requests, edits, _compared(totals), sessions, problems)


def _sessions(path: str, config: Config, problems: list[str]) -> Iterator[tuple[str, str, Iterable[Event]]]:
    folder, name = (path, EVENTS) if os.path.isdir(path) else os.path.split(path)
    if name == EVENTS and os.path.exists(os.path.join(folder, META)):
        yield path, *read_trace(os.path.join(folder, name))
        return
    recordings, problems[:] = find_recordings([path], [])
    for recording in recordings:
        recording.sizes, transcript = True, recording.transcript
        yield (
            transcript.path,
            transcript.root,
            enriched_events(recording, config.settings(transcript.root), keep_text=True),
        )
        problems += recording.problems
    problems += config.warnings


def _price(path: str, root: str, events: Iterable[Event], rules: Pruning, prefix: int) -> SessionCost:
    state, limits, outputs = State(root=root), Settings().limits, Outputs()
    meters = [Meter(name, rules, prefix) for name in POLICIES]
    requests = edits = count = 0
    last = MessageSize("user", 0)
    replies: set[str] = set()
    for event in events:
        for message in event.messages:
            # One reply may be recorded in pieces, even with results between them.
            opens = message.role == "assistant" and (
                message.key not in replies if message.key else last.role != "assistant"
            )
            if opens:
                replies.add(message.key)
                requests += 1
                standing = outputs.standing(state)
                for meter in meters:
                    meter.request(standing)
            last, count = message, count + 1
            item = Item("assistant" if opens else "other", message.tokens)
            if message.role == "tool":
                item = Item("tool", message.tokens, message.key, f"{count:08x}")
            for meter in meters:
                meter.add(item)
        apply(state, event, limits)
        for edited in outputs.take(event):
            edits += 1
            for meter in meters:
                meter.edit(outputs.readers.get(edited, ()))
        for meter in meters if type(event) is Compaction else ():
            meter.compact()
    return SessionCost(path, requests, edits, _compared([meter.bill for meter in meters]))


def _compared(bills: list[Bill]) -> list[PolicyCost]:
    base = bills[0].cost
    return [
        PolicyCost(b.policy, round(b.cost), round(b.cost / base, 3) if base else None, b.tokens, b.prunes, b.rereads)
        for b in bills
    ]
