"""A ledger on disk. Whatever is given twice counts once, since everything is kept under its own name."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from msgspec import Struct, json
from msgspec.structs import replace

from stillgreen.errors import StorageError
from stillgreen.ledger.scores import GatePolicy, LedgerEntry, LedgerRow, rows_of
from stillgreen.store.journal import Journal, identity_of, is_damage
from stillgreen.store.salvage import recover_journal
from stillgreen.util.locations import worktree_folder

#: Gates go by so many of the latest runs, so that old evidence fades.
GATE_WINDOW = 100
_WAIT_SECONDS = 8.0


class Imported(Struct):
    rows: list[LedgerRow]
    runs: int


class LedgerFile:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    @classmethod
    def of_project(cls, root: str) -> "LedgerFile":
        return cls(os.path.join(worktree_folder(root), "ledger"))

    def put(self, records: list[LedgerEntry]) -> None:
        with self._open(write=True) as journal:
            for record in records:
                journal.put(f"run {record.run}", json.encode(record))

    def label(self, run: str, label: str) -> None:
        with self._open(write=True) as journal:
            labels = json.decode(journal.get(f"labels {run}") or b"[]", type=list[str])
            journal.put(f"labels {run}", json.encode(sorted({*labels, label})))

    def add_import(self, digest: str, imported: Imported) -> bool:
        with self._open(write=True) as journal:
            if is_new := journal.get(f"import {digest}") is None and journal.get(f"export {digest}") is None:
                journal.put(f"import {digest}", json.encode(imported))
            return is_new

    def note_export(self, digest: str) -> None:
        """So that to import it here again adds nothing."""
        with self._open(write=True) as journal:
            journal.put(f"export {digest}", b"")

    def read(
        self, fresh: list[LedgerEntry] | None = None, *, stored: bool = True
    ) -> tuple[list[LedgerEntry], list[Imported]]:
        """Oldest first, with their labels. `fresh` records take the place of stored ones."""
        with self._open(write=False) as journal:
            kept = [json.decode(journal.get(name) or b"", type=LedgerEntry) for name in journal.names("run ") if stored]
            imports = [
                json.decode(journal.get(name) or b"", type=Imported) for name in journal.names("import ") if stored
            ]
            labels = {
                name[7:]: json.decode(journal.get(name) or b"", type=list[str]) for name in journal.names("labels ")
            }
        records = sorted(
            {record.run: record for record in (*kept, *(fresh or ()))}.values(), key=lambda r: (r.ended, r.run)
        )
        return [replace(r, outcomes=list(dict.fromkeys(r.outcomes + labels.get(r.run, [])))) for r in records], imports

    def demoted(self, policy: GatePolicy, run: str) -> set[tuple[str, str]]:
        """What `run` goes without. It is settled once for each run, and parole is counted in runs."""
        with self._open(write=False) as journal:
            decided = journal.get(f"gate {run}")
        if decided is not None:
            return json.decode(decided, type=set[tuple[str, str]])
        records, imports = self.read()
        rows = rows_of(
            records[-GATE_WINDOW:], [row for each in imports for row in each.rows if len(records) < GATE_WINDOW]
        )
        out: set[tuple[str, str]] = set()
        with self._open(write=True) as journal:
            counts = json.decode(journal.get("demotions") or b"{}", type=dict[str, int])
            for row in filter(policy.demotes, rows):
                count = counts[f"{row.kind}:{row.id}"] = counts.get(f"{row.kind}:{row.id}", 0) + 1
                out |= set() if policy.parole_every and count % policy.parole_every == 0 else {(row.kind, row.id)}
            journal.forget_records("gate ", 90)
            journal.put("demotions", json.encode(counts))
            journal.put(f"gate {run}", json.encode(out))
        return out

    @contextmanager
    def _open(self, *, write: bool) -> Iterator[Journal]:
        identity = identity_of(self.folder)
        try:
            with closing(Journal(self.folder, write=write, wait=_WAIT_SECONDS)) as journal:
                yield journal
                journal.commit()
        except (OSError, sqlite3.Error, ValueError) as error:
            advice = "Check its permissions and free space."
            if isinstance(error, sqlite3.Error) and is_damage(error):
                with suppress(OSError):
                    recover_journal(self.folder, identity)
                    advice = "It has been set aside, and what could be read is saved. Try again."
            raise StorageError(f"The ledger in {self.folder} cannot be used: {error}. {advice}") from None
