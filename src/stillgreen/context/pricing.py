"""Prices a recorded conversation as if a pruning policy had been in force, under an ideal prefix cache."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.context.outline import Item
from stillgreen.context.pruning import Standing, choose, stub
from stillgreen.core.settings import Pruning
from stillgreen.util.text import estimate_tokens

BATCHED_EVERY = 20
Policy = Callable[[Sequence[Item], Mapping[str, str], Standing, int, Pruning], dict[str, str]]


class Bill(Struct):
    policy: str
    #: In units of one uncached input token, re-reads included.
    cost: float = 0
    #: Input tokens over all requests, cached or not.
    tokens: int = 0
    prunes: int = 0
    #: Edits of a file whose latest read had been pruned.
    rereads: int = 0


def _mask(every: int) -> Policy:
    def policy(
        items: Sequence[Item], stubs: Mapping[str, str], _: Standing, since: int, rules: Pruning
    ) -> dict[str, str]:
        old = [item for item in items if item.role == "tool"][: -rules.keep_results] if since >= every else []
        texts = ((item, stub(item)) for item in old if item.id not in stubs)
        return {item.id: text for item, text in texts if estimate_tokens(text) < item.tokens}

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
        self._rules, self._prefix = rules, prefix
        self._prefix_cached = False
        self.compact()

    def compact(self) -> None:
        self._items: list[Item] = []
        self._stubs: dict[str, str] = {}
        #: The tokens of each item as it is sent, and how many of the items are in the cache.
        self._sizes: list[int] = []
        self._cached = self._since = 0

    def add(self, item: Item) -> None:
        self._items.append(item)
        self._sizes.append(item.tokens)

    def request(self, standing: Standing) -> None:
        if batch := POLICIES[self.bill.policy](self._items, self._stubs, standing, self._since, self._rules):
            for at, item in enumerate(self._items):
                if item.id in batch:
                    self._sizes[at], self._cached = estimate_tokens(batch[item.id]), min(self._cached, at)
            self._stubs |= batch
            self._since = 0
            self.bill.prunes += 1
        self._since += 1
        self._charge()

    def edit(self, readers: Sequence[str]) -> None:
        """A file that the calls `readers` showed is edited. If the last is pruned, an extra request reads it again."""
        latest = next((item for item in reversed(self._items) if item.call in readers), None)
        if latest and latest.id in self._stubs:
            self.bill.rereads += 1
            self.add(replace(latest, id=f"r{len(self._items):07x}"))
            self._charge()

    def _charge(self) -> None:
        total = self._prefix + sum(self._sizes)
        cached = self._prefix + sum(self._sizes[: self._cached]) if self._prefix_cached else 0
        self.bill.tokens += total
        self.bill.cost += cached * self._rules.cache_read + (total - cached) * self._rules.cache_write
        self._cached, self._prefix_cached = len(self._sizes), True
