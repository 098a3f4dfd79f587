"""Counts the requests that an advisor would get on recorded sessions. The advisors are scripted; nothing is sent."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Mapping
from typing import Any

import stillgreen


class Scripted:
    """Gives one chance of yes to every question, and is as sure of the last label of every choice."""

    def __init__(self, chance: float) -> None:
        self.chance = chance
        self.sizes: list[int] = []

    def ask(self, state: str, questions: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any]:
        """Note the request's size, and answer every question."""
        self.sizes.append(len(state.encode()))
        return {"answers": {name: self._answer(question) for name, question in questions.items()}}

    def _answer(self, question: Mapping[str, Any]) -> dict[str, Any]:
        if question["type"] == "noul":
            return {"noul": self.chance}
        *others, pick = question["criteria"]
        return {"choice": pick, "confidence": self.chance, "probabilities": dict.fromkeys(others, 0.0) | {pick: 1.0}}


def count_calls(label: str, advisor: Scripted, paths: list[str]) -> None:
    """Replay each transcript with `advisor`, and print how much it was asked."""
    events = 0
    questions = Counter[str]()
    for path in paths:
        with tempfile.TemporaryDirectory() as trace:
            stillgreen.export(path, out=trace)
            result = stillgreen.replay(trace, updater=advisor)
        events += result.events
        questions.update(result.advisor.questions)
    sizes = sorted(advisor.sizes)
    print(f"{label}: {len(sizes):,} calls on {events:,} events, {100 * len(sizes) / events:.1f} per 100")
    print(f"  bytes: median {sizes[len(sizes) // 2]:,}, most {sizes[-1]:,}; {dict(questions.most_common())}")


def main() -> None:
    """Count the calls for an advisor that is never sure, and for one that always agrees."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a folder of transcripts")
    paths = [session.path for session in stillgreen.audit(parser.parse_args().folder, cache=False).sessions]
    count_calls("never sure", Scripted(0.5), paths)
    count_calls("always yes", Scripted(0.95), paths)


if __name__ == "__main__":
    main()
