"""Sets a damaged journal aside, and copies what can be read of it into a new one."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import DecodeError, json

from stillgreen.core import codec
from stillgreen.core.events import Event, Snapshot, event_id
from stillgreen.store import records
from stillgreen.store.journal import FILE, Journal, address_of, identity_of
from stillgreen.store.locks import FileLock

#: A hook has little time. What is not reached stays in the file that was set aside.
_SECONDS = 5.0
_MOST_LOST = 100_000


def recover_journal(store: str, identity: int) -> str:
    """Returns where the damaged file now is; "" if the file that had this `identity` has been replaced already."""
    path = os.path.join(store, FILE)
    with closing(FileLock(f"{path}.lock", 2 * _SECONDS)) as lock, lock, TemporaryDirectory(dir=store) as scratch:
        if identity_of(store) != identity:
            return ""
        kept = f"{path}.damaged-{time.time_ns()}"
        try:
            with closing(Journal(scratch, write=True, wait=0)) as new:
                _copy(path, new)
                new.commit()
        except sqlite3.Error as error:
            raise OSError(f"it is damaged, and no new one can be written ({error})") from None
        # The path never stands empty, or another hook would begin a journal of its own there.
        try:
            os.link(path, kept)
        except OSError:
            shutil.copy(path, kept)
        with suppress(FileNotFoundError):
            os.replace(f"{path}-journal", f"{kept}-journal")
        os.replace(os.path.join(scratch, FILE), path)
    return kept


def _copy(path: str, new: Journal) -> None:
    with closing(sqlite3.connect(f"{address_of(path)}?immutable=1", uri=True)) as old:
        old.text_factory = lambda data: data.decode(errors="replace")
        rows, last = list[Any](), 0
        with suppress(sqlite3.Error):
            old.execute("PRAGMA writable_schema = ON")  # or a file that was cut short could not be read at all
            rows.extend(old.execute("SELECT name, body FROM records"))
        for name, body in rows:
            if isinstance(name, str) and isinstance(body, bytes) and _is_sound(name, body):
                new.put(name, body)
        for number, kind, body, changes, recorded in _events(old):
            for lost in range(last + 1, number) if last else ():  # numbers have no gaps
                new.append(lost, "snapshot", json.encode(Snapshot(complete=False, id=event_id(lost))), "", recorded)
            new.append(number, kind, body, changes, recorded)
            last = number


def _is_sound(name: str, body: bytes) -> bool:
    """Checkpoints are folded again from the events. The index of files, which is no JSON, is left behind, so that no
    check counts as current across what was lost.
    """
    with suppress(DecodeError, UnicodeError):
        if name == records.BEGINNING:
            codec.decode_state(body)
        else:
            json.decode(body or b"0")
        return name != "state" and not name.startswith("session ")
    return False


def _events(old: sqlite3.Connection) -> Iterator[tuple[int, str, bytes, str, float]]:
    """A bad page costs only its own rows, since the search goes on behind it."""
    decoder: json.Decoder[Any] = json.Decoder(Event)
    after, last, deadline = 0, 0, time.monotonic() + _SECONDS
    while after < last + _MOST_LOST and time.monotonic() < deadline:
        try:
            query = "SELECT number, body, changes, recorded FROM events WHERE number > ? ORDER BY number LIMIT 1"
            if not (rows := old.execute(query, (after,)).fetchall()):
                return
            (number, body, changes, recorded), after = rows[0], max(after + 1, rows[0][0])
            event = decoder.decode(body)
            if event.id == event_id(number) and number > last:
                last = number
                yield (
                    number,
                    event.__struct_config__.tag,
                    body,
                    str(changes or ""),
                    recorded if type(recorded) is float else 0,
                )
        except sqlite3.Error:
            after += 1 + (after - last) // 64
        except (DecodeError, UnicodeError, TypeError):
            continue
