"""Reads the payloads that hooks have left in the inbox, and has their hosts decode them."""

from msgspec import Struct

from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.registry import HOSTS
from stillgreen.live.sync_state import SyncState
from stillgreen.live.twins import Twins
from stillgreen.store import inbox
from stillgreen.store.faults import log_fault
from stillgreen.util.redact import redact


class PostedHook(Struct, kw_only=True):
    """One file of the inbox."""

    name: str
    #: By the clock that stamps files.
    time_ns: int
    event: HookEvent
    #: Before a command: the files that had been deleted by then.
    gone: list[bytes]


def read_new_hooks(root: str, store: str, memory: SyncState) -> list[PostedHook]:
    """Return the hooks that no sync has drained, oldest first, and note in `memory` that this one has."""
    drained = set(memory.drained)
    memory.drained = inbox.waiting(store)
    twins = Twins(root, memory.twins)
    hooks = (_read_hook(store, name, twins) for name in memory.drained if name not in drained)
    return [hook for hook in hooks if hook]


def earliest_deletions(posted: list[PostedHook]) -> dict[bytes, int]:
    """Return, for each file that a hook found to be gone, the time of the first hook that did."""
    return {path: hook.time_ns for hook in reversed(posted) for path in hook.gone}


def _read_hook(store: str, name: str, twins: Twins) -> PostedHook | None:
    try:
        record, time_ns = inbox.read(store, name)
        event = HOSTS[record["host"]].hooks().decode(record["payload"])
        if twins.is_twin(name, event, record["payload"], time_ns):
            return None
        return PostedHook(name=name, time_ns=time_ns, event=event, gone=record.get("gone", []))
    except Exception as error:  # one bad payload must not hold up those behind it
        log_fault(redact(f"an inbox file could not be read and was dropped: {error!r}"))
        return None
