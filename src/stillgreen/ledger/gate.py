"""Leaves out of later runs what has not earned its tokens."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from stillgreen.ledger import tallies
from stillgreen.ledger.file import LedgerFile
from stillgreen.ledger.scores import GatePolicy
from stillgreen.sources.skill_runs import RunSource

#: The share of its score that a demoted skill loses.
_DEMOTION = 0.75


class Gate:
    """Says what a run goes without. For one `run` the answers never change, so its prompt cache survives."""

    def __init__(self, file: LedgerFile, policy: GatePolicy) -> None:
        self._file = file
        self._policy = policy

    def run_ended(self, store: Any, run_id: str) -> None:
        """Record a skill's run from its Store. A SkillRuntime calls this itself."""
        entry = tallies.of_run(RunSource(run_id, store.service.log.events(run_id)))
        self._file.put([entry] if entry else [])

    def __call__(self, kind: str, id: str, run: str) -> bool:
        """Say whether a piece is let into a run."""
        return (kind, id) not in self._file.demoted(self._policy, run)

    def tools(self, names: Iterable[str], run: str) -> list[str]:
        """Return those of the tools that are let into a run."""
        demoted = self._file.demoted(self._policy, run)
        return [name for name in names if ("tool", name) not in demoted]

    def skills(self, scores: Mapping[str, float], run: str) -> dict[str, float]:
        """Return each skill's relevance, a softmax of the scores, best first.

        A demoted skill loses three quarters of its score, but stays.
        """
        demoted = self._file.demoted(self._policy, run)
        adjusted = {}
        for name, score in scores.items():
            if math.isfinite(score):
                loss = abs(score) * _DEMOTION if ("skill", name) in demoted else 0
                adjusted[name] = score - loss
        return _softmax(adjusted)


def _softmax(scores: dict[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0.0)
    ranked = sorted(scores, key=lambda name: -scores[name])
    weights = {name: math.exp(scores[name] - best) for name in ranked}
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}
