"""Input size on the warehouse task: bounded state against full history, raw and priced with a prompt cache.

With no endpoint the policy is scripted, which shows sizes and says nothing of accuracy.
"""

import argparse
import asyncio
import json
import os
from collections.abc import Callable
from typing import Any

from stillgreen import AnthropicModel, OpenAIModel, SkillRuntime, SQLiteStore
from stillgreen.skills.warehouse import SKILL, Warehouse, scripted_policy

# The price of a token that is read from the cache, and of one that is written to it, against a plain one.
READ = 0.1
WRITE = 1.25
CHARS_PER_TOKEN = 4


class Measured:
    """Measures each input to a model. With `keeps_history`, that has all earlier turns in place of the state."""

    def __init__(self, model: Callable[[Any], Any], keeps_history: bool) -> None:
        self.model = model
        self.keeps_history = keeps_history
        self.tokens: list[float] = []
        self.costs: list[float] = []
        self.history: list[Any] = []
        self.last = ""

    def __call__(self, context: dict[str, Any]) -> Any:
        shown = context
        if self.keeps_history:
            fixed = {key: context[key] for key in ("instructions", "tools", "response_contract")}
            fixed["response_rules"] = "Reply with one JSON object: patch (always empty), action, done."
            shown = fixed | {"earlier_observations": self.history, "observation": context["observation"]}
        text = json.dumps(shown, separators=(",", ":"))
        cached = first_difference(text, self.last)
        self.tokens.append(len(text) / CHARS_PER_TOKEN)
        self.costs.append((cached * READ + (len(text) - cached) * WRITE) / CHARS_PER_TOKEN)
        reply = self.model(context if self.model is scripted_policy else shown)
        said = reply["action"] if isinstance(reply, dict) else reply.decision
        self.history.append([context["observation"], said])
        self.last = text
        return reply


def first_difference(text: str, other: str) -> int:
    """Return where two texts first differ, which is how much of one a cache of the other covers; or 0."""
    for index, (char, other_char) in enumerate(zip(text, other, strict=False)):
        if char != other_char:
            return index
    return 0


def main() -> None:
    """Run one shift on the state and one on the history, and print the size and price of their inputs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200)
    parser.add_argument("--base-url")
    parser.add_argument("--model")
    parser.add_argument("--api", choices=["openai", "anthropic"], default="openai")
    options = parser.parse_args()
    adapter = OpenAIModel if options.api == "openai" else AnthropicModel
    key = os.environ.get("STILLGREEN_API_KEY")
    model = adapter(options.base_url, options.model, key) if options.base_url else scripted_policy
    marks = [step for step in (10, 50, 100, 200) if step <= options.events]
    for name, keeps_history in (("state", False), ("history", True)):
        world = Warehouse(options.events)
        measured = Measured(model, keeps_history)
        with SQLiteStore() as store:
            store.create("shift", SKILL, "me", world.event)
            asyncio.run(SkillRuntime(store, measured, world.tools).run("shift", "me", max_steps=options.events + 10))
        print(f"{name}, {world.right} of {options.events} right" if options.base_url else name)
        for label, series in (("tokens", measured.tokens), ("priced", measured.costs)):
            steps = "  ".join(f"step {step}: {series[step - 1]:,.0f}" for step in marks if step <= len(series))
            print(f"  {label}  {steps}  total: {sum(series):,.0f}")


if __name__ == "__main__":
    main()
