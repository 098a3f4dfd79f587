"""Chooses which tool outputs to replace with stubs, and when that pays under a prompt cache.

Removing t tokens with S cached tokens behind them pays when t·r·K > (w - r)·S, where r and w are the prices of
reading and writing the cache and K is the number of requests still to come. K cannot be known. It is taken to be the
number made since the last batch, which also makes batches rarer as they grow dearer.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from stillgreen.context.outline import Item
from stillgreen.core.settings import Pruning
from stillgreen.util.text import estimate_tokens

MIN_REQUESTS_BETWEEN_BATCHES = 10


class Standing(Struct, frozen=True):
    """What the state says of outputs, by call."""

    #: Why each no longer describes the project.
    outdated: Mapping[str, str] = {}
    #: Reads of files that have not changed, and the latest run of each check.
    valid: frozenset[str] = frozenset()
    #: They show why the open blockers are open.
    evidence: frozenset[str] = frozenset()


def stub(item: Item, reason: str = "") -> str:
    return f'[Pruned {item.tokens} tokens{f"; {reason}" if reason else ""}. recall("{item.id}") shows them.]'


def choose(
    items: Sequence[Item], stubs: Mapping[str, str], standing: Standing, requests: int, rules: Pruning
) -> dict[str, str]:
    """The next batch of stubs by id, usually none. `requests` have been made since the batch before."""
    if requests < MIN_REQUESTS_BETWEEN_BATCHES:
        return {}
    batch: list[tuple[str, str]] = []
    best_gain, best_size = 0.0, 0
    removed = behind = newer_results = 0
    cached = False
    # Going back from the end, since an old and small output may not be worth all that lies behind it.
    for item in reversed(items):
        tokens = estimate_tokens(stubs[item.id]) if item.id in stubs else item.tokens
        if item.role == "tool":
            if item.id not in stubs and _may_go(item, newer_results, standing, rules.keep_results):
                text = stub(item, standing.outdated.get(item.call, ""))
                if (shorter := estimate_tokens(text)) < tokens:
                    batch.append((item.id, text))
                    removed, tokens = removed + tokens - shorter, shorter
            newer_results += 1
        behind += tokens * cached
        cached |= item.role == "assistant"  # the last reply, and what follows it, has not been sent yet
        gain = removed * rules.cache_read * requests - (rules.cache_write - rules.cache_read) * behind
        if gain > best_gain:
            best_gain, best_size = gain, len(batch)
    return dict(reversed(batch[:best_size]))


def _may_go(item: Item, newer_results: int, standing: Standing, keep: int) -> bool:
    """What is known to be still valid is kept half as long again."""
    return item.call not in standing.evidence and newer_results >= (keep * 1.5 if item.call in standing.valid else keep)


def requests_since(items: Sequence[Item], last_batch: int) -> int:
    """`last_batch`: how many replies the conversation had then. It has fewer now if it was cut back."""
    replies = count_replies(items)
    return replies - last_batch if replies >= last_batch else replies


def count_replies(items: Sequence[Item]) -> int:
    return sum(item.role == "assistant" for item in items)
