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
#: An output that is known to be still valid is kept so many times as long as another.
_VALID_KEPT_LONGER = 1.5


class Standing(Struct, frozen=True):
    """What the state says of outputs, by call."""

    #: Why each no longer describes the project.
    outdated: Mapping[str, str] = {}
    #: Reads of files that have not changed, and the latest run of each check.
    valid: frozenset[str] = frozenset()
    #: They show why the open blockers are open.
    evidence: frozenset[str] = frozenset()


def stub(item: Item, reason: str = "") -> str:
    """Write the text that stands in for a pruned output."""
    because = f"; {reason}" if reason else ""
    return f'[Pruned {item.tokens} tokens{because}. recall("{item.id}") shows them.]'


def could_pay(items: Sequence[Item], stubs: Mapping[str, str], requests: int, rules: Pruning) -> bool:
    """Say whether a batch would pay if the state held no output back. If not, the state need not be read."""
    return bool(choose(items, stubs, Standing(), requests, rules))


def choose(
    items: Sequence[Item], stubs: Mapping[str, str], standing: Standing, requests: int, rules: Pruning
) -> dict[str, str]:
    """Choose the next batch of stubs by id, usually none. `requests` have been made since the batch before."""
    if requests < MIN_REQUESTS_BETWEEN_BATCHES:
        return {}
    candidates: list[tuple[str, str]] = []
    best_gain = 0.0
    best_size = 0
    removed = 0  # t, if all the candidates so far were pruned
    behind = 0  # S, likewise
    newer_results = 0
    is_cached = False
    # Going back from the end, since an old and small output may not be worth all that lies behind it.
    for item in reversed(items):
        tokens = estimate_tokens(stubs[item.id]) if item.id in stubs else item.tokens
        if item.role == "tool":
            if item.id not in stubs and _may_go(item, newer_results, standing, rules.keep_results):
                text = stub(item, standing.outdated.get(item.call, ""))
                stub_tokens = estimate_tokens(text)
                if stub_tokens < tokens:
                    candidates.append((item.id, text))
                    removed += tokens - stub_tokens
                    tokens = stub_tokens
            newer_results += 1
        if is_cached:
            behind += tokens
        elif item.role == "assistant":  # the last reply, and what follows it, has not been sent yet
            is_cached = True
        gain = removed * rules.cache_read * requests - (rules.cache_write - rules.cache_read) * behind
        if gain > best_gain:
            best_gain = gain
            best_size = len(candidates)
    return dict(reversed(candidates[:best_size]))


def _may_go(item: Item, newer_results: int, standing: Standing, keep: int) -> bool:
    if item.call in standing.evidence:
        return False
    if item.call in standing.valid:
        return newer_results >= keep * _VALID_KEPT_LONGER
    return newer_results >= keep


def requests_since(items: Sequence[Item], last_batch: int) -> int:
    """Count the requests since the conversation had `last_batch` replies. If it was cut back to fewer, all count."""
    replies = count_replies(items)
    return replies - last_batch if replies >= last_batch else replies


def count_replies(items: Sequence[Item]) -> int:
    """Count the model's replies, each of which took one request."""
    return sum(item.role == "assistant" for item in items)
