"""What recorded sessions' input would have cost under each pruning policy."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.config import Config
from stillgreen.context.outline import Item
from stillgreen.context.outputs import Outputs
from stillgreen.context.pricing import POLICIES, Bill, Meter, recorded_write_price
from stillgreen.core.events import Compaction, Event, MessageSize, Usage
from stillgreen.core.settings import Pruning
from stillgreen.errors import InputError
from stillgreen.hosts.reading import ReadOptions
from stillgreen.sources.fold import EventSource, Fold
from stillgreen.sources.selection import find_recordings
from stillgreen.sources.trace_files import is_trace, open_trace
from stillgreen.sources.transcripts import TranscriptSource

#: The tokens of system prompt and tools that are taken to open every request.
DEFAULT_PREFIX = 15_000


class PolicyCost(Struct, frozen=True):
    """What one policy would have cost, in uncached input tokens."""

    policy: str
    cost: int
    #: Against no pruning; None if there were no requests.
    ratio: float | None
    tokens: int
    prunes: int
    rereads: int


class SessionCost(Struct, frozen=True):
    """One session under each policy."""

    path: str
    requests: int
    edits: int
    policies: list[PolicyCost]
    #: The price at which its writes to the cache were charged.
    cache_write: float


class CostReport(Struct, frozen=True):
    """What `replay --cost` shows."""

    assumptions: dict[str, float]
    requests: int
    edits: int
    policies: list[PolicyCost]
    sessions: list[SessionCost]
    problems: list[str]


def price(path: str, rules: Pruning, prefix: int, config: Config, *, as_recorded: bool) -> CostReport:
    """Price a transcript, a folder of them, or a trace that was exported from one. Raises InputError.

    With `as_recorded`, a session's writes to the cache cost what its own usage says, if it has any.
    """
    pricer = partial(_Pricer, rules=rules, prefix=prefix, as_recorded=as_recorded)
    if is_trace(path):
        sessions = [pricer(open_trace(path)).price(path)]
        problems: list[str] = []
    else:
        sessions, problems = _price_transcripts(path, pricer, config)
    requests = sum(session.requests for session in sessions)
    if not requests:
        raise InputError(
            f"{path} records no request to a model. A live journal and ReflexState's traces do not either: "
            "name the host's transcript."
        )
    return CostReport(
        assumptions={
            "cache_read": rules.cache_read,
            "cache_write": round(sum(session.cache_write * session.requests for session in sessions) / requests, 3),
            "keep_results": rules.keep_results,
            "prefix": prefix,
        },
        requests=requests,
        edits=sum(session.edits for session in sessions),
        policies=_compared(_total_bills(sessions)),
        sessions=sessions,
        problems=problems,
    )


def _price_transcripts(
    path: str, pricer: Callable[[EventSource], "_Pricer"], config: Config
) -> tuple[list[SessionCost], list[str]]:
    recordings, problems = find_recordings([path], [])
    sessions = []
    for recording in recordings:
        settings = config.settings(recording.transcript.root)
        source = TranscriptSource(recording, settings, ReadOptions(sizes=True), keep_text=True)
        sessions.append(pricer(source).price(recording.transcript.path))
        problems += source.findings.problems
    return sessions, problems + config.warnings


class _Pricer:
    """Builds one session's conversation up, message by message, under a meter for each policy."""

    def __init__(self, source: EventSource, rules: Pruning, prefix: int, as_recorded: bool) -> None:
        self._events = list(source.events())
        if as_recorded:
            usages = [event for event in self._events if isinstance(event, Usage) and not event.agent]
            rules = replace(rules, cache_write=recorded_write_price(usages) or rules.cache_write)
        self._cache_write = rules.cache_write
        self._fold = Fold(source.start(), source.settings.limits)
        self._meters = [Meter(policy, rules, prefix) for policy in POLICIES]
        self._outputs = Outputs()
        self._requests = 0
        self._edits = 0
        self._messages = 0
        self._last_role = "user"
        self._replies: set[str] = set()

    def price(self, path: str) -> SessionCost:
        for event in self._events:
            # An event's messages came before it, so their requests are priced on the state before it.
            for message in event.messages:
                self._take_message(message)
            self._fold.take(event)
            self._take_event(event)
        policies = _compared([meter.bill for meter in self._meters])
        return SessionCost(
            path=path, requests=self._requests, edits=self._edits, policies=policies, cache_write=self._cache_write
        )

    def _take_message(self, message: MessageSize) -> None:
        self._messages += 1
        if self._opens_reply(message):
            self._replies.add(message.key)
            self._request()
            item = Item("assistant", message.tokens)
        elif message.role == "tool":
            item = Item("tool", message.tokens, message.key, f"{self._messages:08x}")
        else:
            item = Item("other", message.tokens)
        self._last_role = message.role
        for meter in self._meters:
            meter.add(item)

    def _opens_reply(self, message: MessageSize) -> bool:
        """One reply may be recorded in pieces, even with results between them."""
        if message.role != "assistant":
            return False
        if message.key:
            return message.key not in self._replies
        return self._last_role != "assistant"

    def _request(self) -> None:
        self._requests += 1
        standing = self._outputs.standing(self._fold.state)
        for meter in self._meters:
            meter.request(standing)

    def _take_event(self, event: Event) -> None:
        for edited in self._outputs.take(event):
            self._edits += 1
            for meter in self._meters:
                meter.edit(self._outputs.readers.get(edited, ()))
        if type(event) is Compaction:
            for meter in self._meters:
                meter.compact()


def _total_bills(sessions: list[SessionCost]) -> list[Bill]:
    totals = [Bill(policy) for policy in POLICIES]
    for session in sessions:
        for total, part in zip(totals, session.policies, strict=True):
            total.cost += part.cost
            total.tokens += part.tokens
            total.prunes += part.prunes
            total.rereads += part.rereads
    return totals


def _compared(bills: list[Bill]) -> list[PolicyCost]:
    """The first bill is the one without pruning."""
    unpruned = bills[0].cost
    return [
        PolicyCost(
            policy=bill.policy,
            cost=round(bill.cost),
            ratio=round(bill.cost / unpruned, 3) if unpruned else None,
            tokens=bill.tokens,
            prunes=bill.prunes,
            rereads=bill.rereads,
        )
        for bill in bills
    ]
