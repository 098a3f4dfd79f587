"""Counts the tokens in a Codex rollout.

Newer versions write a record for each reply. Older ones write only a running total, several times over, so there a
reply is a rise in the total. Once a record has been seen, the totals are ignored.
"""

from stillgreen.core.events import Usage
from stillgreen.hosts.codex.rows import TokenInfo, TokenUsage
from stillgreen.hosts.codex.state import UsageState

_NOTHING = TokenUsage()


def count_record(state: UsageState, reply: str, tokens: TokenUsage, time: str) -> Usage:
    """Return the usage in a reply's own record."""
    state.has_records = True
    return _usage_between(reply, _NOTHING, tokens, time)


def count_total(state: UsageState, thread: str, info: TokenInfo, time: str) -> Usage | None:
    """Return the usage by which a running total has risen, or None if it has all been counted."""
    total = info.total_token_usage
    before = state.total
    if state.has_records or total is None or total == before:
        return None
    is_counted = state.partial_total == (total.input_tokens, total.output_tokens)
    state.total = total
    state.partial_total = ()
    if is_counted:
        return None
    reply = f"{thread}@{total.input_tokens}+{total.output_tokens}"
    if before and total.input_tokens >= before.input_tokens and total.output_tokens >= before.output_tokens:
        return _usage_between(reply, before, total, time)
    # The total began at a parent's, or started again, or we were not there when it began.
    return _usage_between(reply, _NOTHING, info.last_token_usage or total, time)


def _usage_between(reply: str, before: TokenUsage, after: TokenUsage, time: str) -> Usage:
    """Return the difference of two totals. Codex counts cached tokens as part of the input, and we do not."""
    cache_read = after.cached_input_tokens - before.cached_input_tokens
    cache_write = after.cache_write_input_tokens - before.cache_write_input_tokens
    return Usage(
        reply,
        input=max(0, after.input_tokens - before.input_tokens - cache_read - cache_write),
        cache_read=cache_read,
        cache_write=cache_write,
        output=after.output_tokens - before.output_tokens,
        timestamp=time,
    )
