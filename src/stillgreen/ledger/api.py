"""A ledger that is kept, as the Python API offers it."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from stillgreen.compat.agentfootprint import read_document
from stillgreen.config import Config, StrPath
from stillgreen.errors import InputError
from stillgreen.ledger.exchange import from_document, to_document
from stillgreen.ledger.file import LedgerFile
from stillgreen.ledger.gate import Gate
from stillgreen.ledger.report import read_transcripts
from stillgreen.ledger.scores import GatePolicy, LedgerRow, rows_of
from stillgreen.ledger.summary import summarise
from stillgreen.sources.pool import Workers
from stillgreen.util.locations import project_root


class Ledger:
    """Kept in `folder`, or else with the data of `project`. Recording, labelling and importing are idempotent."""

    def __init__(self, folder: StrPath | None = None, *, project: StrPath = ".") -> None:
        if folder:
            self._file = LedgerFile(os.fspath(folder))
        else:
            self._file = LedgerFile.of_project(project_root(os.fspath(project)))

    def record(self, *paths: StrPath) -> list[str]:
        """Record transcripts, or folders of them. Return the names of their runs, and warn of what cannot be read."""
        entries, problems = read_transcripts([os.fspath(path) for path in paths], Workers(1), Config())
        for problem in problems:
            warnings.warn(problem, stacklevel=2)
        self._file.put(entries)
        return [entry.run for entry in entries]

    def label(self, label: str, run: str | None = None) -> str:
        """Add an outcome to the run whose name contains `run`, or to the latest. Return its name."""
        chosen = _matching([entry.run for entry in self._file.entries()], run)
        if len(chosen) != 1 or not label.strip():
            raise InputError(
                f"A label needs a text and one recorded run, and {len(chosen)} match. `ledger --json` lists them."
            )
        self._file.label(chosen[0], label.strip())
        return chosen[0]

    def rows(self) -> list[LedgerRow]:
        """Return a row for each piece of context, those that earn least first."""
        return rows_of(self._file.entries(), self._file.imports())

    def export_json(self) -> dict[str, Any]:
        """Return the ledger as agentfootprint's version 1."""
        document = to_document(summarise(self._file.entries(), self._file.imports()))
        self._file.note_export(read_document(document).digest())  # as it would be read on import
        return document

    def import_json(self, document: Mapping[str, Any]) -> bool:
        """Add agentfootprint's version 1. Return False if this very document has been added, or came from here."""
        theirs = read_document(document)
        return self._file.add_import(theirs.digest(), from_document(theirs))

    def gate(
        self, *, min_offers: int = 5, min_runs: int = 3, floor: float = 0.05, parole_every: int | None = 10
    ) -> Gate:
        """Return a gate that demotes a piece whose rates are under `floor`, after so many offers and runs.

        A demoted piece is let into every `parole_every`th run, to gather new evidence.
        """
        policy = GatePolicy(min_offers=min_offers, min_runs=min_runs, floor=floor, parole_every=parole_every)
        return Gate(self._file, policy)


def _matching(names: list[str], wanted: str | None) -> list[str]:
    if not wanted:
        return names[-1:]
    if wanted in names:
        return [wanted]
    return [name for name in names if wanted in name]
