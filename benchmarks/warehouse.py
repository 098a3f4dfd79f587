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

READ, WRITE = 0.1, 1.25


class Measured:
    """With `keeps_history`, the model gets every earlier observation and reply in place of the state."""

    def __init__(self, model: Callable[[Any], Any], keeps_history: bool) -> None:
        self.model, self.keeps_history = model, keeps_history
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
        cached = next((at for at, pair in enumerate(zip(text, self.last, strict=False)) if pair[0] != pair[1]), 0)
        self.tokens.append(len(text) / 4)
        self.costs.append((cached * READ + (len(text) - cached) * WRITE) / 4)
        reply = self.model(context if self.model is scripted_policy else shown)
        self.history.append([context["observation"], reply["action"] if isinstance(reply, dict) else reply.decision])
        self.last = text
        return reply


def main() -> None:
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
        world, measured = Warehouse(options.events), Measured(model, keeps_history)
        with SQLiteStore() as store:
            store.create("shift", SKILL, "me", world.event)
            asyncio.run(SkillRuntime(store, measured, world.tools).run("shift", "me", max_steps=options.events + 10))
        print(f"{name}{f', {world.right} of {options.events} right' if options.base_url else ''}")
        for label, series in (("tokens", measured.tokens), ("priced", measured.costs)):
            steps = "  ".join(f"step {step}: {series[step - 1]:,.0f}" for step in marks if step <= len(series))
            print(f"  {label}  {steps}  total: {sum(series):,.0f}")


if __name__ == "__main__":
    main()
