"""Sets a damaged journal aside, and copies what can be read of it into a new one."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from msgspec import DecodeError, json

from stillgreen.core.events import Event, Snapshot, event_id
from stillgreen.core.state import State
from stillgreen.store.journal import FILE, Journal, address_of

#: A hook has little time. What is not reached stays in the file that was set aside.
_SECONDS = 5.0
_MOST_LOST = 100_000


def recover_journal(store: str) -> str:
    """Returns where the damaged file now is. It is never deleted."""
    path = os.path.join(store, FILE)
    kept, last = f"{path}.damaged-{time.time_ns()}", 0
    os.replace(path, kept)
    if os.path.exists(f"{path}-journal"):
        os.replace(f"{path}-journal", f"{kept}-journal")
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{address_of(kept)}?immutable=1", uri=True)) as old,
        closing(Journal(store, write=True, wait=_SECONDS)) as new,
    ):
        old.text_factory = lambda data: data.decode(errors="replace")
        old.execute("PRAGMA writable_schema = ON")  # or a file that was cut short could not be read at all
        with suppress(sqlite3.Error):
            for name, body in old.execute("SELECT name, body FROM records"):
                if isinstance(name, str) and isinstance(body, bytes) and _is_sound(name, body):
                    new.put(name, body)
        for number, kind, body, changes in _events(old):
            for lost in range(last + 1, number) if last else ():  # numbers have no gaps
                new.append(lost, "snapshot", json.encode(Snapshot(complete=False, id=event_id(lost))), "")
            new.append(number, kind, body, changes)
            last = number
        new.commit()
    return kept


def _is_sound(name: str, body: bytes) -> bool:
    """Checkpoints are folded again from the events. The index of files, which is no JSON, is left behind, so that no
    check counts as current across what was lost.
    """
    with suppress(DecodeError, UnicodeError):
        json.decode(body or b"0", type=State if name == "beginning" else Any)
        return name != "state" and not name.startswith("session ")
    return False


def _events(old: sqlite3.Connection) -> Iterator[tuple[int, str, bytes, str]]:
    """A bad page costs only its own rows, since the search goes on behind it."""
    decoder: json.Decoder[Any] = json.Decoder(Event)
    after, last, deadline = 0, 0, time.monotonic() + _SECONDS
    while after < last + _MOST_LOST and time.monotonic() < deadline:
        try:
            query = "SELECT number, body, changes FROM events WHERE number > ? ORDER BY number LIMIT 1"
            if not (rows := old.execute(query, (after,)).fetchall()):
                return
            (number, body, changes), after = rows[0], max(after + 1, rows[0][0])
            event = decoder.decode(body)
            if event.id == event_id(number) and number > last:
                last = number
                yield number, event.__struct_config__.tag, body, str(changes or "")
        except sqlite3.Error:
            after += 1 + (after - last) // 64
        except (DecodeError, UnicodeError, TypeError):
            continue
