"""Audits a session that may still grow, from where the last audit left it.

The result is the same as that of reading the whole. Where that cannot be assured, the whole is read: if the file's
earlier part or a subagent's file has changed, or new events would sort in among those that were folded already.
"""

import os
import time
from collections.abc import Iterable

from msgspec import Struct, msgpack

from stillgreen.core.events import Event
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.enrich import Enricher
from stillgreen.hosts.reading import Bookmark, Findings, OutOfOrder, ReadOptions, Recording
from stillgreen.hosts.recordings import read, sessions_of
from stillgreen.reports.session_fold import SessionHistory, audited_session, fold_and_pack
from stillgreen.sources import checkpoints
from stillgreen.sources.cache import Cache
from stillgreen.sources.fold import Fold
from stillgreen.util.jsonl import seal_of
from stillgreen.util.times import seconds_of

#: A session is taken to be growing for this long after its latest event.
GROWING_DAYS = 7


class _Work(Struct):
    """All that has been made of a session, short of ending it."""

    bookmark: Bookmark
    enricher: Enricher
    state: State
    history: SessionHistory
    findings: Findings


def fold_onward(cache: Cache, recording: Recording, settings: Settings) -> tuple[bytes, Findings]:
    """Do as `fold_and_pack` does, from a checkpoint if there is one, and leave one if the session may grow."""
    if not settings.copies:  # a checkpoint may hold the text of the latest edits
        return fold_and_pack(recording, settings)
    subagents = [(os.fsencode(each.path), sessions_of(each.host).stamp(each).version) for each in recording.subagents]
    conditions = (ascii(recording.transcript.root), subagents, settings)
    stored = cache.get_checkpoint(recording.transcript, conditions)
    work = checkpoints.unpack(stored) if stored else None
    if not (isinstance(work, _Work) and _still_holds(work.bookmark, recording.transcript.path)):
        work = _fresh_work(recording, settings)

    try:
        _fold_in(work, _new_events(work, recording), settings)
        has_grown = cache.has_entry(recording.transcript)
        is_wanted = work.bookmark.offset and (has_grown or _is_recent(work.history.ended))
        finish, work.bookmark.finish = work.bookmark.finish, None
        if is_wanted and not work.findings.problems and (packed := checkpoints.pack(work)):
            cache.put_checkpoint(recording.transcript, conditions, packed)
        _fold_in(work, finish() if finish else [], settings, closes=True)
    except OutOfOrder:
        return fold_and_pack(recording, settings)
    return msgpack.encode(audited_session(recording, work.state, work.history, work.findings)), work.findings


def _still_holds(bookmark: Bookmark, path: str) -> bool:
    return bookmark.seal == seal_of(path, bookmark.offset)


def _fresh_work(recording: Recording, settings: Settings) -> _Work:
    root = recording.transcript.root
    return _Work(Bookmark(), Enricher(root, settings, keep_text=False), State(root=root), SessionHistory(), Findings())


def _new_events(work: _Work, recording: Recording) -> Iterable[Event]:
    return read(recording, ReadOptions(bookmark=work.bookmark), work.findings).events


def _fold_in(work: _Work, events: Iterable[Event], settings: Settings, *, closes: bool = False) -> None:
    enriched = work.enricher.enrich_session(events, closes=closes)
    Fold(work.state, settings.limits, work.history.take).take_all(enriched)


def _is_recent(timestamp: str) -> bool:
    return time.time() - (seconds_of(timestamp) or 0) < GROWING_DAYS * 86400
