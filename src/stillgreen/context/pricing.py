"""Prices a recorded conversation as if a pruning policy had been in force, under an ideal prefix cache."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.context.outline import Item
from stillgreen.context.pruning import Standing, choose, stub
from stillgreen.core.events import Usage
from stillgreen.core.settings import Pruning
from stillgreen.util.text import estimate_tokens

BATCHED_EVERY = 20
#: What a token costs to write to the cache for five minutes, and for an hour, against one that is only sent.
_SHORT_WRITE = 1.25
_HOUR_WRITE = 2.0
#: Chooses the next batch of stubs. Its arguments are those of `pruning.choose`.
Policy = Callable[[Sequence[Item], Mapping[str, str], Standing, int, Pruning], dict[str, str]]


class Bill(Struct):
    """What a conversation costs under one policy."""

    policy: str
    #: In units of one uncached input token, re-reads included.
    cost: float = 0
    #: Input tokens over all requests, cached or not.
    tokens: int = 0
    prunes: int = 0
    #: Edits of a file whose latest read had been pruned.
    rereads: int = 0


def recorded_write_price(usages: Iterable[Usage]) -> float | None:
    """Return the mean price of the input tokens that these replies did not read from the cache, if there were any.

    A provider that charges nothing for a write records such tokens as plain input.
    """
    tokens = 0
    cost = 0.0
    for usage in usages:
        short = usage.cache_write - usage.cache_write_hour
        tokens += usage.input + usage.cache_write
        cost += usage.input + short * _SHORT_WRITE + usage.cache_write_hour * _HOUR_WRITE
    return round(cost / tokens, 3) if tokens else None


def _mask(every: int) -> Policy:
    """Make a policy that prunes all but the latest results once in `every` requests, whatever that costs."""

    def policy(
        items: Sequence[Item], stubs: Mapping[str, str], _: Standing, requests: int, rules: Pruning
    ) -> dict[str, str]:
        if requests < every:
            return {}
        results = [item for item in items if item.role == "tool"]
        candidates = [(item, stub(item)) for item in results[: -rules.keep_results] if item.id not in stubs]
        return {item.id: text for item, text in candidates if estimate_tokens(text) < item.tokens}

    return policy


POLICIES: dict[str, Policy] = {
    "none": lambda *_: {},
    "sliding": _mask(1),
    "batched": _mask(BATCHED_EVERY),
    "stillgreen": choose,
}


class Meter:
    """One policy's conversation, and what it has cost so far."""

    def __init__(self, policy: str, rules: Pruning, prefix: int) -> None:
        self.bill = Bill(policy)
        self._rules = rules
        #: The tokens that come before the messages in every request.
        self._prefix = prefix
        self._prefix_cached = False
        self.compact()

    def compact(self) -> None:
        """Start again with no messages, as after a compaction."""
        self._items: list[Item] = []
        self._stubs: dict[str, str] = {}
        #: The tokens of each item as it is sent, and how many of the items are in the cache.
        self._sizes: list[int] = []
        self._cached = 0
        self._requests_since_batch = 0

    def add(self, item: Item) -> None:
        """Add a message to the conversation."""
        self._items.append(item)
        self._sizes.append(item.tokens)

    def request(self, standing: Standing) -> None:
        """Let the policy prune, and pay for one request."""
        policy = POLICIES[self.bill.policy]
        if batch := policy(self._items, self._stubs, standing, self._requests_since_batch, self._rules):
            self._prune(batch)
        self._requests_since_batch += 1
        self._charge()

    def edit(self, readers: Sequence[str]) -> None:
        """Note an edit of a file that the calls `readers` showed. If the last is pruned, a request reads it again."""
        latest = next((item for item in reversed(self._items) if item.call in readers), None)
        if latest and latest.id in self._stubs:
            self.bill.rereads += 1
            self.add(replace(latest, id=f"r{len(self._items):07x}"))
            self._charge()

    def _prune(self, batch: dict[str, str]) -> None:
        for at, item in enumerate(self._items):
            if item.id in batch:
                self._sizes[at] = estimate_tokens(batch[item.id])
                self._cached = min(self._cached, at)  # the cache holds only up to the first change
        self._stubs |= batch
        self._requests_since_batch = 0
        self.bill.prunes += 1

    def _charge(self) -> None:
        total = self._prefix + sum(self._sizes)
        cached = self._prefix + sum(self._sizes[: self._cached]) if self._prefix_cached else 0
        self.bill.tokens += total
        self.bill.cost += cached * self._rules.cache_read + (total - cached) * self._rules.cache_write
        self._cached = len(self._sizes)
        self._prefix_cached = True
