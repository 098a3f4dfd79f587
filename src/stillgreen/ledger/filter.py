"""A ledger that is kept, and the gates that leave out of later runs what has not earned its tokens."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from stillgreen.compat.agentfootprint import as_agentfootprint, read_document
from stillgreen.config import Config, StrPath
from stillgreen.errors import InputError
from stillgreen.ledger import tallies
from stillgreen.ledger.file import LedgerFile
from stillgreen.ledger.report import read_transcripts, report
from stillgreen.ledger.scores import GatePolicy, LedgerRow
from stillgreen.sources.pool import Workers
from stillgreen.util.locations import project_root

_DEMOTED_SCORE = 0.25


class Ledger:
    """Kept in `folder`, or else with the data of `project`. Recording, labelling and importing are idempotent."""

    def __init__(self, folder: StrPath | None = None, *, project: StrPath = ".") -> None:
        self._file = (
            LedgerFile(os.fspath(folder)) if folder else LedgerFile.of_project(project_root(os.fspath(project)))
        )

    def record(self, *paths: StrPath) -> list[str]:
        """Record transcripts, or folders of them. Returns the names of their runs, and warns of what it cannot read."""
        records, problems = read_transcripts([os.fspath(path) for path in paths], Workers(1), Config())
        for problem in problems:
            warnings.warn(problem, stacklevel=2)
        self._file.put(records)
        return [record.run for record in records]

    def label(self, label: str, run: str | None = None) -> str:
        """Add an outcome to the run whose name contains `run`, or to the latest. Returns its name."""
        names = [record.run for record in self._file.read()[0]]
        chosen = (
            [name for name in names if name == run] or [name for name in names if run in name] if run else names[-1:]
        )
        if len(chosen) != 1 or not label.strip():
            raise InputError(
                f"A label needs a text and one recorded run, and {len(chosen)} match. `ledger --json` lists them."
            )
        self._file.label(chosen[0], label.strip())
        return chosen[0]

    def rows(self) -> list[LedgerRow]:
        return report(*self._file.read(), []).rows

    def export_json(self) -> dict[str, Any]:
        document = as_agentfootprint(report(*self._file.read(), []))
        self._file.note_export(read_document(document)[0])
        return document

    def import_json(self, document: Mapping[str, Any]) -> bool:
        """Add agentfootprint's version 1. False if this very document has been added, or came from here."""
        return self._file.add_import(*read_document(document))

    def gate(
        self, *, min_offers: int = 5, min_runs: int = 3, floor: float = 0.05, parole_every: int | None = 10
    ) -> "Gate":
        return Gate(self._file, GatePolicy(min_offers, min_runs, floor, parole_every))


class Gate:
    """Says what a run goes without. For one `run` the answers never change, so its prompt cache survives."""

    def __init__(self, file: LedgerFile, policy: GatePolicy) -> None:
        self._file, self._policy = file, policy

    def run_ended(self, store: Any, run_id: str) -> None:
        """Record a skill's run from its Store. A SkillRuntime calls this itself."""
        record = tallies.of_run(run_id, store._log.events(run_id))
        self._file.put([record] if record else [])

    def __call__(self, kind: str, id: str, run: str) -> bool:
        return (kind, id) not in self._file.demoted(self._policy, run)

    def tools(self, names: Iterable[str], run: str) -> list[str]:
        demoted = self._file.demoted(self._policy, run)
        return [name for name in names if ("tool", name) not in demoted]

    def skills(self, scores: Mapping[str, float], run: str) -> dict[str, float]:
        """Relevance, a softmax of the scores, best first. A demoted skill loses three quarters, but stays."""
        demoted = self._file.demoted(self._policy, run)
        kept = {
            n: s - abs(s) * (1 - _DEMOTED_SCORE) if ("skill", n) in demoted else s
            for n, s in scores.items()
            if math.isfinite(s)
        }
        weights = {
            name: math.exp(kept[name] - max(kept.values())) for name in sorted(kept, key=lambda name: -kept[name])
        }
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}
