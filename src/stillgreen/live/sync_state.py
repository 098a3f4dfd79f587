"""What one sync leaves for the next."""

from msgspec import DecodeError, Struct, field, json

from stillgreen.live.calls import CallMemory
from stillgreen.live.scan_pause import ScanPause
from stillgreen.live.transcripts import Cursor
from stillgreen.live.twins import TwinMemory

KEPT_DEBTS = 32


class Owed(Struct):
    """What a session waits to be told, in a host that cannot be answered at every start and compaction."""

    brief: bool
    context: bool
    #: The session has only just started, so it is not too late to compile its context.
    is_start: bool = False


class SyncState(Struct):
    """What the tracker needs from one sync to the next. It is stored, but none of it is needed for a replay."""

    calls: CallMemory = field(default_factory=CallMemory)
    #: How far each transcript has been read, by its path.
    cursors: dict[str, Cursor] = {}
    #: Inbox files that are in the journal, and may not have been removed yet.
    drained: list[str] = []
    #: For each host, when its last event came, in seconds since the epoch.
    heard: dict[str, float] = {}
    #: For recent closing messages, their event, by inbox file. The sync that records one may be another process's.
    closings: dict[str, str] = {}
    twins: TwinMemory = field(default_factory=TwinMemory)
    scans: ScanPause = field(default_factory=ScanPause)
    #: By session.
    owed: dict[str, Owed] = {}


def decode_sync_state(stored: bytes) -> SyncState:
    """Read the stored record. If it is damaged, tracking starts afresh."""
    try:
        return json.decode(stored, type=SyncState)
    except (DecodeError, UnicodeError):
        return SyncState()


def encode_sync_state(state: SyncState) -> bytes:
    """Write the record as it is stored."""
    return json.encode(state)
