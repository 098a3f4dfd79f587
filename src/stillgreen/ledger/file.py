"""A ledger on disk. Whatever is given twice counts once, since everything is kept under its own name.

It is a journal that has records and no events, which gives it the journal's locking, format number and salvage.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from msgspec import json
from msgspec.structs import replace

from stillgreen.errors import StorageError
from stillgreen.ledger.scores import GatePolicy, Imported, LedgerEntry, LedgerRow, rows_of
from stillgreen.store.journal import Journal, identity_of, is_damage
from stillgreen.util.locations import worktree_folder

#: Gates go by so many of the latest runs, so that old evidence fades.
GATE_WINDOW = 100
_KEPT_GATE_DAYS = 90
_WAIT_SECONDS = 8.0

# The names of the ledger's records, which are part of the stored format. These are followed by a run's name:
_ENTRY = "run "
_LABELS = "labels "
_GATE = "gate "
# These are followed by a document's digest:
_IMPORT = "import "
_EXPORT = "export "
# How often each piece has been demoted.
_DEMOTIONS = "demotions"

Stored = TypeVar("Stored")


class LedgerFile:
    """The ledger in one folder. Each method is a transaction of its own, and raises StorageError."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    @classmethod
    def of_project(cls, root: str) -> "LedgerFile":
        """Return the ledger that is kept with a project's other data."""
        return cls(os.path.join(worktree_folder(root), "ledger"))

    def put(self, entries: list[LedgerEntry]) -> None:
        """Store entries, in place of any for the same runs."""
        with self._open(write=True) as journal:
            for entry in entries:
                journal.put(_ENTRY + entry.run, json.encode(entry))

    def label(self, run: str, label: str) -> None:
        """Add an outcome to a run. It is kept apart from the entry, so that it outlasts a new recording."""
        with self._open(write=True) as journal:
            labels = json.decode(journal.get(_LABELS + run) or b"[]", type=list[str])
            journal.put(_LABELS + run, json.encode(sorted({*labels, label})))

    def add_import(self, digest: str, imported: Imported) -> bool:
        """Store another ledger's rows. Return False if they are here already, or came from here."""
        with self._open(write=True) as journal:
            is_new = journal.get(_IMPORT + digest) is None and journal.get(_EXPORT + digest) is None
            if is_new:
                journal.put(_IMPORT + digest, json.encode(imported))
            return is_new

    def note_export(self, digest: str) -> None:
        """Note a document that was exported, so that to import it here again adds nothing."""
        with self._open(write=True) as journal:
            journal.put(_EXPORT + digest, b"")

    def entries(self, fresh: Iterable[LedgerEntry] = ()) -> list[LedgerEntry]:
        """List the entries as `labelled` does. Those in `fresh` take the place of stored ones."""
        return self.labelled([*self._read_all(_ENTRY, LedgerEntry).values(), *fresh])

    def labelled(self, entries: Iterable[LedgerEntry]) -> list[LedgerEntry]:
        """List the last of these entries for each run, oldest run first, with its labels among its outcomes."""
        labels = self._read_all(_LABELS, list[str])
        by_run = {entry.run: entry for entry in entries}
        listed = []
        for entry in sorted(by_run.values(), key=lambda entry: (entry.ended, entry.run)):
            outcomes = dict.fromkeys(entry.outcomes + labels.get(entry.run, []))
            listed.append(replace(entry, outcomes=list(outcomes)))
        return listed

    def imports(self) -> list[Imported]:
        """List what has been imported."""
        return list(self._read_all(_IMPORT, Imported).values())

    def demoted(self, policy: GatePolicy, run: str) -> set[tuple[str, str]]:
        """Return the kind and id of each piece that `run` goes without.

        It is settled once for each run, and parole is counted in runs.
        """
        with self._open(write=False) as journal:
            decided = journal.get(_GATE + run)
        if decided is not None:
            return json.decode(decided, type=set[tuple[str, str]])
        failing = [row for row in self._recent_rows() if policy.demotes(row)]
        left_out: set[tuple[str, str]] = set()
        with self._open(write=True) as journal:
            demotions = json.decode(journal.get(_DEMOTIONS) or b"{}", type=dict[str, int])
            for row in failing:
                name = f"{row.kind}:{row.id}"
                demotions[name] = demotions.get(name, 0) + 1
                if not policy.paroles(demotions[name]):
                    left_out.add((row.kind, row.id))
            journal.forget_records(_GATE, _KEPT_GATE_DAYS)
            journal.put(_DEMOTIONS, json.encode(demotions))
            journal.put(_GATE + run, json.encode(left_out))
        return left_out

    def _recent_rows(self) -> list[LedgerRow]:
        """Imports have no dates, so they count only until our own runs fill the window."""
        entries = self.entries()
        if len(entries) < GATE_WINDOW:
            return rows_of(entries, self.imports())
        return rows_of(entries[-GATE_WINDOW:])

    def _read_all(self, prefix: str, shape: type[Stored]) -> dict[str, Stored]:
        """Return the records that have a prefix, by the rest of their names."""
        with self._open(write=False) as journal:
            return {
                name.removeprefix(prefix): json.decode(journal.get(name) or b"", type=shape)
                for name in journal.names(prefix)
            }

    @contextmanager
    def _open(self, *, write: bool) -> Iterator[Journal]:
        identity = identity_of(self.folder)
        try:
            with closing(Journal(self.folder, write=write, wait=_WAIT_SECONDS)) as journal:
                yield journal
                journal.commit()
        except (OSError, sqlite3.Error, ValueError) as error:
            advice = "Check its permissions and free space."
            if isinstance(error, sqlite3.Error) and is_damage(error) and self._set_aside(identity):
                advice = "It has been set aside, and what could be read is saved. Try again."
            raise StorageError(f"The ledger in {self.folder} cannot be used: {error}. {advice}") from None

    def _set_aside(self, identity: int) -> bool:
        from stillgreen.store.salvage import recover_journal  # a hook reads the ledger, and seldom needs this

        try:
            recover_journal(self.folder, identity)
        except OSError:
            return False
        return True
