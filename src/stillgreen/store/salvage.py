"""Sets a damaged journal aside, and copies what can be read of it into a new one.

- Nothing is destroyed: the damaged file stays beside the new one.
- Nothing is recorded meanwhile: writers wait, and then open the new file.
- The journal's path never stands empty, or another hook would begin a journal of its own there.
- No check counts as current across what was lost. An incomplete scan stands in for each lost event, and the index of
  files is left behind.
"""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import DecodeError, Struct, json

from stillgreen.core import codec
from stillgreen.core.events import Event, Snapshot, event_id
from stillgreen.store import records
from stillgreen.store.journal import FILE, Journal, address_of, identity_of, sole_writer

#: A hook has little time. What is not reached stays in the file that was set aside.
_SECONDS = 5.0
#: The search ends after so many numbers with no readable event.
_MOST_LOST = 100_000
#: Within damage, each step grows by one for every so many numbers that have been passed.
_STEP_GROWTH = 64
_NEXT_EVENT = "SELECT number, body, changes, recorded FROM events WHERE number > ? ORDER BY number LIMIT 1"


class _SavedEvent(Struct, kw_only=True):
    number: int
    kind: str
    body: bytes
    changes: str
    recorded: float


def recover_journal(store: str, identity: int) -> str:
    """Replace a damaged journal, and return where it is kept. Raises OSError.

    Return "" if the file that had this `identity` has been replaced already.
    """
    path = os.path.join(store, FILE)
    with sole_writer(store, 2 * _SECONDS), TemporaryDirectory(dir=store) as scratch:
        if identity_of(store) != identity:
            return ""
        try:
            with closing(Journal(scratch, write=True, wait=0)) as new:
                _copy(path, new)
                new.commit()
        except sqlite3.Error as error:
            raise OSError(f"it is damaged, and no new one can be written ({error})") from None
        kept = _keep_aside(path)
        os.replace(os.path.join(scratch, FILE), path)
    return kept


def _keep_aside(path: str) -> str:
    """Give the file a second name, and take its rollback journal along."""
    kept = f"{path}.damaged-{time.time_ns()}"
    try:
        os.link(path, kept)
    except OSError:
        shutil.copy(path, kept)
    with suppress(FileNotFoundError):
        os.replace(f"{path}-journal", f"{kept}-journal")
    return kept


def _copy(path: str, new: Journal) -> None:
    with closing(sqlite3.connect(f"{address_of(path)}?immutable=1", uri=True)) as old:
        old.text_factory = lambda data: data.decode(errors="replace")
        with suppress(sqlite3.Error):
            old.execute("PRAGMA writable_schema = ON")  # or a file that was cut short could not be read at all
        _copy_records(old, new)
        _copy_events(old, new)


def _copy_records(old: sqlite3.Connection, new: Journal) -> None:
    rows: list[Any] = []
    with suppress(sqlite3.Error):  # the rows before a bad page are kept
        rows.extend(old.execute("SELECT name, body FROM records"))
    for name, body in rows:
        if isinstance(name, str) and isinstance(body, bytes) and _is_worth_keeping(name, body):
            new.put(name, body)


def _is_worth_keeping(name: str, body: bytes) -> bool:
    is_checkpoint = name == records.STATE or name.startswith(records.SESSION)  # it is folded again from the events
    if is_checkpoint or name == records.FILE_INDEX or name.startswith(records.PACKAGES):
        return False
    try:
        if name == records.BEGINNING:
            codec.decode_state(body)
        elif body:
            json.decode(body)
    except (DecodeError, UnicodeError):
        return False
    return True


def _copy_events(old: sqlite3.Connection, new: Journal) -> None:
    previous = 0
    for event in _readable_events(old):
        if previous:
            for lost in range(previous + 1, event.number):  # numbers have no gaps
                stand_in = Snapshot(complete=False, id=event_id(lost))
                new.append(lost, "snapshot", json.encode(stand_in), "", event.recorded)
        new.append(event.number, event.kind, event.body, event.changes, event.recorded)
        previous = event.number


def _readable_events(old: sqlite3.Connection) -> Iterator[_SavedEvent]:
    """A bad page costs only its own rows, since the search goes on behind it."""
    decoder: json.Decoder[Any] = json.Decoder(Event)
    deadline = time.monotonic() + _SECONDS
    searched = 0
    last_saved = 0
    while searched < last_saved + _MOST_LOST and time.monotonic() < deadline:
        try:
            rows = old.execute(_NEXT_EVENT, (searched,)).fetchall()
        except sqlite3.Error:
            searched += 1 + (searched - last_saved) // _STEP_GROWTH
            continue
        if not rows:
            return
        number, body, changes, recorded = rows[0]
        searched = max(searched + 1, number)
        try:
            event = decoder.decode(body)
        except (DecodeError, UnicodeError, TypeError):
            continue
        if event.id == event_id(number) and number > last_saved:
            last_saved = number
            yield _SavedEvent(
                number=number,
                kind=event.__struct_config__.tag,
                body=body,
                changes=str(changes or ""),
                recorded=recorded if type(recorded) is float else 0,
            )
