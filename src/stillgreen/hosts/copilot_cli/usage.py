"""Counts a session's tokens once, whichever of three records its release has written.

Today each reply has a record of usage. Before that, a reply had only its output, and the rest came in the totals at a
shutdown. Those totals run on across resumes, so only what they add to the count so far is taken.
"""

from msgspec import Struct

from stillgreen.core.events import Usage
from stillgreen.hosts.copilot_cli.rows import Data, Row, Tokens

_KINDS = ("input", "cache_read", "cache_write", "output")


class UsageCount(Struct, omit_defaults=True):
    """What has been counted so far."""

    has_records: bool = False
    #: By kind, without compactions, as in the totals at a shutdown.
    counted: dict[str, int] = {}

    def take(self, row: Row, data: Data, *, is_live: bool) -> list[Usage]:
        """Return the usage that a row adds. Live, the start may have been skipped, so only true records count."""
        if data.compaction_tokens_used:
            return _as_events(row, _by_kind(data.compaction_tokens_used))
        if data.usage and row.type == "session.usage_record":
            self.has_records = True
            return _as_events(row, _by_kind(data.usage))
        if self.has_records or is_live:
            return []
        added = {"output": data.output_tokens or 0}
        if data.model_metrics:
            totals = [_by_kind(metrics.usage) for metrics in data.model_metrics.values()]
            added = {kind: max(0, sum(each[kind] for each in totals) - self.counted.get(kind, 0)) for kind in _KINDS}
        for kind, count in added.items():
            self.counted[kind] = self.counted.get(kind, 0) + count
        return _as_events(row, added)


def _by_kind(tokens: Tokens) -> dict[str, int]:
    fresh = max(0, tokens.input_tokens - tokens.cache_read_tokens - tokens.cache_write_tokens)
    return dict(
        zip(_KINDS, (fresh, tokens.cache_read_tokens, tokens.cache_write_tokens, tokens.output_tokens), strict=True)
    )


def _as_events(row: Row, counts: dict[str, int]) -> list[Usage]:
    if not any(counts.values()):
        return []
    usage = Usage(
        reply=row.id,
        input=counts.get("input", 0),
        cache_read=counts.get("cache_read", 0),
        cache_write=counts.get("cache_write", 0),
        output=counts["output"],
        timestamp=row.timestamp,
    )
    return [usage]
